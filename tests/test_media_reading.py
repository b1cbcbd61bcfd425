"""Every kind of file gives the same pictures and sound, at the same times, as a clean one."""

from fractions import Fraction

import numpy as np
import pytest
from media_files import COLOURS, beep, beep_time_s, card, heard, quarters, sound, subtitles, tone, video, write

from lipwright.media.container import probe
from lipwright.media.frame import to_rgb
from lipwright.media.sound import SPEECH_RATE, read_sound, read_speech
from lipwright.media.video import read_format, read_frames
from lipwright.runtime.errors import LipwrightError

PAIRINGS = [
    ("mp4", "libx264", "aac"),
    ("mp4", "libx265", "libmp3lame"),
    ("mp4", "libvpx-vp9", "libopus"),
    ("mov", "libx265", "pcm_s16le"),
    ("mov", "libx264", "aac"),
    ("mkv", "libx264", "aac"),
    ("mkv", "libx265", "flac"),
    ("mkv", "mpeg4", "ac3"),
    ("webm", "libvpx-vp9", "libopus"),
    ("webm", "libvpx", "vorbis"),
    ("mpg", "mpeg2video", "mp2"),
    ("ts", "libx264", "aac"),
    ("flv", "libx264", "aac"),
]


def times_s(path):
    return [frame.time_s for frame in read_frames(path)]


def first_picture(path):
    return next(read_frames(path)).pixels


def speech(path, origin_s=None):
    return np.concatenate(list(read_speech(path, origin_s=origin_s)))


@pytest.mark.parametrize(("picture_start_s", "sound_start_s"), [(0, 0), (0.4, 0.113), (2, 2.213)])
@pytest.mark.parametrize(("suffix", "video_codec", "sound_codec"), PAIRINGS)
def test_sound_keeps_its_place_by_the_picture(
    tmp_path, suffix, video_codec, sound_codec, picture_start_s, sound_start_s
):
    samples = beep(picture_start_s + 0.5 - sound_start_s, picture_start_s + 1 - sound_start_s)
    path = write(
        tmp_path / f"a.{suffix}",
        video(video_codec, times_s=picture_start_s + np.arange(25) / 25),
        sound(samples, sound_codec, layout="stereo", start_s=sound_start_s),
    )
    video_format, origin_s = read_format(path)
    assert (video_format.width, video_format.height, video_format.rate) == (64, 48, 25)
    assert times_s(path) == pytest.approx(np.arange(25) / 25, abs=1e-3)
    assert quarters(first_picture(path)) == pytest.approx(COLOURS, abs=3)
    assert beep_time_s(speech(path, origin_s), SPEECH_RATE) == pytest.approx(0.5, abs=0.005)
    assert beep_time_s(heard(path, 48000, "stereo", origin_s)[0], 48000) == pytest.approx(0.5, abs=0.005)
    assert probe(path).duration_s == pytest.approx(1 + max(picture_start_s - sound_start_s, 0), abs=0.07)


@pytest.mark.parametrize(
    ("codec", "traits"),
    [
        ("mjpeg", {"pix_fmt": "yuvj420p", "color_range": 2}),
        *((codec, {"max_b_frames": count}) for codec in ("mpeg4", "libx264") for count in (0, 2)),
    ],
)
def test_avi_which_records_no_times_to_show(tmp_path, codec, traits):
    path = write(tmp_path / "a.avi", video(codec, **traits), sound(beep(0.5, 1), "pcm_s16le"))
    assert times_s(path) == pytest.approx(np.arange(25) / 25)
    assert quarters(first_picture(path)) == pytest.approx(COLOURS, abs=3)
    assert beep_time_s(speech(path, read_format(path)[1]), SPEECH_RATE) == pytest.approx(0.5, abs=0.005)
    assert probe(path).duration_s == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("suffix", "codec", "pix_fmt", "colour_range"),
    [
        ("mp4", "libx264", "yuv420p", 2),
        ("mp4", "libx264", "yuv444p", 1),
        ("mp4", "libx265", "yuv420p10le", 1),
        ("mov", "libx265", "yuv420p10le", 2),
        ("mov", "prores", "yuv422p10le", 1),
        ("webm", "libvpx-vp9", "yuv420p", 2),
        ("mkv", "ffv1", "yuv420p10le", 2),
    ],
)
@pytest.mark.parametrize("colours", [(1, 1, 1), (9, 9, 18)])
def test_colours_are_kept(tmp_path, suffix, codec, pix_fmt, colour_range, colours):
    tags = dict(zip(("colorspace", "color_primaries", "color_trc"), colours, strict=True))
    track = video(codec, times_s=np.arange(6) / 25, pix_fmt=pix_fmt, color_range=colour_range, **tags)
    path = write(tmp_path / f"a.{suffix}", track)
    video_format = read_format(path)[0]
    assert quarters(first_picture(path)) == pytest.approx(COLOURS, abs=2)
    assert (video_format.matrix, video_format.primaries, video_format.transfer) == colours


@pytest.mark.parametrize(("codec", "pix_fmt"), [("qtrle", "rgb24"), ("png", "rgba"), ("libx264rgb", "rgb24")])
def test_rgb_video_is_described_by_the_matrix_that_converted_it(tmp_path, codec, pix_fmt):
    path = write(tmp_path / "a.mov", video(codec, times_s=[0, 0.04], pix_fmt=pix_fmt, color_range=2))
    assert quarters(first_picture(path)) == pytest.approx(COLOURS, abs=3)
    assert read_format(path)[0].matrix == 6


@pytest.mark.parametrize(("matrix", "red"), [(1, (63, 102, 240)), (6, (81, 90, 240))])
def test_to_rgb_follows_the_matrix(matrix, red):
    pixels = np.repeat(np.uint8(red), [16, 4, 4]).reshape(6, 4)
    assert to_rgb(pixels, matrix)[1, 1].astype(int) == pytest.approx([255, 0, 0], abs=2)


@pytest.mark.parametrize("sideways", [False, True])
@pytest.mark.parametrize("signs", [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_all_eight_display_matrices(tmp_path, sideways, signs):
    turn = np.diag(signs)[::-1] if sideways else np.diag(signs)
    path = write(tmp_path / "a.mov", video(times_s=[0, 0.04], turn=turn.tolist()))
    # The stored point (x, y), taken from the middle, is shown at (x, y) @ turn.
    expected = np.zeros_like(COLOURS)
    for row, column in np.ndindex(2, 2):
        x, y = np.array([2 * column - 1, 2 * row - 1]) @ turn
        expected[int(y > 0), int(x > 0)] = COLOURS[row, column]
    video_format = read_format(path)[0]
    assert (video_format.width, video_format.height) == ((48, 64) if sideways else (64, 48))
    assert quarters(first_picture(path)) == pytest.approx(expected, abs=2)


@pytest.mark.parametrize(
    ("traits", "shown"),
    [
        ({"size": (63, 47), "pix_fmt": "yuv444p"}, (64, 48)),
        ({"size": (63, 48), "pix_fmt": "yuv444p", "turn": [[0, 1], [-1, 0]]}, (48, 64)),
        ({"sample_aspect_ratio": Fraction(4, 3)}, (86, 48)),
        ({"sample_aspect_ratio": Fraction(8, 9)}, (64, 54)),
        ({"sample_aspect_ratio": Fraction(2), "turn": [[0, 1], [-1, 0]]}, (48, 128)),
    ],
)
def test_odd_sizes_are_padded_and_pixels_made_square(tmp_path, traits, shown):
    path = write(tmp_path / "a.mp4", video(times_s=[0, 0.04], **traits))
    video_format, pixels = read_format(path)[0], first_picture(path)
    expected = np.rot90(COLOURS, -1) if "turn" in traits else COLOURS
    assert (video_format.width, video_format.height) == shown == (pixels.shape[1], len(pixels) * 2 // 3)
    assert quarters(pixels) == pytest.approx(expected, abs=2)
    assert int(pixels[shown[1] - 1, -1]) == pytest.approx(expected[1, 1, 0], abs=2), "the padding is a border"


def test_a_browser_s_recording_has_no_duration_and_no_steady_rate(tmp_path):
    stamps_s = np.round(np.arange(60) / 30 + np.random.default_rng(0).uniform(0, 0.008, 60), 3)
    stamps_s -= stamps_s[0]
    tracks = video("libvpx", rate=1000, times_s=stamps_s), sound(beep(1.5, 2), "libopus")
    path = write(tmp_path / "a.webm", *tracks, live="1")
    video_format, origin_s = read_format(path)
    assert probe(path).duration_s == pytest.approx(2, abs=0.05)
    assert float(video_format.rate) == pytest.approx(30, abs=0.5)
    assert times_s(path) == pytest.approx(stamps_s, abs=1e-3)
    assert beep_time_s(speech(path, origin_s), SPEECH_RATE) == pytest.approx(1.5, abs=0.005)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_the_nominal_rate_of_variable_video_is_its_usual_one(tmp_path, suffix):
    stamps_s = np.cumsum([0, *[4, 4, 4, 5, 4, 4, 3, 4, 4, 24] * 5]) / 120
    path = write(tmp_path / f"a.{suffix}", video(rate=120, times_s=stamps_s))
    assert float(read_format(path)[0].rate) == pytest.approx(30, abs=0.5)


def test_recordings_joined_end_to_end_play_in_turn_even_if_the_size_changes(tmp_path):
    parts = [
        write(
            tmp_path / f"{n}.ts",
            video(size=size, times_s=np.arange(48) / 25),
            sound(beep(1, 1.92 - 1024 / 48000) * n),
        ).read_bytes()
        for n, size in enumerate([(64, 48), (32, 24)])
    ]
    (path := tmp_path / "joined.ts").write_bytes(b"".join(parts))
    frames = list(read_frames(path))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(96) / 25)
    assert frames[-1].pixels.shape == card().shape
    assert quarters(frames[-1].pixels) == pytest.approx(COLOURS, abs=4)
    assert beep_time_s(speech(path, read_format(path)[1]), SPEECH_RATE) == pytest.approx(2.92, abs=0.005)


def test_a_bad_packet_costs_only_its_own_frame(tmp_path):
    path = write(tmp_path / "a.mov", video("png", pix_fmt="rgb24"))
    before, _, after = path.read_bytes().rpartition(b"\x89PNG")
    path.write_bytes(before.replace(b"\x89PNG", b"lost", 3).replace(b"lost", b"\x89PNG", 2) + b"\x89PNG" + after)
    assert times_s(path) == pytest.approx(np.delete(np.arange(25), 2) / 25)


def test_a_subtitle_that_outlasts_the_video_is_not_part_of_its_duration(tmp_path):
    track = video(times_s=np.arange(12), rate=1, gop_size=1)
    path = write(tmp_path / "a.mkv", track, subtitles("subrip", [("A caption", 0, 30)]))
    assert probe(path).duration_s == pytest.approx(12)


@pytest.mark.parametrize(
    ("suffix", "codec", "rate", "layout"),
    [
        ("wav", "pcm_u8", 8000, "mono"),
        ("wav", "pcm_s16le", 11025, "stereo"),
        ("wav", "pcm_s24le", 96000, "5.1"),
        ("wav", "pcm_f32le", 16000, "mono"),
        ("aiff", "pcm_s16be", 44100, "stereo"),
        ("mp3", "libmp3lame", 8000, "mono"),
        ("mp3", "libmp3lame", 16000, "mono"),
        ("mp3", "libmp3lame", 44100, "stereo"),
        ("m4a", "aac", 16000, "mono"),
        ("m4a", "aac", 48000, "5.1"),
        ("m4a", "alac", 44100, "stereo"),
        ("ogg", "vorbis", 44100, "stereo"),
        ("opus", "libopus", 16000, "mono"),
        ("opus", "libopus", 48000, "5.1"),
        ("webm", "libopus", 48000, "stereo"),
        ("flac", "flac", 96000, "stereo"),
        ("flac", "flac", 22050, "quad"),
    ],
)
def test_sound_files(tmp_path, suffix, codec, rate, layout):
    path = write(tmp_path / f"a.{suffix}", sound(beep(0.3, 1.5, rate), codec, rate=rate, layout=layout))
    samples, contents = speech(path), probe(path)
    assert beep_time_s(samples, SPEECH_RATE) == pytest.approx(0.3, abs=0.005)
    assert contents.has_sound and not contents.has_video
    for duration_s in (len(samples) / SPEECH_RATE, contents.duration_s):
        assert 1.495 < duration_s < 1.5 + 1152 / rate, "at most a packet of padding follows"


@pytest.mark.parametrize(("layout", "channels", "spoken"), [("stereo", 2, 0), ("stereo", 2, 1), ("5.1", 6, 2)])
def test_speech_on_one_channel(tmp_path, layout, channels, spoken):
    samples = np.eye(channels, dtype=np.float32)[:, [spoken]] * beep(0.3, 0.6)
    path = write(tmp_path / "a.wav", sound(samples, "pcm_s16le", layout=layout))
    assert beep_time_s(speech(path), SPEECH_RATE) == pytest.approx(0.3, abs=0.001)


def test_the_default_track_is_the_one_heard(tmp_path):
    path = write(tmp_path / "a.mkv", sound(beep(0.2, 1), "flac"), sound(beep(0.7, 1), "flac", default=True))
    assert beep_time_s(speech(path), SPEECH_RATE) == pytest.approx(0.7, abs=0.001)


def test_wild_samples_are_tamed(tmp_path):
    samples = tone(300, 0.5)
    samples[[100, 5000, 9000]] = np.nan, np.inf, 1e30
    assert np.abs(speech(write(tmp_path / "a.wav", sound(samples, "pcm_f32le")))).max() < 10


@pytest.mark.parametrize(("codec", "rate"), [("aac", 16000), ("flac", 48000)])
def test_a_gap_in_the_sound_is_filled_a_little_at_a_time(tmp_path, codec, rate):
    whole_frames = np.zeros(9 * 4096, np.float32)
    track = sound(whole_frames, codec, rate=rate, pieces=[(40, beep(0.5, 1, rate))])
    chunks = list(read_speech(write(tmp_path / "a.mkv", track)))
    assert beep_time_s(np.concatenate(chunks), SPEECH_RATE) == pytest.approx(40.5, abs=0.005)
    assert max(map(len, chunks)) <= 3 * SPEECH_RATE


def test_nothing_drifts_in_an_hour(tmp_path):
    rate, numbers = 11025, np.array([*range(30), *range(107_862, 107_892)])
    samples = np.concatenate([np.zeros(3599 * rate, np.float32), beep(0.5, 1, rate)])
    stamps_s = numbers * 1001 / 30000
    path = write(
        tmp_path / "a.mkv", video(rate=Fraction(30000, 1001), times_s=stamps_s), sound(samples, "flac", rate=rate)
    )
    passed, tail = 0, np.zeros(0)
    for chunk in read_sound(path, rate=8000, layout="mono"):
        passed, tail = passed + chunk.shape[1], np.concatenate([tail[-8000:], chunk[0]])
    assert (passed - len(tail)) / 8000 + beep_time_s(tail, 8000) == pytest.approx(3599.5, abs=0.001)
    assert times_s(path) == pytest.approx(stamps_s, abs=1e-3)


def test_sound_that_changes_its_rate_midway_is_refused(tmp_path):
    parts = [write(tmp_path / f"{rate}.ts", sound(tone(300, 2, rate), "mp2", rate=rate)) for rate in (48000, 32000)]
    (path := tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    with pytest.raises(LipwrightError, match=r"joined\.ts: the sound changes its rate"):
        speech(path)

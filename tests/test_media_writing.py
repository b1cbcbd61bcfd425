"""Outputs keep the times, colours and sound that they are given."""

from fractions import Fraction

import av
import numpy as np
import pytest
from av.stream import Disposition
from media_files import COLOURS, beep, beep_time_s, card, heard, packets, quarters, sound, subtitles, tone, video, write

from lipwright.media.container import probe
from lipwright.media.frame import Frame, VideoFormat
from lipwright.media.soundtrack import CROSSFADE_S, Passage, Soundtrack
from lipwright.media.video import read_format, read_frames
from lipwright.media.writer import SYNTHETIC, check_tracks, write_video
from lipwright.runtime.errors import LipwrightError

RATE = 48000
every_output = pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv"])


def output(path, track=None, duration_s=1, **options):
    frames = (Frame(n / 25, card()) for n in range(round(25 * duration_s)))
    write_video(path, frames, VideoFormat(64, 48, 25), track, **options)
    return path


def played(path, layout="mono"):
    """The sound, from the first frame."""
    return heard(path, RATE, layout, read_format(path)[1])


def wav(path, samples, rate=RATE, layout="mono"):
    return write(path, sound(samples, "pcm_s16le", rate=rate, layout=layout))


@every_output
@pytest.mark.parametrize("rate", [Fraction(24000, 1001), Fraction(30000, 1001), 30, 50, 60], ids=float)
def test_rate_times_colours_and_the_last_frame_s_duration(tmp_path, suffix, rate):
    source = write(tmp_path / f"in.{suffix}", video(rate=rate, colorspace=1, color_primaries=1, color_trc=1))
    video_format = read_format(source)[0]
    write_video(path := tmp_path / f"out.{suffix}", read_frames(source), video_format)
    frames = list(read_frames(path))
    assert read_format(path) == (video_format, 0) and video_format == VideoFormat(
        64, 48, *rate.as_integer_ratio(), 1, 1, 1
    )
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(25) / float(rate), abs=1e-3)
    assert quarters(frames[-1].pixels) == pytest.approx(COLOURS, abs=2)
    assert packets(path, "video")[-1][1] == pytest.approx(float(1 / rate), abs=1e-3)
    with av.open(str(path)) as container:
        assert container.duration / 1e6 == pytest.approx(float(25 / rate), abs=2e-3)
    assert probe(path).comment == SYNTHETIC


@every_output
@pytest.mark.parametrize("times_s", [[0, 0.04, 0.05, 0.3, 0.34, 2, 2.04, 2.07], [0, 1, 2, 3, 3.04, 3.08, 3.12, 3.16]])
def test_variable_times_are_kept_to_the_last_frame(tmp_path, suffix, times_s):
    write_video(path := tmp_path / f"a.{suffix}", (Frame(t, card()) for t in times_s), VideoFormat(64, 48, 25))
    assert [frame.time_s for frame in read_frames(path)] == pytest.approx(times_s, abs=1e-3)
    assert probe(path).duration_s == pytest.approx(times_s[-1] + 0.04, abs=2e-3)


@every_output
@pytest.mark.parametrize(
    ("name", "codec", "rate", "layout"),
    [
        ("a.wav", "pcm_s16le", 8000, "mono"),
        ("a.flac", "flac", 96000, "stereo"),
        ("a.mp3", "libmp3lame", 44100, "stereo"),
        ("a.opus", "libopus", 48000, "5.1"),
        ("a.m4a", "aac", 44100, "stereo"),
    ],
)
def test_sound_keeps_its_time_rate_and_channels(tmp_path, suffix, name, codec, rate, layout):
    source = write(tmp_path / name, sound(beep(0.3, 0.6, rate), codec, rate=rate, layout=layout))
    path = output(tmp_path / f"out.{suffix}", Soundtrack(source), 0.6)
    assert beep_time_s(played(path), RATE) == pytest.approx(0.3, abs=0.005)
    with av.open(str(path)) as container:
        assert (container.streams.audio[0].rate, container.streams.audio[0].layout.name) == (rate, layout)


def test_sound_keeps_its_treble_and_its_sides(tmp_path):
    samples = np.stack([tone(14000, 1), tone(500, 1)])
    path = output(tmp_path / "a.mp4", Soundtrack(wav(tmp_path / "a.wav", samples, layout="stereo")))
    assert np.abs(played(path, "stereo")[:, :RATE] - samples)[:, 2000:-2000].max() < 0.03


@every_output
@pytest.mark.parametrize("sound_start_s", [0, 0.4, 0.613])
def test_aac_is_copied_and_keeps_its_place(tmp_path, suffix, sound_start_s):
    tracks = video(times_s=0.4 + np.arange(25) / 25), sound(beep(0.9 - sound_start_s, 1.2), start_s=sound_start_s)
    source = write(tmp_path / "in.mp4", *tracks)
    path = output(tmp_path / f"out.{suffix}", Soundtrack(source, read_format(source)[1]))
    assert [p[2] for p in packets(path, "audio")[-30:]] == [p[2] for p in packets(source, "audio")[-30:]]
    assert beep_time_s(played(path), RATE) == pytest.approx(0.5, abs=0.005)
    assert read_format(path)[1] < 0.05, "the picture starts late"


@pytest.mark.parametrize("name", ["a.wav", "a.m4a"])
def test_span(tmp_path, name):
    source = write(tmp_path / name, sound(beep(1.7, 3), "aac" if name == "a.m4a" else "pcm_s16le"))
    samples = played(output(tmp_path / "a.mp4", Soundtrack(source, span_s=(1.25, 2.25))))
    assert beep_time_s(samples, RATE) == pytest.approx(0.45, abs=0.001)
    assert len(samples) / RATE == pytest.approx(1, abs=0.022)


@every_output
def test_a_span_after_the_sound_s_end_gives_a_silent_video(tmp_path, suffix):
    path = output(tmp_path / f"a.{suffix}", Soundtrack(wav(tmp_path / "a.wav", tone(300, 1)), span_s=(2, 3)))
    assert probe(path).duration_s == pytest.approx(1, abs=0.03) and len(list(read_frames(path))) == 25
    assert np.abs(played(path)).max() < 1e-3


def test_no_sound(tmp_path):
    mute = output(tmp_path / "mute.mp4")
    assert probe(mute)[:3] == (pytest.approx(1), True, False)
    assert not probe(output(tmp_path / "a.mp4", tracks_from=(mute, 0))).has_sound
    with pytest.raises(LipwrightError, match=r"mute\.mp4: has no sound"):
        output(tmp_path / "b.mp4", Soundtrack(mute))


@every_output
def test_splices_replace_only_their_spans_without_a_click(tmp_path, suffix):
    old, new = tone(200, 3), -tone(100, 0.7)
    tracks = video(times_s=0.4 + np.arange(75) / 25), sound(old, "pcm_s16le", start_s=0.4)
    source, passage = write(tmp_path / "in.mov", *tracks), wav(tmp_path / "new.wav", -tone(100, 0.7, 22050), 22050)
    # The two tones are at opposite peaks at each end of each passage, where a plain cut would click most.
    track = Soundtrack(source, 0.4, [Passage(0.6, passage), Passage(2.0, passage)])
    samples = played(output(tmp_path / f"out.{suffix}", track, 3))
    expected, settled = old.copy(), np.ones(len(old), bool)
    for start in (round(0.6 * RATE), 2 * RATE):
        expected[start : start + len(new)] = new
        settled[start : start + round(CROSSFADE_S * RATE)] = False
        settled[start + len(new) - round(CROSSFADE_S * RATE) : start + len(new)] = False
    inner = slice(2000, len(old) - 2000)
    assert len(samples) / RATE == pytest.approx(3, abs=0.025)
    assert np.abs(samples[inner] - expected[inner])[settled[inner]].max() < 0.02
    assert np.abs(np.diff(samples[inner])).max() < 0.02


@pytest.mark.parametrize("at_s", [0.8, 1.3])
def test_a_passage_may_outlast_the_old_sound(tmp_path, at_s):
    old, new = wav(tmp_path / "old.wav", tone(200, 1) / 10), wav(tmp_path / "new.wav", beep(1.4, 1.5))
    samples = played(output(tmp_path / "a.mp4", Soundtrack(old, None, [Passage(at_s, new)]), at_s + 1.5))
    assert beep_time_s(samples, RATE) == pytest.approx(at_s + 1.4, abs=0.001)
    assert len(samples) / RATE == pytest.approx(at_s + 1.5, abs=0.045)


def production(path, second_codec="aac"):
    """A video that starts at 0.4 s, with a commentary before its main sound, subtitles and chapters."""
    return write(
        path,
        video(times_s=0.4 + np.arange(50) / 25),
        sound(tone(500, 2.4), second_codec, language="ita"),
        sound(beep(1, 2.4), language="eng", default=True),
        subtitles(
            "subrip" if path.suffix == ".mkv" else "mov_text",
            [("Bonjour", 0.9, 1.4), ("Adieu", 1.6, 2.2)],
            disposition=Disposition.default.value,
        ),
        chapters=[("One", 0, 1.5), ("Two", 1.5, 2.25)],
    )


@every_output
def test_other_tracks_subtitles_and_chapters_are_carried_over(tmp_path, suffix):
    source, path = production(tmp_path / f"in.{suffix}"), tmp_path / f"out.{suffix}"
    origin_s = read_format(source)[1]
    check_tracks(source, path)
    track = Soundtrack(source, origin_s, [Passage(1.5, wav(tmp_path / "new.wav", tone(100, 0.2) / 10))])
    output(path, track, 2, tracks_from=(source, origin_s))
    start_s = read_format(path)[1]
    assert start_s < 0.05 and beep_time_s(played(path), RATE) == pytest.approx(0.6, abs=0.005)
    for old, new in zip(packets(source, "audio", 0)[-80:], packets(path, "audio", 1)[-80:], strict=True):
        assert new[2] == old[2] and new[0] - start_s == pytest.approx(old[0] - origin_s, abs=0.005)
    lines = [
        (at - start_s, lasts, data.lstrip(b"\0\5\7")) for at, lasts, data in packets(path, "subtitles") if len(data) > 2
    ]
    assert [line[2] for line in lines] == [b"Bonjour", b"Adieu"]
    assert [*lines[0][:2], *lines[1][:2]] == pytest.approx([0.5, 0.5, 1.2, 0.6], abs=0.005)
    with av.open(str(path)) as container:
        streams = [*container.streams.audio, *container.streams.subtitles]
        assert [s.language for s in streams] == ["eng", "ita", "fra"]
        assert [bool(s.disposition & Disposition.default) for s in streams] == [True, False, True]
        chapters = [(c["metadata"]["title"], float(c["start"] * c["time_base"])) for c in container.chapters()]
    assert chapters == [("One", 0), ("Two", pytest.approx(1.1 + start_s, abs=0.025))]


@pytest.mark.parametrize(
    ("name", "codec", "suffix", "cause"),
    [
        ("a.mkv", "aac", "mp4", r"subtitle track .* suffix \.mkv"),
        ("a.mp4", "aac", "mkv", r"subtitle track .* suffix \.mp4"),
        ("a.mp4", "flac", "mov", r"flac audio track .* suffix \.mp4"),
    ],
)
def test_a_track_that_cannot_be_kept_is_refused_beforehand(tmp_path, name, codec, suffix, cause):
    with pytest.raises(LipwrightError, match=cause):
        check_tracks(production(tmp_path / name, codec), tmp_path / f"out.{suffix}")


def test_a_track_in_an_unknown_codec_is_refused_beforehand(tmp_path):
    source = production(tmp_path / "a.mkv")
    source.write_bytes(source.read_bytes().replace(b"S_TEXT/UTF8", b"S_TEXT/NEW8"))
    with pytest.raises(LipwrightError, match=r"subtitle track cannot be kept in this kind of file$"):
        check_tracks(source, tmp_path / "out.mkv")


@every_output
def test_the_same_input_gives_the_same_bytes(tmp_path, suffix):
    track = Soundtrack(wav(tmp_path / "a.wav", tone(300, 1)))
    assert output(tmp_path / f"a.{suffix}", track).read_bytes() == output(tmp_path / f"b.{suffix}", track).read_bytes()

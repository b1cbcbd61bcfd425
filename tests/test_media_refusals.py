"""What cannot be used is refused in one line, before it is decoded, and no file leads to another."""

import socket

import numpy as np
import pytest
from media_files import sound, tone, video, write

from lipwright.media.container import probe
from lipwright.media.sound import read_speech
from lipwright.media.video import read_format
from lipwright.runtime.errors import LipwrightError

NOISE = np.random.default_rng(0).integers(16, 236, (7, 72, 64), np.uint8)


def refusal(path, read=probe):
    with pytest.raises(LipwrightError) as caught:
        read(path)
    assert str(caught.value).startswith(f"{path}: ") and "\n" not in str(caught.value)
    return str(caught.value).removeprefix(f"{path}: ")


def halved(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    return path


def film(path, codec, start_s=0, duration_s=3, **options):
    times_s = start_s + np.arange(5 * duration_s) / 5
    return write(path, video(codec, pictures=NOISE, times_s=times_s, rate=25, gop_size=5), **options)


def test_missing_empty_and_foreign_files(tmp_path):
    assert refusal(tmp_path / "a.mp4") == refusal(tmp_path) == "no such file"
    (tmp_path / "a.mp4").touch()
    assert "empty" in refusal(tmp_path / "a.mp4")
    (tmp_path / "a.mp4").write_text("<html>Not found</html>")
    assert "not a video or sound file" in refusal(tmp_path / "a.mp4")
    refusal(tmp_path / ("long" * 100))


@pytest.mark.parametrize(
    ("name", "kind", "codec", "pix_fmt"),
    [
        ("a.png", "image2pipe", "png", "rgb24"),
        ("a%d.jpg", "image2pipe", "mjpeg", "yuvj420p"),
        ("renamed.mp4", "image2pipe", "png", "rgb24"),
        ("a.mp4", "mp4", "libx264", "yuv420p"),
    ],
)
def test_stills(tmp_path, name, kind, codec, pix_fmt):
    assert "still picture" in refusal(write(tmp_path / name, video(codec, pix_fmt=pix_fmt, times_s=[0]), kind=kind))


@pytest.mark.parametrize(
    ("suffix", "codec", "options"),
    [
        ("mp4", "libx264", {}),
        ("mp4", "libx264", {"movflags": "+faststart"}),
        ("mp4", "libx264", {"movflags": "+faststart", "duration_s": 14}),
        ("mp4", "libx264", {"movflags": "+faststart", "start_s": 20}),
        ("mov", "libx264", {"movflags": "+faststart"}),
        ("mkv", "libx264", {}),
        ("mkv", "libx264", {"duration_s": 14}),
        ("mkv", "libx264", {"start_s": 20}),
        ("webm", "libvpx", {}),
        ("flv", "libx264", {}),
        ("avi", "mpeg4", {}),
    ],
)
def test_truncated_video(tmp_path, suffix, codec, options):
    path = film(tmp_path / f"a.{suffix}", codec, **options)
    assert probe(path).duration_s == pytest.approx(options.get("duration_s", 3), abs=0.25)
    assert "truncated" in refusal(halved(path))


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [("wav", "pcm_s16le"), ("aiff", "pcm_s16be"), ("flac", "flac"), ("mp3", "libmp3lame"), ("m4a", "aac")],
)
def test_truncated_sound(tmp_path, suffix, codec):
    path = write(tmp_path / f"a.{suffix}", sound(tone(300, 4, 16000), codec, rate=16000))
    assert probe(path).duration_s == pytest.approx(4, abs=0.1)
    assert "truncated" in refusal(halved(path))


@pytest.mark.parametrize(("suffix", "codec"), [("opus", "libopus"), ("mpg", "mp2"), ("ts", "mp2"), ("aac", "aac")])
def test_a_file_that_states_no_length_is_read_as_far_as_it_goes(tmp_path, suffix, codec):
    path = halved(write(tmp_path / f"a.{suffix}", sound(tone(300, 6, 16000), codec, rate=16000)))
    duration_s = probe(path).duration_s
    assert 1.9 < duration_s < 3.5
    assert sum(map(len, read_speech(path))) / 16000 == pytest.approx(duration_s, abs=0.1)


def test_a_wav_that_was_written_to_a_pipe_is_not_truncated(tmp_path):
    path = write(tmp_path / "a.wav", sound(tone(300, 1), "pcm_s16le"))
    data = bytearray(path.read_bytes())
    for size_at in (4, data.index(b"data") + 4):
        data[size_at : size_at + 4] = b"\xff" * 4
    path.write_bytes(data)
    assert probe(path).duration_s == pytest.approx(1)


@pytest.mark.parametrize("options", [{}, {"live": "1"}])
def test_too_long(tmp_path, options):
    path = write(tmp_path / "a.mkv", video(times_s=[0, 1, 7 * 3600]), **options)
    assert refusal(path) == "7.0 hours is past the limit of 6 hours"


def test_too_large(tmp_path):
    path = write(tmp_path / "a.avi", video("rawvideo", times_s=[0, 0.04]))
    path.write_bytes(path.read_bytes().replace(np.int32([64, 48]).tobytes(), np.int32([9600, 5400]).tobytes()))
    assert refusal(path) == "9600x5400 is past the limit of 8K"


def test_pixels_so_wide_that_stretching_passes_the_limit(tmp_path):
    path = write(tmp_path / "a.mp4", video(size=(640, 480), times_s=[0, 0.04], sample_aspect_ratio=200))
    assert refusal(path, read_format) == "128000x480 is past the limit of 8K"


def test_a_missing_track_or_an_unknown_codec(tmp_path):
    assert refusal(write(tmp_path / "a.wav", sound(tone(300, 1), "pcm_s16le")), read_format) == "has no video"
    path = write(tmp_path / "a.mkv", video("libvpx"))
    assert refusal(path, lambda path: next(read_speech(path))) == "has no sound"
    path.write_bytes(path.read_bytes().replace(b"V_VP8", b"V_NEW"))
    assert "cannot be decoded" in refusal(path) and "cannot be decoded" in refusal(path, read_format)


PLAYLISTS = {
    "m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n",
    "ffconcat": "ffconcat version 1.0\nfile '{}'\n",
}


@pytest.mark.parametrize("disguised", [False, True])
@pytest.mark.parametrize("kind", PLAYLISTS)
def test_a_playlist_opens_neither_files_nor_addresses(tmp_path, kind, disguised):
    write(tmp_path / "private.ts", video(), sound(tone(300, 1)))
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        for target in ("private.ts", f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"):
            (path := tmp_path / f"a.{'mp4' if disguised else kind}").write_text(PLAYLISTS[kind].format(target))
            assert "not a video or sound file" in refusal(path)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("name", ["with space.MP4", "é 声.mp4", "-i.mp4", "a%03d.mp4", "a#b&c'd.mp4"])
def test_any_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    assert probe(write(tmp_path / name, video(), kind="mp4").relative_to(tmp_path)).has_video

"""Opening a media file safely, and saying what is in it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import av
from av.container import InputContainer
from av.stream import Disposition

from lipwright.media.timeline import MAX_HOURS
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import file_errors

MAX_PIXELS = 8192 * 4352
_STILLS = ("image2", "png_pipe", "jpeg_pipe", "webp_pipe", "bmp_pipe", "tiff_pipe")
# Playlists and other formats that point at further files or addresses are left out.
_FORMATS = ("mov", "matroska", "avi", "mpeg", "mpegts", "flv", "asf", "wav", "w64", "mp3", "aac", "ogg", "flac", "aiff")
_OPTIONS = {"protocol_whitelist": "file", "format_whitelist": ",".join(_FORMATS + _STILLS), "pattern_type": "none"}
# Formats whose header states the duration. In the others it is an estimate.
_STATED_DURATION = ("mov", "matroska", "flv", "flac")
# Formats whose header states the size in bytes, with its byte order. Their demuxers hide a shortfall.
_STATED_SIZE: dict[bytes, Literal["little", "big"]] = {b"RIFF": "little", b"FORM": "big"}
_UNKNOWN_SIZE = 0x7F000000
"""Programs that write to a pipe cannot know the size, and state this or more."""


class Contents(NamedTuple):
    duration_s: float
    has_video: bool
    has_sound: bool
    comment: str


@contextmanager
def open_media(path: Path) -> Iterator[InputContainer]:
    """Open a file. Whatever the decoders object to while it is open becomes one line that names it."""
    with file_errors(path, "cannot be read"):
        if not path.is_file():
            raise LipwrightError(f"{path}: no such file")
        if not path.stat().st_size:
            raise LipwrightError(f"{path}: the file is empty")
    # FFmpeg would test a WAV's samples for a hidden codec 32 times over, which takes longer than reading a short one.
    options = _OPTIONS | ({"max_probe_packets": "1"} if path.suffix.lower() == ".wav" else {})
    try:
        with av.open(f"file:{path.absolute()}", container_options=options, metadata_errors="replace") as container:
            if any(stream.codec_context is None for stream in _main_streams(container)):
                raise LipwrightError(f"{path}: has a track in a codec that cannot be decoded")
            yield container
    except av.FFmpegError as error:
        cause = error.strerror if isinstance(error, OSError) else "truncated, damaged, or not a video or sound file"
        raise LipwrightError(f"{path}: cannot be read: {cause}") from None


def picture_stream(container: InputContainer) -> av.VideoStream | None:
    """The moving picture, which a sound file's cover art is not."""
    return next((s for s in container.streams.video if not s.disposition & Disposition.attached_pic), None)


def sound_stream(container: InputContainer) -> av.AudioStream | None:
    """The track that a player would choose."""
    tracks = container.streams.audio
    return next((s for s in tracks if s.disposition & Disposition.default), tracks[0] if tracks else None)


def _main_streams(container: InputContainer) -> list[av.stream.Stream]:
    return [stream for stream in (picture_stream(container), sound_stream(container)) if stream is not None]


def decode(container: InputContainer, stream: av.VideoStream | av.AudioStream) -> Iterator[Any]:
    """A track's frames. Players skip a bad packet too, and the timestamps keep its place."""
    for packet in container.demux(stream):
        with suppress(av.InvalidDataError):
            yield from packet.decode()


def start_s(container: InputContainer) -> float:
    return (container.start_time or 0) / av.time_base


def probe(path: Path) -> Contents:
    """What a file holds. Refuses stills, truncated files and input past the limits, without decoding it."""
    with open_media(path) as container:
        video, sound = picture_stream(container), sound_stream(container)
        if container.format.name in _STILLS or (video and video.frames == 1 and not sound):
            raise LipwrightError(f"{path}: is a still picture; Lipwright needs video")
        if video:
            check_size(path, video.width, video.height)
        stated_s = (container.duration or 0) / av.time_base
        _check_duration(path, stated_s)
        least_s = _least_end_s(container, stated_s)
        # The last seconds will do, unless they are missing or, as in a browser's recording, no duration is stated.
        end_s = last_s = 0.0
        if stated_s > 10:
            with suppress(av.FFmpegError):
                container.seek(int((start_s(container) + stated_s - 5) * av.time_base))
                end_s, last_s = _ends_s(container)
        if end_s <= 0 or last_s < least_s:
            with open_media(path) as whole:
                end_s, last_s = _ends_s(whole)
        if end_s <= 0 or last_s < least_s or _lacks_bytes(path):
            raise LipwrightError(f"{path}: the file is truncated: it holds less than its header states")
        _check_duration(path, duration_s := end_s - start_s(container))
        comment = container.metadata.get("comment") or container.metadata.get("COMMENT", "")
        return Contents(duration_s, video is not None, sound is not None, comment)


def _ends_s(container: InputContainer) -> tuple[float, float]:
    """When the picture and sound end, and when the last track of any kind does."""
    latest_s, ends_s, last_s = dict[int, float](), dict[int, float](), 0.0
    for packet in container.demux():
        if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
            track, tick_s = packet.stream_index, float(packet.time_base)
            # Ogg's last packet can have a negative duration, wrapped around.
            duration_s = tick_s * ticks if (ticks := packet.duration or 0) < 2**31 else 0
            # Where frames are stored out of order, the last duration goes with the latest frame, not with its packet.
            latest_s[track] = max(latest_s.get(track, 0), stamp * tick_s)
            ends_s[track], last_s = latest_s[track] + duration_s, max(last_s, stamp * tick_s + duration_s)
    end_s = max((ends_s.get(stream.index, 0) for stream in _main_streams(container)), default=0)
    return end_s, max(end_s, last_s)


def _least_end_s(container: InputContainer, stated_s: float) -> float:
    """The timestamp that the file reaches if it is whole."""
    kind = container.format.name.split(",")[0]
    # An MP3 states its length in the tag that also gives its encoder's delay, and so its start.
    if kind not in _STATED_DURATION and not (kind == "mp3" and container.start_time):
        return 0
    return (start_s(container) if kind == "mov" else 0) + stated_s - 0.5


def _lacks_bytes(path: Path) -> bool:
    with file_errors(path, "cannot be read"), path.open("rb") as file:
        order, size = _STATED_SIZE.get(file.read(4)), file.read(4)
        # Many programs miscount the header itself.
        return order is not None and path.stat().st_size + 1024 < int.from_bytes(size, order) < _UNKNOWN_SIZE


def check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise LipwrightError(f"{path}: {width}x{height} is past the limit of 8K")


def _check_duration(path: Path, duration_s: float) -> None:
    if duration_s > MAX_HOURS * 3600:
        raise LipwrightError(f"{path}: {duration_s / 3600:.1f} hours is past the limit of {MAX_HOURS} hours")

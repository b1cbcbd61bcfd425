"""The sound of an output: the user's own, copied where it can be, or spliced into a video's."""

import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.stream import Disposition

from lipwright.media.container import open_media, picture_stream, sound_stream, start_s
from lipwright.media.sound import read_sound, sound_frame
from lipwright.runtime.errors import LipwrightError

CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
CROSSFADE_S = 0.015
_AAC_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000, 64000, 88200, 96000)
_LAYOUTS = {1: "mono", 2: "stereo", 3: "3.0", 4: "4.0", 5: "5.0", 6: "5.1", 8: "7.1"}


class Passage(NamedTuple):
    """A sound file, and where it starts in the output."""

    at_s: float
    path: Path


class Soundtrack(NamedTuple):
    path: Path
    origin_s: float | None = None
    """The timestamp in `path` at which the output starts, if not the file's start."""
    splices: Sequence[Passage] = ()
    """Passages, in order, that replace the sound while they last."""
    span_s: tuple[float, float] = (0.0, np.inf)
    """The part to keep."""


def add_soundtrack(output: OutputContainer, track: Soundtrack, files: ExitStack) -> Iterator[av.Packet]:
    """Add the sound's stream to an output, and return its packets."""
    container = files.enter_context(open_media(track.path))
    if (source := sound_stream(container)) is None:
        raise LipwrightError(f"{track.path}: has no sound")
    origin_s = start_s(container) if track.origin_s is None else track.origin_s
    whole = not track.splices and track.span_s == (0, np.inf)
    if whole and source.codec_context.name == "aac" and container.format.name.startswith("mov"):
        return _copied(container, {source.index: _twin(output, source, Disposition.default)}, origin_s)
    rate = min(_AAC_RATES, key=lambda allowed: (allowed < source.rate, abs(allowed - source.rate)))
    layout = _LAYOUTS.get(source.channels, "stereo")
    stream = output.add_stream("aac", rate=rate, layout=layout, options={"aac_coder": "fast"})
    stream.bit_rate = min(128_000, 4 * rate) * stream.channels
    _label(stream, source, Disposition.default)
    chunks = read_sound(track.path, rate=rate, layout=layout, origin_s=origin_s)
    for passage in track.splices:
        chunks = _spliced(chunks, passage, rate, layout)
    return _encoded(stream, chunks, layout, track.span_s)


def add_other_tracks(output: OutputContainer, path: Path, origin_s: float, files: ExitStack) -> Iterator[av.Packet]:
    """Carry over a video's further sound tracks, subtitles and chapters, and return their packets."""
    container = files.enter_context(open_media(path))
    main = picture_stream(container), sound_stream(container)
    twins = {}
    for stream in (*container.streams.audio, *container.streams.subtitles):
        if all(stream is not other for other in main):
            if not _holds(output.format.name, stream):
                codec = stream.codec_context.name if stream.codec_context else "unknown"
                fits = [suffix for suffix, kind in CONTAINERS.items() if _holds(kind, stream)]
                raise LipwrightError(
                    f"{path}: its {codec} {stream.type} track cannot be kept in this kind of file"
                    + (f"; give the output the suffix {fits[0]}" if fits else "")
                )
            # The sound that was made for this output is the one that plays.
            disposition = stream.disposition & ~Disposition.default if stream.type == "audio" else stream.disposition
            twins[stream.index] = _twin(output, stream, disposition)
    chapters = container.chapters()
    for chapter in chapters:
        shift = round(origin_s / (chapter["time_base"] or 1))
        chapter["start"], chapter["end"] = max(chapter["start"] - shift, 0), max(chapter["end"] - shift, 0)
    output.set_chapters(chapters)
    return _copied(container, twins, origin_s) if twins else iter(())


def _holds(kind: str, stream: av.stream.Stream) -> bool:
    """Whether a kind of file takes a track as it is. Some muxers say so only when they write their header."""
    try:
        with av.open(io.BytesIO(), "w", kind) as trial:
            trial.add_stream_from_template(stream, opaque=True)
            trial.start_encoding()
    except (ValueError, av.FFmpegError):
        return False
    return True


def _label(stream: av.stream.Stream, source: av.stream.Stream, disposition: Disposition) -> None:
    stream.metadata.update({key: value for key, value in source.metadata.items() if key in ("language", "title")})
    stream.disposition = disposition.value  # type: ignore[assignment]


def _twin(output: OutputContainer, source: av.stream.Stream, disposition: Disposition) -> av.stream.Stream:
    twin = output.add_stream_from_template(source, opaque=True)
    _label(twin, source, disposition)
    return twin


def _copied(container: InputContainer, twins: dict[int, av.stream.Stream], origin_s: float) -> Iterator[av.Packet]:
    for packet in container.demux(*(container.streams[index] for index in twins)):
        if packet.pts is not None and packet.time_base:
            shift, duration = round(origin_s / packet.time_base), packet.duration or 0
            packet.pts, packet.dts = packet.pts - shift, (packet.pts if packet.dts is None else packet.dts) - shift
            packet.stream = twins[packet.stream.index]
            # What comes before the origin would make Matroska delay the picture, and MP4 misplace the subtitles.
            if packet.stream.type == "subtitle" and packet.pts < 0 < packet.pts + duration:
                packet.pts, packet.dts, packet.duration = 0, 0, packet.pts + duration
            # One packet of sound is kept from there, to prime the decoder.
            if packet.pts >= 0 or (packet.stream.type == "audio" and packet.pts + 2 * duration > 0):
                yield packet


def _encoded(
    stream: av.AudioStream, chunks: Iterator[np.ndarray], layout: str, span_s: tuple[float, float]
) -> Iterator[av.Packet]:
    first, last = round(span_s[0] * stream.rate), span_s[1] * stream.rate
    position = 0
    for chunk in chunks:
        kept = chunk[:, max(first - position, 0) : int(min(last - position, chunk.shape[1]))]
        if kept.size:
            frame = sound_frame(kept, stream.rate, layout)
            frame.pts, frame.time_base = max(position - first, 0), Fraction(1, stream.rate)
            yield from stream.encode(frame)
        position += chunk.shape[1]
        if position >= last:
            break
    if position <= first:  # players stumble over a track with nothing in it
        yield from stream.encode(sound_frame(np.zeros((stream.channels, 1)), stream.rate, layout))
    yield from stream.encode(None)


def _spliced(chunks: Iterator[np.ndarray], passage: Passage, rate: int, layout: str) -> Iterator[np.ndarray]:
    """The chunks with a passage in place of what they held, crossfaded just inside both of its ends."""
    start, position, fade = round(passage.at_s * rate), 0, CROSSFADE_S * rate
    incoming = read_sound(passage.path, rate=rate, layout=layout)
    held, used, more = np.zeros((av.AudioLayout(layout).nb_channels, 0), np.float32), 0, True
    while (chunk := next(chunks, None)) is not None or more or held.size:
        chunk = np.zeros((len(held), rate // 50), np.float32) if chunk is None else chunk
        inside = chunk[:, max(start - position, 0) :]
        position += chunk.shape[1]
        while more and inside.size and held.shape[1] < inside.shape[1] + fade:
            piece = next(incoming, None)
            more, held = piece is not None, held if piece is None else np.concatenate([held, piece], axis=1)
        steps = np.arange(count := min(inside.shape[1], held.shape[1]))
        weight = np.clip(np.minimum(used + steps, held.shape[1] - steps) / fade, 0, 1)
        inside[:, :count] += weight * (held[:, :count] - inside[:, :count])
        held, used = held[:, count:], used + count
        yield chunk

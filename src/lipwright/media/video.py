"""Reading a file's pictures, each at its own time."""

from collections.abc import Generator, Iterator
from contextlib import closing
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
import numpy as np

from lipwright.media.container import MAX_PIXELS, check_size, decode, open_media, picture_stream
from lipwright.media.frame import Frame, VideoFormat, planes
from lipwright.media.timeline import Timeline
from lipwright.runtime.errors import LipwrightError

MAX_RATE = 240
_BT601 = 6


def _turns(frame: av.VideoFrame) -> list[tuple[str, str | None]]:
    """The filters that do what the display matrix asks of a player."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].astype(float) if matrix else (1, 0, 0, 0, 1)
    sideways = abs(b) > abs(a)
    wanted = {"transpose": sideways, "hflip": (c if sideways else a) < 0, "vflip": (b if sideways else d) < 0}
    return [(name, None) for name, needed in wanted.items() if needed]


def _nominal_rate(path: Path, stream: av.VideoStream) -> Fraction:
    """The stated rate or, where that is only the clock that a variable rate runs on, the usual one."""
    rate = stream.guessed_rate or Fraction(25)
    # Matroska's average is not measured: it repeats the stated rate.
    average = 0 if "matroska" in stream.container.format.name else stream.average_rate or 0
    if max(rate, stream.base_rate or 0) > MAX_RATE or abs(average / rate - 1) > 0.05:
        with open_media(path) as container:
            stamps = [p.pts for p in islice(container.demux(container.streams[stream.index]), 300) if p.pts is not None]
        steps_s = np.diff(np.unique(stamps)) * float(stream.time_base or 0)
        if len(steps_s):
            usual = 1 / steps_s[np.abs(steps_s / np.quantile(steps_s, 0.5, method="lower") - 1) < 0.4].mean()
            rate = rate if abs(usual / rate - 1) <= 0.05 else Fraction(round(usual))
    return min(max(rate, Fraction(1)), Fraction(MAX_RATE)).limit_denominator(1001)


def _decoded(path: Path) -> Generator[tuple[VideoFormat, float, av.VideoFrame], None, None]:
    with open_media(path) as container:
        if (stream := picture_stream(container)) is None:
            raise LipwrightError(f"{path}: has no video")
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        stream.thread_count = 1
        rate, graph, timeline = _nominal_rate(path, stream), None, Timeline()
        tick_s, frame_s = float(stream.time_base or 0), float(1 / rate)
        # AVI records only when to decode. The times to show that FFmpeg makes up for it are late and out of order.
        unstamped = container.format.name == "avi"
        for frame in decode(container, stream):
            if graph is None:
                graph, video_format = _converter(path, stream, frame, rate)
            stamp = frame.dts if unstamped else frame.best_effort_timestamp
            delay_s = unstamped * stream.codec_context.reorder_depth * frame_s
            time_s = timeline.place(None if stamp is None else stamp * tick_s - delay_s, frame_s)
            graph.vpush(frame)
            yield video_format, time_s, graph.vpull()
        if graph is None:
            raise LipwrightError(f"{path}: no picture in it can be decoded")


def _converter(
    path: Path, stream: av.VideoStream, frame: av.VideoFrame, rate: Fraction
) -> tuple[av.filter.Graph, VideoFormat]:
    aspect = stream.sample_aspect_ratio or 1
    # Non-square pixels are stretched, never squeezed, so no detail is lost.
    width, height = round(frame.width * max(aspect, 1)), round(frame.height / min(aspect, 1))
    check_size(path, width, height)
    matrix = _BT601 if frame.format.is_rgb else frame.colorspace
    scale = f"{width}:{height}:out_range=tv" + ":out_color_matrix=bt601" * frame.format.is_rgb
    steps: list[tuple[str, str | None]] = [("scale", scale), *_turns(frame)]
    if ("transpose", None) in steps:
        width, height = height, width
    if width % 2 or height % 2:
        edge = f"right={width % 2}:bottom={height % 2}"
        width, height = width + width % 2, height + height % 2
        steps += [("format", "yuv444p"), ("pad", f"{width}:{height}"), ("fillborders", edge)]
    graph = av.filter.Graph()
    graph.threads = 1
    described = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base={stream.time_base}"
    source = graph.add("buffer", f"{described}:colorspace={frame.colorspace}:range={frame.color_range}")
    nodes = [graph.add(name, options) for name, options in [*steps, ("format", "yuv420p"), ("buffersink", None)]]
    graph.link_nodes(source, *nodes).configure()
    colours = int(matrix), int(frame.color_primaries), int(frame.color_trc)
    return graph, VideoFormat(width, height, rate.numerator, rate.denominator, *colours)


def read_format(path: Path) -> tuple[VideoFormat, float]:
    """The format of the frames that `read_frames` gives, and the first one's timestamp in seconds."""
    with closing(_decoded(path)) as frames:
        return next(frames)[:2]


def read_frames(path: Path) -> Iterator[Frame]:
    """Every picture, in order, with time counted from the first. The pixels are the caller's to change."""
    origin_s = None
    for _, time_s, frame in _decoded(path):
        origin_s = time_s if origin_s is None else origin_s
        yield Frame(time_s - origin_s, copy_pixels(frame))


def copy_pixels(frame: av.VideoFrame) -> np.ndarray:
    """A copy, because the decoder goes on predicting from its own frames."""
    pixels = np.empty((frame.height * 3 // 2, frame.width), np.uint8)
    for target, plane in zip(planes(pixels), frame.planes, strict=True):
        target[:] = np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))
    return pixels

"""A short stretch of footage held compressed in memory, which can be played in any order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import av
import numpy as np

from lipwright.media.container import MAX_PIXELS
from lipwright.media.frame import Frame, VideoFormat
from lipwright.media.video import MAX_RATE, copy_pixels
from lipwright.media.writer import describe, stamped
from lipwright.runtime.errors import LipwrightError

GROUP = 12
"""Frames from one key frame to the next. Playing backwards decodes a group at a time."""
KEPT_BYTES = 150_000_000


@dataclass(frozen=True)
class MemoryVideo:
    format: VideoFormat
    data: np.ndarray
    """An H.264 byte stream."""
    ends: np.ndarray
    """Where each frame's bytes end."""

    def __post_init__(self) -> None:
        shape = self.format
        sized = (
            all(side > 0 and side % 2 == 0 for side in (shape.width, shape.height))
            and shape.width * shape.height <= MAX_PIXELS
        )
        timed = 0 < shape.rate_numerator < 2**24 and shape.rate_denominator > 0 and 1 <= shape.rate <= MAX_RATE
        indexed = self.ends.ndim == 1 and len(self.ends) and self.ends.dtype.kind == "i"
        coloured = all(0 <= code < 256 for code in (shape.matrix, shape.primaries, shape.transfer))
        if not (sized and timed and indexed and coloured and self.data.dtype == np.uint8 and self.data.ndim == 1):
            raise ValueError("the footage is malformed")

    def __len__(self) -> int:
        return len(self.ends)

    @classmethod
    def record(cls, frames: Iterable[Frame], video_format: VideoFormat, *, max_bytes: int) -> "MemoryVideo":
        """Compress frames with no visible loss. Those that would pass `max_bytes` are left off."""
        encoder = av.CodecContext.create("libx264", "w")
        describe(encoder, video_format)
        encoder.framerate, encoder.thread_count = video_format.rate, 1
        # Constant quality without B-frames or arithmetic coding: quick both ways, and no pulse at key frames.
        encoder.options = {"preset": "ultrafast", "qp": "15", "x264-params": f"keyint={GROUP}:scenecut=0:ipratio=1"}
        data, ends = bytearray(), list[int]()
        for packet in (packet for picture in stamped(frames, encoder) for packet in encoder.encode(picture)):
            if ends and len(data) + packet.size > max_bytes:
                break
            data += bytes(packet)
            ends.append(len(data))
        return cls(video_format, np.frombuffer(data, np.uint8), np.array(ends))

    def play(self, order: Iterable[int]) -> Iterator[np.ndarray]:
        """The pixels of the numbered frames, which are the caller's to change."""
        decoder = av.CodecContext.create("h264", "r")
        decoder.thread_count, decoder.options = 1, {"max_pixels": str(MAX_PIXELS), "flags": "+low_delay"}
        # The first groups stay decoded, as many as fit, so a short video is decoded only once.
        kept: dict[int, list[av.VideoFrame]] = {}
        room = KEPT_BYTES // (GROUP * self.format.width * self.format.height * 3 // 2)
        group, held = -1, list[av.VideoFrame]()
        for index in order:
            if index // GROUP != group:
                if len(held) == min(GROUP, len(self) - group * GROUP) and len(kept) < room:
                    kept[group] = held
                group, held = index // GROUP, kept.get(index // GROUP, [])
            while len(held) <= index % GROUP:
                held.append(self._decode(decoder, group * GROUP + len(held)))
            yield copy_pixels(held[index % GROUP])

    def _decode(self, decoder: av.VideoCodecContext, index: int) -> av.VideoFrame:
        try:
            [frame] = decoder.decode(
                av.Packet(self.data[self.ends[index - 1] if index else 0 : self.ends[index]].tobytes())
            )
            if (frame.width, frame.height, frame.format.name) == (self.format.width, self.format.height, "yuv420p"):
                return frame
        except (av.FFmpegError, ValueError):
            pass
        raise LipwrightError("the avatar's footage is damaged")

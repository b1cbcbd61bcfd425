"""Reading a file's sound on its own timeline."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from lipwright.media.container import decode, open_media, sound_stream, start_s
from lipwright.media.timeline import Timeline
from lipwright.runtime.errors import LipwrightError

SPEECH_RATE = 16000
_LOUDEST = 8.0
"""Floating-point sound may pass 1, but not by so much that it overflows what follows."""


class Resampler:
    """Changes the rate and channels of a stream.

    With `chunk`, it gives that many samples at a time, and fills and trims the gaps and overlaps in the timestamps.
    Without it, PyAV passes frames that need no change straight through, whatever their timestamps.
    """

    def __init__(self, rate: int = SPEECH_RATE, layout: str = "mono", chunk: int | None = None) -> None:
        options = {"async": "1", "min_hard_comp": "0.02", "first_pts": "0"}
        self._resampler = av.AudioResampler("fltp", layout, rate, frame_size=chunk, options=options, threads=1)
        self._silence = np.zeros((av.AudioLayout(layout).nb_channels, 0), np.float32)

    def convert(self, frame: av.AudioFrame | None) -> np.ndarray:
        """(channels, samples) float32. None flushes the end."""
        samples = np.concatenate([self._silence, *(f.to_ndarray() for f in self._resampler.resample(frame))], axis=1)
        return np.nan_to_num(samples.clip(-_LOUDEST, _LOUDEST), copy=False) if samples.size else samples


def sound_frame(samples: np.ndarray, rate: int, layout: str = "mono") -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(np.atleast_2d(samples), np.float32), "fltp", layout)
    frame.sample_rate = rate
    return frame


def read_sound(path: Path, *, rate: int, layout: str, origin_s: float | None = None) -> Iterator[np.ndarray]:
    """Chunks of about a second, (channels, samples) float32, from the timestamp `origin_s` or the file's start."""
    with open_media(path) as container:
        if (stream := sound_stream(container)) is None:
            raise LipwrightError(f"{path}: has no sound")
        resampler = Resampler(rate, layout, chunk=rate)
        for frame in _timed(decode(container, stream), start_s(container) if origin_s is None else origin_s):
            try:
                samples = resampler.convert(frame)
            except av.FFmpegError:
                raise
            except ValueError:
                raise LipwrightError(f"{path}: the sound changes its rate or channels midway") from None
            if samples.size:
                yield samples
        yield resampler.convert(None)


def _timed(frames: Iterator[av.AudioFrame], origin_s: float) -> Iterator[av.AudioFrame]:
    """The frames, with timestamps from the origin."""
    timeline, reached_s = Timeline(), 0.0
    for frame in frames:
        rate, stamp_s = frame.sample_rate, frame.time
        time_s = timeline.place(stamp_s, frame.samples / rate) - origin_s
        # The resampler would fill a gap all at once, however long. A silent sample a second makes it go in steps.
        while reached_s + 2 < time_s:
            step = av.AudioFrame(frame.format, frame.layout, 1)
            for plane in step.planes:
                plane.update(bytes(plane.buffer_size))
            reached_s += 1
            step.sample_rate, step.time_base, step.pts = rate, Fraction(1, rate), round(reached_s * rate)
            yield step
        frame.time_base, frame.pts = Fraction(1, rate), round(time_s * rate)
        reached_s = max(time_s + frame.samples / rate, 0)
        yield frame


def read_speech(path: Path, *, origin_s: float | None = None) -> Iterator[np.ndarray]:
    """The sound as the models hear it: chunks of 16 kHz mono."""
    return (chunk[0] for chunk in read_sound(path, rate=SPEECH_RATE, layout="mono", origin_s=origin_s))

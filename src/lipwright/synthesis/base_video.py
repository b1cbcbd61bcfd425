"""The pictures that a mouth is drawn on: the avatar's idle loop, or a video of the user's."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Protocol

import numpy as np

from lipwright.face.track import FaceTracks
from lipwright.media.frame import VideoFormat
from lipwright.media.memory_video import MemoryVideo
from lipwright.media.video import read_frames
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.rows import runs
from lipwright.runtime.times import Span
from lipwright.synthesis.base_faces import BaseFaces

TAIL_S, TAIL_BYTES = 3.0, 400_000_000
"""How much of a video's last shot plays forward and back when the sound outlasts it."""


class BaseVideo(Protocol):
    """Frames without end, numbered from 0."""

    @property
    def format(self) -> VideoFormat: ...

    @property
    def own_frames(self) -> int:
        """How many must be shown, however short the sound."""

    def times_at(self, numbers: np.ndarray) -> np.ndarray: ...

    def faces_at(self, numbers: np.ndarray) -> BaseFaces: ...

    def pixels(self) -> Iterator[np.ndarray]:
        """Each is the caller's to change."""


def forward_and_back(steps: np.ndarray | int, length: int) -> np.ndarray:
    """0, 1, ... length - 1, length - 2, ... 0, 1, ..."""
    period = max(2 * length - 2, 1)
    return np.minimum(steps % period, period - steps % period)


@dataclass(frozen=True, eq=False)
class IdleLoop:
    """The stretch of footage that an avatar keeps, played forward and back."""

    video: MemoryVideo
    faces: BaseFaces
    own_frames = 0

    def __post_init__(self) -> None:
        if len(self.faces) != len(self.video):
            raise ValueError("the idle loop and its face track differ in length")

    @property
    def format(self) -> VideoFormat:
        return self.video.format

    def times_at(self, numbers: np.ndarray) -> np.ndarray:
        return numbers / float(self.format.rate)

    def faces_at(self, numbers: np.ndarray) -> BaseFaces:
        return self.faces[forward_and_back(numbers, len(self.video))]

    def pixels(self) -> Iterator[np.ndarray]:
        return self.video.play(int(forward_and_back(number, len(self.video))) for number in count())


@dataclass(frozen=True, eq=False)
class TrackedVideo:
    """A video's frames, each once and at its own time, then its last seconds forward and back."""

    path: Path
    format: VideoFormat
    origin_s: float
    """The first frame's timestamp in the file."""
    times_s: np.ndarray
    last_cut: int
    faces: BaseFaces

    @classmethod
    def of(cls, path: Path, tracks: FaceTracks, faces: BaseFaces) -> "TrackedVideo":
        return cls(path, tracks.format, tracks.origin_s, tracks.times_s, int(tracks.cuts[-1]), faces)

    @property
    def own_frames(self) -> int:
        return len(self.times_s)

    @property
    def duration_s(self) -> float:
        return float(self.times_at(np.array(self.own_frames)))

    @property
    def _tail(self) -> int:
        fit = TAIL_BYTES // (self.format.width * self.format.height * 3 // 2)
        return min(self.own_frames - self.last_cut, max(round(TAIL_S * self.format.rate), 1), fit)

    def times_at(self, numbers: np.ndarray) -> np.ndarray:
        shown = np.minimum(numbers, self.own_frames - 1)
        return self.times_s[shown] + (numbers - shown) / float(self.format.rate)

    def faces_at(self, numbers: np.ndarray) -> BaseFaces:
        again = self.own_frames - 1 - forward_and_back(numbers - self.own_frames + 1, self._tail)
        return self.faces[np.where(numbers < self.own_frames, numbers, again)]

    def pixels(self) -> Iterator[np.ndarray]:
        tail, length = deque[np.ndarray](), self._tail
        for number, frame in enumerate(read_frames(self.path)):
            if number >= self.own_frames - length:
                tail.appendleft(frame.pixels.copy())
            yield frame.pixels
        if len(tail) != length:
            raise LipwrightError(f"{self.path}: changed while it was being read")
        yield from (tail[int(forward_and_back(step, length))].copy() for step in count(1))

    def untouched_s(self) -> list[Span]:
        """The spans in which the person is not seen well enough to draw on."""
        return [(start, end) for start, end in self.times_at(runs(self.faces.opacities == 0)).tolist()]

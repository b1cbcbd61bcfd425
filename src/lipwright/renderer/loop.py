"""The render loop: speech is pushed into a trajectory, and frames are pulled. Files and live sessions both use it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from lipwright.avatar.avatar import Avatar
from lipwright.media.frame import Frame
from lipwright.motion.targets import Targets
from lipwright.motion.trajectory import Trajectory
from lipwright.runtime.errors import LipwrightError
from lipwright.synthesis.base_video import BaseVideo

MAX_STRENGTH = 2


@dataclass(frozen=True)
class RenderOptions:
    mouth_only: bool = False
    """Give the 64x64 mouth in place of the whole frame."""
    compensation: bool = True
    """The paper's high-frequency compensation."""
    transition_s: float = 0.12
    """How long the mouth takes to pass from one speech to another, or to or from rest."""
    strength: float = 1.0
    """Multiplies the mouth's movement away from rest."""

    def __post_init__(self) -> None:
        if not 0 <= self.strength <= MAX_STRENGTH:
            raise LipwrightError(f"the strength must be from 0 to {MAX_STRENGTH}, not {self.strength:g}")


class Renderer:
    """Makes a base video's frames in order, with the mouth following one trajectory at a time, or at rest."""

    def __init__(self, avatar: Avatar, base: BaseVideo, options: RenderOptions = RenderOptions()) -> None:
        self.base, self._pixels, frame_s = base, base.pixels(), float(1 / base.format.rate)
        self._transition = max(round(options.transition_s / frame_s), 1)
        synthesizer = avatar.model.synthesizer(avatar.bank, frame_s, compensation=options.compensation)
        self._draw = synthesizer.mouths if options.mouth_only else synthesizer.faces
        self._strength = options.strength
        self.number = 0
        """Of the next frame."""
        self._speech: Trajectory | None = None
        self._start_s, self._since_change = 0.0, self._transition
        self._rest = self._shown = self._changed_from = avatar.model.rest(avatar.bank)

    @property
    def at_rest(self) -> bool:
        return self._speech is None and self._since_change >= self._transition

    def upcoming_s(self, count: int) -> np.ndarray:
        """The times of the next frames."""
        return self.base.times_at(self.number + np.arange(count))

    def follow(self, speech: Trajectory | None, start_s: float = 0.0, *, at_once: bool = False) -> None:
        """From the next frame on, follow a speech whose sound starts at `start_s`, until it ends. With None, rest.

        The mouth passes to it gradually, unless `at_once`.
        """
        if speech is not self._speech:
            self._changed_from, self._since_change = self._shown, self._transition * at_once
        self._speech, self._start_s = speech, start_s

    def pull(self, count: int, opacities: np.ndarray | float = 1.0) -> Iterator[Frame]:
        """The next frames, which must all be taken before any more. The speech must be known as far as the last."""
        faces, times_s = self.base.faces_at(self.number + np.arange(count)), self.upcoming_s(count)
        drawn = self._draw(self._advance(count), replace(faces, opacities=faces.opacities * opacities), self._pixels)
        return map(Frame, times_s.tolist(), drawn)

    def skip(self, count: int) -> None:
        """Pass over the next frames without drawing."""
        self._advance(count)
        next(islice(self._pixels, count, count), None)

    def _advance(self, count: int) -> Targets:
        times_s = self.upcoming_s(count)
        if self._speech and times_s[-1] >= self._start_s + self._speech.end_s:
            sounding = int(np.searchsorted(times_s, self._start_s + self._speech.end_s))
            parts = [self._advance(sounding)] if sounding else []
            self.follow(None)
            return self._rest.concatenate([*parts, self._advance(count - sounding)])
        targets = self._speech.at(times_s - self._start_s) if self._speech else self._rest[np.zeros(count, int)]
        targets = targets.scaled(self._rest, self._strength)
        progress = (self._since_change + 1 + np.arange(count)) / self._transition
        targets = targets.towards(self._changed_from, np.maximum(1 - progress, 0))
        self._shown, self.number, self._since_change = targets[-1:], self.number + count, self._since_change + count
        return targets

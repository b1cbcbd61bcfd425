"""What a method asks of the mouth in each frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lipwright.face.geometry import LIP_OPENING, MEASURES
from lipwright.motion.series import at_times
from lipwright.runtime.rows import Rows

APPEARANCE_COMPONENTS = 8
MOUTH_DIMENSIONS = len(MEASURES) + APPEARANCE_COMPONENTS
NO_STATE = -1


@dataclass(frozen=True, eq=False)
class Targets(Rows):
    """Frames of targets. Each kind says how it passes from one frame to another."""

    def at(self, times_s: np.ndarray, rate: float) -> Self:
        """These rows, which are `rate` a second, at other times. They are held past their ends."""
        raise NotImplementedError

    def towards(self, other: Self, shares: np.ndarray) -> Self:
        """Each row moved some share of the way to a single other row."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class MouthTargets(Targets):
    """A mouth's shape and appearance. They are interpolated."""

    measures: np.ndarray
    """(frames, MEASURES) in eye spans."""
    appearance: np.ndarray
    """(frames, APPEARANCE_COMPONENTS): principal components of the mouth's picture, which show teeth and tongue."""

    @classmethod
    def from_vectors(cls, vectors: np.ndarray) -> Self:
        return cls(*np.hsplit(vectors, [len(MEASURES)]))

    @property
    def vectors(self) -> np.ndarray:
        """(frames, MOUTH_DIMENSIONS), for regression and for distances."""
        return np.hstack(self.columns())

    @property
    def lip_opening(self) -> np.ndarray:
        return self.measures[:, LIP_OPENING]

    def at(self, times_s: np.ndarray, rate: float) -> Self:
        return self.from_vectors(at_times(self.vectors, times_s, rate))

    def towards(self, other: Self, shares: np.ndarray) -> Self:
        vectors = self.vectors
        return self.from_vectors(vectors + shares[:, None] * (other.vectors - vectors))


@dataclass(frozen=True, eq=False)
class FeatureTargets(Targets):
    """The paper's estimate. A state cannot be interpolated, and its features belong with it."""

    features: np.ndarray
    """(frames, 98): visual features."""
    states: np.ndarray
    """(frames,) the word model's combined articulator state, or NO_STATE."""

    def at(self, times_s: np.ndarray, rate: float) -> Self:
        return self[np.clip(np.round(times_s * rate), 0, len(self) - 1).astype(int)]

    def towards(self, other: Self, shares: np.ndarray) -> Self:
        return self.concatenate([self, other])[np.where(shares > 0, len(self), np.arange(len(self)))]

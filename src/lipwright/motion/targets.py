"""What a method asks of the mouth in each frame."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from lipwright.face.geometry import LIP_OPENING, MEASURES
from lipwright.face.interior import INTERIOR
from lipwright.motion.series import at_times
from lipwright.runtime.rows import Rows

APPEARANCE_COMPONENTS = 8
MOUTH_DIMENSIONS = len(MEASURES) + len(INTERIOR) + APPEARANCE_COMPONENTS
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

    def scaled(self, rest: Self, strength: float) -> Self:
        """With each row's departure from a single resting row multiplied."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class MouthTargets(Targets):
    """A mouth's shape and appearance. They are interpolated."""

    measures: np.ndarray
    """(frames, MEASURES) in eye spans."""
    interior: np.ndarray
    """(frames, INTERIOR): the roots of the areas of teeth and of tongue, in eye spans."""
    appearance: np.ndarray
    """(frames, APPEARANCE_COMPONENTS): principal components of the mouth's picture."""

    @classmethod
    def from_vectors(cls, vectors: np.ndarray) -> Self:
        edges = np.cumsum([len(MEASURES), len(INTERIOR), APPEARANCE_COMPONENTS])
        return cls(*np.hsplit(vectors, edges[: len(fields(cls)) - 1]))

    @property
    def vectors(self) -> np.ndarray:
        """All the columns side by side, for regression and for distances."""
        return np.hstack(self.columns())

    @property
    def lip_opening(self) -> np.ndarray:
        return self.measures[:, LIP_OPENING]

    def at(self, times_s: np.ndarray, rate: float) -> Self:
        return self.from_vectors(at_times(self.vectors, times_s, rate))

    def towards(self, other: Self, shares: np.ndarray) -> Self:
        vectors = self.vectors
        return self.from_vectors(vectors + shares[:, None] * (other.vectors - vectors))

    def scaled(self, rest: Self, strength: float) -> Self:
        scaled = self.towards(rest, np.full(len(self), 1 - strength))
        # The resting lips are not quite shut, and closures must stay so.
        scaled.lip_opening[:] = np.where(self.lip_opening < rest.lip_opening, self.lip_opening, scaled.lip_opening)
        return scaled


@dataclass(frozen=True, eq=False)
class ArticulatedTargets(MouthTargets):
    articulators: np.ndarray
    """(frames, ARTICULATORS): what the DBN finds the lips and tongue doing."""

    @classmethod
    def of(cls, mouths: MouthTargets, articulators: np.ndarray) -> Self:
        return cls(mouths.measures, mouths.interior, mouths.appearance, articulators)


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

    def scaled(self, rest: Self, strength: float) -> Self:
        """A weakened mouth no longer belongs to its state, whose exemplars would bring the full movement back."""
        states = self.states if strength == 1 else np.full_like(self.states, NO_STATE)
        return replace(self, features=rest.features + strength * (self.features - rest.features), states=states)

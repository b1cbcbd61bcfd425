"""Speaker adaptation for any voice: a linear map from the typical mouth to one person's.

Shapes keep the typical mouth's movement, and take only the person's mean and range. Regressing them on the person's
own speech would learn their voice, which a dub never has. Appearance has no typical value, so it is regressed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lipwright.face.geometry import LIP_OPENING, LIP_WIDTH, MEASURES
from lipwright.motion.acoustic_model import Articulation
from lipwright.motion.articulators import ARTICULATORS, PROTRUDED, ROUNDED
from lipwright.motion.prior import MOUTH
from lipwright.motion.segment import TrainingSegment, frame_period_s, heard_at_frames
from lipwright.motion.series import at_times
from lipwright.motion.targets import MOUTH_DIMENSIONS, MouthTargets

REGRESSORS = len(MOUTH) + len(ARTICULATORS) + 1


@dataclass(frozen=True)
class AdaptationOptions:
    """Each tuple has a value for each of `prior.MOUTH`."""

    gains: tuple[float, ...] = (1.25, 1.45, 1.3, 1.2, 1.2, 1.1, 1.1)
    """The prior is timid, as any regression is. These give back the spread that it loses on people it has not seen."""
    usual_ranges: tuple[float, ...] = (0.046, 0.036, 0.02, 0.018, 0.02, 0.045, 0.05)
    """In eye spans: the typical person's unit."""
    usual_range_s: float = 2.0
    """The usual ranges count for as much as this much of the person's speech."""
    rounding: tuple[float, float] = (0.3, 0.15)
    """By how many units the lips narrow where the DBN finds them rounded, and protruded."""
    appearance_ridge_s: float = 0.5
    """Of the regression of appearance, in seconds of speech."""


def _regressors(heard: Articulation) -> np.ndarray:
    return np.column_stack(
        [heard.lip_opening, heard.mouth[:, LIP_OPENING + 1 :], heard.articulators, np.ones(len(heard), np.float32)]
    )


@dataclass(frozen=True)
class SpeakerAdaptation:
    weights: np.ndarray
    """(REGRESSORS, MOUTH_DIMENSIONS): from the typical mouth, the articulators' posteriors and a constant."""

    def __post_init__(self) -> None:
        if self.weights.shape != (REGRESSORS, MOUTH_DIMENSIONS) or self.weights.dtype.kind != "f":
            raise ValueError("the speaker adaptation is malformed")

    @property
    def opening_unit(self) -> float:
        """The eye spans of this person's lip opening for 1 of the typical mouth's."""
        return max(float(self.weights[LIP_OPENING, LIP_OPENING]), 1e-3)

    def predict(self, heard: Articulation, times_s: np.ndarray) -> MouthTargets:
        return MouthTargets.from_vectors(at_times(_regressors(heard), times_s) @ self.weights)


def fit_adaptation(
    segments: Sequence[TrainingSegment], options: AdaptationOptions = AdaptationOptions()
) -> SpeakerAdaptation:
    real, regressors = np.concatenate([one.targets.vectors for one in segments]), heard_at_frames(segments, _regressors)
    in_speech = heard_at_frames(segments, lambda heard: heard.speech) + 1e-3
    shapes, frame_s = real[:, : len(MOUTH)], frame_period_s(segments)
    means, squares = (np.average(shapes**power, axis=0, weights=in_speech) for power in (1, 2))
    # The units are those that the prior was trained in. See `prior.MOUTH`.
    from_none = np.r_[LIP_OPENING, len(MEASURES) : len(MOUTH)]
    ranges = np.sqrt(np.maximum(squares - means**2, 0))
    ranges[from_none], means[from_none] = np.maximum(ranges, np.sqrt(squares) / 2)[from_none], 0
    ranges += (options.usual_ranges - ranges) / (1 + in_speech.sum() * frame_s / options.usual_range_s)

    weights = np.zeros((REGRESSORS, MOUTH_DIMENSIONS))
    weights[: len(MOUTH), : len(MOUTH)], weights[-1, : len(MOUTH)] = np.diag(ranges * options.gains), means
    rounding = len(MOUTH) + np.array([ROUNDED, PROTRUDED])
    weights[rounding, LIP_WIDTH] = -ranges[LIP_WIDTH] * np.array(options.rounding)
    weights[-1, LIP_WIDTH] -= np.average(regressors[:, rounding] @ weights[rounding, LIP_WIDTH], weights=in_speech)
    gram = regressors.T.astype(float) @ regressors + options.appearance_ridge_s / frame_s * np.eye(REGRESSORS)
    weights[:, len(MOUTH) :] = np.linalg.solve(gram, regressors.T @ real[:, len(MOUTH) :])
    return SpeakerAdaptation(weights)

"""Speaker adaptation: kernel ridge regression from the prior's articulation to one person's mouth.

New speech gets the prior's measures at the person's scale, corrected as they were at the inducing points that it
is most like. Those are frames of the person's own speech. A sound that is like none of them is left to the prior.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from lipwright.face.geometry import MEASURES
from lipwright.motion.acoustic_model import Articulation
from lipwright.motion.prior import HIDDEN, REDUCED, Prior
from lipwright.motion.series import around, at_times
from lipwright.motion.targets import MOUTH_DIMENSIONS, MouthTargets
from lipwright.speech.encoder import SPECTRUM

MAX_INDUCING_POINTS = 1024
# Saved weights depend on these, so a change to one needs a new avatar format.
_MEASURE_OFFSETS_S, _LIP_OFFSETS_S = np.array([-0.12, -0.06, 0, 0.06, 0.12]), np.array([-0.04, 0, 0.04])
_ARTICULATOR_WEIGHT, _ENCODER_WEIGHT = 3, 1.2
"""Of measures and lip posteriors, and of encoder features, against 1 for the prior's hidden state."""
_SMOOTHING_TAPS, _SMOOTHING_SIGMA, _SOUND_LAG_S = 11, 1.7, 0.02
"""The lips are slower than the sound and a little ahead of it. The first two are in the encoder's frames."""
_LINEAR_SCALE, _CONSTANT_SCALE = 0.15, 3
"""Of the linear and the constant basis functions, against 1 for a kernel. The larger, the less they are penalised."""


@dataclass(frozen=True)
class AdaptationOptions:
    rbf_gamma: float = 1.5
    """Of the RBF kernel, in units of the mean squared distance between frames. Chosen by cross-validation."""
    penalties: tuple[float, ...] = (1.0, 3.0, 10.0, 100.0)
    """The ridge penalties that cross-validation chooses from, for each target."""
    folds: int = 5
    fold_block_s: tuple[float, float] = (0.12, 4.0)
    """The shortest and the longest stretch that is held out whole. Neighbouring frames would give each other away."""
    initial_slope: float = 0.7
    """The weights are drawn towards the prior's own measures, at this share of the person's spread."""
    least_prior_spread: float = 0.3
    """In standard deviations. A measure that the prior moves less than this is not scaled up to match."""


class TrainingSegment(NamedTuple):
    """A stretch of footage: its sound's articulation, and the mouths seen at some times in that sound."""

    articulation: Articulation
    times_s: np.ndarray
    targets: MouthTargets


def frame_period_s(segments: Sequence[TrainingSegment]) -> float:
    return float(np.median(np.concatenate([np.diff(segment.times_s) for segment in segments])))


def feature_count(prior: Prior) -> int:
    lips = len(prior.bigram.inventory.lip_values) * len(_LIP_OFFSETS_S)
    return len(MEASURES) * len(_MEASURE_OFFSETS_S) + lips + HIDDEN + REDUCED - SPECTRUM


def _features(heard: Articulation, times_s: np.ndarray) -> np.ndarray:
    """(times, `feature_count`). The spectrum is left out, as it belongs to one voice and one microphone."""
    acoustic = np.hstack([heard.hidden, _ENCODER_WEIGHT * heard.reduced[:, :-SPECTRUM]])
    smoothed = cv2.GaussianBlur(acoustic, (1, _SMOOTHING_TAPS), _SMOOTHING_SIGMA)
    measures, lips = around(heard.measures, times_s, _MEASURE_OFFSETS_S), around(heard.lips, times_s, _LIP_OFFSETS_S)
    return np.hstack([_ARTICULATOR_WEIGHT * np.hstack([measures, lips]), at_times(smoothed, times_s + _SOUND_LAG_S)])


def _rbf_kernel(features: np.ndarray, points: np.ndarray, bandwidth: float) -> np.ndarray:
    distances = (features**2).sum(axis=1)[:, None] - 2 * features @ points.T + (points**2).sum(axis=1)
    return np.exp(np.clip(distances / np.float32(-bandwidth), -30, 0))  # denormal numbers are slow


def _basis(features: np.ndarray, measures: np.ndarray, points: np.ndarray, bandwidth: float) -> np.ndarray:
    """(times, points + MEASURES + 1): the kernel at each inducing point, the prior's measures, and a constant."""
    constant = np.full((len(features), 1), _CONSTANT_SCALE, np.float32)
    return np.hstack([_rbf_kernel(features, points, bandwidth), _LINEAR_SCALE * measures, constant])


@dataclass(frozen=True)
class SpeakerAdaptation:
    inducing_points: np.ndarray
    """(points, features)."""
    bandwidth: float
    """The squared distance at which the kernel falls to 1/e."""
    weights: np.ndarray
    """(points + MEASURES + 1, MOUTH_DIMENSIONS)."""

    def __post_init__(self) -> None:
        count = len(self.inducing_points)
        shaped = self.inducing_points.ndim == 2 and self.weights.shape == (count + len(MEASURES) + 1, MOUTH_DIMENSIONS)
        if not (shaped and count <= MAX_INDUCING_POINTS and self.bandwidth >= 1):
            raise ValueError("the speaker adaptation is malformed")

    @cached_property
    def _points(self) -> np.ndarray:
        return self.inducing_points.astype(np.float32)

    def predict(self, heard: Articulation, times_s: np.ndarray) -> MouthTargets:
        """The mouth at some times in the articulation's sound."""
        basis = _basis(_features(heard, times_s), at_times(heard.measures, times_s), self._points, self.bandwidth)
        return MouthTargets.from_vectors(basis @ self.weights)


def _initial_weights(points: int, measures: np.ndarray, real: np.ndarray, options: AdaptationOptions) -> np.ndarray:
    """The weights that give the prior's own measures, at this person's scale and about their mean."""
    weights = np.zeros((points + len(MEASURES) + 1, MOUTH_DIMENSIONS))
    spread = np.maximum(measures.std(axis=0), options.least_prior_spread)
    slopes = options.initial_slope * real[:, : len(MEASURES)].std(axis=0) / spread
    weights[points:-1, : len(MEASURES)] = np.diag(slopes) / _LINEAR_SCALE
    weights[-1] = (real - _LINEAR_SCALE * measures @ weights[points:-1]).mean(axis=0) / _CONSTANT_SCALE
    return weights


def _folds(frames: int, frame_s: float, options: AdaptationOptions) -> list[np.ndarray]:
    block = int(
        np.clip(frames // (2 * options.folds), *np.maximum(np.round(np.divide(options.fold_block_s, frame_s)), 1))
    )
    return [np.flatnonzero(np.arange(frames) // block % options.folds == fold) for fold in range(options.folds)]


def fit_adaptation(
    segments: Sequence[TrainingSegment], options: AdaptationOptions = AdaptationOptions()
) -> tuple[SpeakerAdaptation, MouthTargets]:
    """The adaptation, and what it predicts for each frame of the segments when that frame's fold is held out.

    The method is subset of regressors (Rasmussen and Williams, 2006, section 8.3.1).
    """
    features = np.concatenate([_features(one.articulation, one.times_s) for one in segments])
    measures = np.concatenate([at_times(one.articulation.measures, one.times_s) for one in segments])
    real = np.concatenate([one.targets.vectors for one in segments])
    chosen = np.sort(np.random.default_rng(0).permutation(len(features))[:MAX_INDUCING_POINTS])
    points = features[chosen].astype(np.float16).astype(np.float32)
    bandwidth = max(2 * float(features.var(axis=0).sum()) / options.rbf_gamma, 1.0)
    initial, folds = (
        _initial_weights(len(points), measures, real, options),
        _folds(len(features), frame_period_s(segments), options),
    )
    bases = [_basis(features[fold], measures[fold], points, bandwidth) for fold in folds]
    normal_equations = []
    for fold, basis in zip(folds, bases, strict=True):
        exact = basis.astype(float)  # the sums need double precision
        normal_equations.append(np.hstack([exact.T @ exact, exact.T @ (real[fold] - exact @ initial)]))
    total, regulariser = np.sum(normal_equations, axis=0), np.eye(len(initial))
    regulariser[: len(points), : len(points)] = _rbf_kernel(points, points, bandwidth) + 1e-3 * np.eye(len(points))

    def solve(equations: np.ndarray, penalty: float) -> np.ndarray:
        gram, moments = np.hsplit(equations, [len(initial)])
        return initial + np.linalg.solve(gram + penalty * regulariser, moments)

    held_out = np.zeros((len(options.penalties), *real.shape), np.float32)
    for fold, basis, own in zip(folds, bases, normal_equations, strict=True):
        held_out[:, fold] = basis @ np.array([solve(total - own, one) for one in options.penalties], np.float32)
    best, weights = ((held_out - real) ** 2).mean(axis=1).argmin(axis=0), np.empty(initial.shape, np.float32)
    for choice in np.unique(best):
        weights[:, best == choice] = solve(total, options.penalties[choice])[:, best == choice]
    predictions = MouthTargets.from_vectors(held_out[best, :, np.arange(MOUTH_DIMENSIONS)].T)
    return SpeakerAdaptation(points.astype(np.float16), bandwidth, weights), predictions

"""What a person's mouth does for their own voice, by kernel ridge regression, and how like that voice a sound is.

New speech gets the prior's measures at the person's scale, corrected as they were at the inducing points that it
is most like. Those are frames of the person's own speech. The corrections hold only for that voice.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from lipwright.face.geometry import LIP_OPENING, MEASURES
from lipwright.motion.acoustic_model import Articulation
from lipwright.motion.prior import HIDDEN, REDUCED, VOICE, Prior
from lipwright.motion.segment import TrainingSegment, frame_period_s, heard_at_frames
from lipwright.motion.series import around, at_times, ramp
from lipwright.motion.targets import MOUTH_DIMENSIONS, MouthTargets
from lipwright.speech.encoder import RATE, SPECTRUM

MAX_INDUCING_POINTS, MAX_VOICES = 1024, 32
QUANTILES = np.array([0.01, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 0.95, 0.99])
# Saved weights depend on these, so a change to one needs a new avatar format.
_MEASURE_OFFSETS_S, _LIP_OFFSETS_S = np.array([-0.12, -0.06, 0, 0.06, 0.12]), np.array([-0.04, 0, 0.04])
_ARTICULATOR_WEIGHT, _ENCODER_WEIGHT = 3, 1.2
"""Of measures and lip posteriors, and of encoder features, against 1 for the prior's hidden state."""
_SMOOTHING_TAPS, _SMOOTHING_SIGMA, _SOUND_LAG_S = 11, 1.7, 0.02
"""The lips are slower than the sound and a little ahead of it. The first two are in the encoder's frames."""
_LINEAR_SCALE, _CONSTANT_SCALE = 0.15, 3
"""Of the linear and the constant basis functions, against 1 for a kernel. The larger, the less they are penalised."""


@dataclass(frozen=True)
class OwnVoiceOptions:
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
    most_gain: float = 1.35
    """The most by which a target's spread is scaled up to the real one."""
    quantile_prior_s: float = 10.0
    """The opening is given the real one's quantiles. With this much footage, they and a line have an equal say."""
    most_shut_opening: float = 0.005
    """In eye spans. The least opening is never more than this."""
    voice_sample_s: float = 8.0
    """The footage's voice is remembered as means over this much speech, since sessions differ."""
    voice_window_s: float = 2.0
    """New speech is averaged over this time on each side."""
    voice_distances: tuple[float, float] = (2.0, 1.2)
    """The mean squared distances from the nearest of those at which a voice begins to count, and counts in full.

    Among the prior's people, 19 in 20 windows of their own voice are within 0.8, and the median of others' is 2.9.
    """
    voice_doubt_s: float = 1.0
    """With only this much speech to go by, distances are halved, as its sounds say more than its speaker does."""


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
class KernelRegression:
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
            raise ValueError("the kernel regression is malformed")

    @cached_property
    def _points(self) -> np.ndarray:
        return self.inducing_points.astype(np.float32)

    def predict(self, heard: Articulation, times_s: np.ndarray) -> MouthTargets:
        """The mouth at some times in the articulation's sound."""
        basis = _basis(_features(heard, times_s), at_times(heard.measures, times_s), self._points, self.bandwidth)
        return MouthTargets.from_vectors(basis @ self.weights)


def _initial_weights(points: int, measures: np.ndarray, real: np.ndarray, options: OwnVoiceOptions) -> np.ndarray:
    """The weights that give the prior's own measures, at this person's scale and about their mean."""
    weights = np.zeros((points + len(MEASURES) + 1, MOUTH_DIMENSIONS))
    spread = np.maximum(measures.std(axis=0), options.least_prior_spread)
    slopes = options.initial_slope * real[:, : len(MEASURES)].std(axis=0) / spread
    weights[points:-1, : len(MEASURES)] = np.diag(slopes) / _LINEAR_SCALE
    weights[-1] = (real - _LINEAR_SCALE * measures @ weights[points:-1]).mean(axis=0) / _CONSTANT_SCALE
    return weights


def _folds(frames: int, frame_s: float, options: OwnVoiceOptions) -> list[np.ndarray]:
    block = int(
        np.clip(frames // (2 * options.folds), *np.maximum(np.round(np.divide(options.fold_block_s, frame_s)), 1))
    )
    return [np.flatnonzero(np.arange(frames) // block % options.folds == fold) for fold in range(options.folds)]


def fit_regression(
    segments: Sequence[TrainingSegment], options: OwnVoiceOptions = OwnVoiceOptions()
) -> tuple[KernelRegression, MouthTargets]:
    """The regression, and what it predicts for each frame of the segments when that frame's fold is held out.

    The method is subset of regressors (Rasmussen and Williams, 2006, section 8.3.1).
    """
    features = np.concatenate([_features(one.articulation, one.times_s) for one in segments])
    measures = heard_at_frames(segments, lambda heard: heard.measures)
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
    return KernelRegression(points.astype(np.float16), bandwidth, weights), predictions


@dataclass(frozen=True)
class OwnVoice:
    voices: np.ndarray
    """(some, VOICE): means of `Prior.voice` in the footage."""
    regression: KernelRegression
    centre: np.ndarray
    gain: np.ndarray
    """(MOUTH_DIMENSIONS,) each. Predictions are scaled about `centre`, to undo regression to the mean."""
    opening_curve: np.ndarray
    """(2, QUANTILES): predicted lip openings, and the real ones of the same rank."""

    def __post_init__(self) -> None:
        arrays = self.voices, self.centre, self.gain, self.opening_curve
        shapes = [(len(self.voices), VOICE), (MOUTH_DIMENSIONS,), (MOUTH_DIMENSIONS,), (2, len(QUANTILES))]
        typed = all(array.dtype.kind == "f" for array in arrays)
        if not (typed and [array.shape for array in arrays] == shapes and 0 < len(self.voices) <= MAX_VOICES):
            raise ValueError("the model of the person's voice is malformed")

    def similarity(self, heard: Articulation, options: OwnVoiceOptions = OwnVoiceOptions()) -> np.ndarray:
        """For each row, from 0 for someone else's voice to 1 for this person's. Pauses go with the speech nearby."""
        weighted = np.column_stack([heard.voice, np.ones(len(heard))]) * heard.speech[:, None] ** 2
        box = 2 * round(options.voice_window_s * RATE) + 1
        sums = cv2.boxFilter(weighted, -1, (1, box), normalize=False, borderType=cv2.BORDER_CONSTANT)
        sums += weighted.mean(axis=0)
        distances = ((sums[:, None, :-1] / (sums[:, None, -1:] + 1e-6) - self.voices) ** 2).mean(axis=2)
        heard_s = sums[:, -1] / RATE
        return ramp(distances.min(axis=1) * heard_s / (heard_s + options.voice_doubt_s), *options.voice_distances)

    def predict(self, heard: Articulation, times_s: np.ndarray) -> MouthTargets:
        predicted = self.regression.predict(heard, times_s)
        vectors = self.centre + self.gain * (predicted.vectors - self.centre)
        vectors[:, LIP_OPENING] = np.interp(predicted.lip_opening, *self.opening_curve)
        return MouthTargets.from_vectors(vectors)


def fit_own_voice(segments: Sequence[TrainingSegment], options: OwnVoiceOptions = OwnVoiceOptions()) -> OwnVoice:
    regression, held_out = fit_regression(segments, options)
    real, frame_s = np.concatenate([one.targets.vectors for one in segments]).astype(float), frame_period_s(segments)
    speech = heard_at_frames(segments, lambda heard: heard.speech)
    voice = heard_at_frames(segments, lambda heard: heard.voice)[speech >= speech.max() / 2]
    samples = np.array_split(voice, int(np.clip(len(voice) * frame_s / options.voice_sample_s, 1, MAX_VOICES)))
    return OwnVoice(
        np.array([sample.mean(axis=0) for sample in samples]),
        regression,
        real.mean(axis=0),
        np.clip(real.std(axis=0) / (held_out.vectors.std(axis=0) + 1e-9), 1, options.most_gain),
        _opening_curve(held_out.lip_opening, real[:, LIP_OPENING], len(real) * frame_s, options),
    )


def _opening_curve(predicted: np.ndarray, real: np.ndarray, footage_s: float, options: OwnVoiceOptions) -> np.ndarray:
    curve = np.array([np.quantile(predicted, QUANTILES), np.quantile(real, QUANTILES)])
    straight = real.mean() + (curve[0] - predicted.mean()) * real.std() / (predicted.std() + 1e-9)
    curve[1] += (np.maximum(straight, curve[1, 0]) - curve[1]) / (1 + footage_s / options.quantile_prior_s)
    curve[:, -1] += 2 * (curve[:, -1] - curve[:, -2])  # the last segment goes on, for louder speech than was seen
    curve[1, 0] = min(curve[1, 0], options.most_shut_opening)
    return curve

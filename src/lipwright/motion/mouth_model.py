"""One person's mouth as a function of the articulation: their adaptation, with the range and speed of real speech."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lipwright.face.geometry import LIP_OPENING
from lipwright.motion.acoustic_model import Articulation
from lipwright.motion.activity import ActivityOptions, streaming_activity
from lipwright.motion.adaptation import (
    AdaptationOptions,
    SpeakerAdaptation,
    TrainingSegment,
    fit_adaptation,
    frame_period_s,
)
from lipwright.motion.series import at_times, correlation, ramp
from lipwright.motion.targets import MOUTH_DIMENSIONS, MouthTargets
from lipwright.speech.encoder import RATE

QUANTILES = np.array([0.01, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 0.95, 0.99])
MAX_LEAD_S = 0.05
_CONTEXT = 5
"""Encoder frames on each side of the times asked for, which closures and sharpening look at."""


@dataclass(frozen=True)
class DynamicsOptions:
    """Regression gives a blurred, timid trajectory. These restore its range and speed. Openings are in eye spans."""

    most_gain: float = 1.35
    """The most by which a target's spread is scaled up to the real one."""
    match_quantiles: bool = True
    """Whether the lip opening is given the real one's distribution, and not only its mean and spread."""
    quantile_prior_s: float = 10.0
    """With this much footage, its quantiles and a straight line have an equal say."""
    most_shut_opening: float = 0.005
    """The least opening is never more than this."""
    closure_depth: float = 1.0
    """How much of the way to shut the lips go where the DBN finds a closure."""
    closure_ramp: tuple[float, float] = (0.3, 0.8)
    """The probabilities of a closure at which it begins to count, and counts in full."""
    closure_lead_s: float = 0.02
    """How long before its sound the lips meet."""
    sharpening: float = 0.25
    sharpening_s: float = 0.04
    """The amount and the radius of an unsharp mask in time. Doubt about timing blurs quick movements most."""
    rest_quantile: float = 0.05
    rest_opening: float = 0.015
    """The rest position is the mean of the frames whose opening is below either of these."""
    rest_weight_in_speech: float = 0.05
    """Of such a frame in speech, against about 1 in silence. P, b and m press the lips together."""
    most_rest_opening: float = 0.008
    activity: ActivityOptions = ActivityOptions()


@dataclass(frozen=True)
class MouthModel:
    adaptation: SpeakerAdaptation
    lead_s: float
    """How much sooner than the prior's this person's lips move (see `sync.own_lead_s`)."""
    centre: np.ndarray
    gain: np.ndarray
    """(MOUTH_DIMENSIONS,) each. Predictions are scaled about `centre`, to undo regression to the mean."""
    opening_curve: np.ndarray
    """(2, QUANTILES): predicted lip openings, and the real ones of the same rank."""
    rest: np.ndarray
    """(MOUTH_DIMENSIONS,) of the shut, relaxed mouth."""

    def __post_init__(self) -> None:
        shaped = all(
            a.shape == (MOUTH_DIMENSIONS,) and a.dtype.kind == "f" for a in (self.centre, self.gain, self.rest)
        )
        if not (shaped and self.opening_curve.shape == (2, len(QUANTILES)) and abs(self.lead_s) <= MAX_LEAD_S):
            raise ValueError("the mouth model is malformed")

    def predict(
        self, heard: Articulation, times_s: np.ndarray, options: DynamicsOptions = DynamicsOptions()
    ) -> MouthTargets:
        """The mouth at some times in the articulation's sound."""
        steps = np.arange(np.floor(times_s.min() * RATE) - _CONTEXT, np.ceil(times_s.max() * RATE) + _CONTEXT)
        heard_s, shut = steps / RATE + self.lead_s, self.opening_curve[1, 0]
        activity = streaming_activity(heard, heard_s, options.activity)
        mouths = self.with_full_range(self.adaptation.predict(heard, heard_s), activity)
        closure = ramp(at_times(heard.closure, heard_s + options.closure_lead_s), *options.closure_ramp)
        mouths.lip_opening[:] = _with_closures(mouths.lip_opening, shut, options.closure_depth * closure)
        shifts_s = (-options.sharpening_s, 0, options.sharpening_s)
        before, now, after = (mouths.at(times_s + shift_s - steps[0] / RATE, RATE) for shift_s in shifts_s)
        detail = now.lip_opening - (before.lip_opening + after.lip_opening) / 2
        now.lip_opening[:] = np.maximum(now.lip_opening + options.sharpening * detail, shut)
        return now

    def with_full_range(self, predicted: MouthTargets, activity: np.ndarray) -> MouthTargets:
        """The adaptation's predictions with the real mouth's range, and at rest where there is no activity."""
        vectors = self.centre + self.gain * (predicted.vectors - self.centre)
        vectors[:, LIP_OPENING] = np.interp(predicted.lip_opening, *self.opening_curve)
        return MouthTargets.from_vectors(self.rest + activity[:, None] * (vectors - self.rest))


def _with_closures(opening: np.ndarray, shut: float, closure: np.ndarray) -> np.ndarray:
    """A regression's mean never quite shuts the lips, so the dip at each closure is deepened."""
    # The lips must be shut for two steps, or the closure could fall between two pictures.
    padded = np.pad(opening, (3, 2), "edge")
    least = sliding_window_view(np.maximum(padded[:-1], padded[1:]), 5).min(axis=1)
    return np.maximum(opening - closure * (least - shut), shut)


def fit_mouth_model(
    segments: Sequence[TrainingSegment],
    lead_s: float,
    adaptation_options: AdaptationOptions = AdaptationOptions(),
    options: DynamicsOptions = DynamicsOptions(),
) -> tuple[MouthModel, float]:
    """The model, and the correlation of its lip opening with the real one on footage held out in turn."""
    adaptation, held_out = fit_adaptation(segments, adaptation_options)
    real = np.concatenate([one.targets.vectors for one in segments]).astype(float)
    speech = np.concatenate([at_times(one.articulation.speech, one.times_s) for one in segments])
    spreads = np.array([column.std() for column in held_out.vectors.T])
    model = MouthModel(
        adaptation,
        lead_s,
        real.mean(axis=0),
        np.clip(real.std(axis=0) / (spreads + 1e-9), 1, options.most_gain),
        _opening_curve(held_out.lip_opening, real[:, LIP_OPENING], len(real) * frame_period_s(segments), options),
        _rest(real, speech, options),
    )
    activity = np.concatenate([streaming_activity(one.articulation, one.times_s, options.activity) for one in segments])
    return model, correlation(model.with_full_range(held_out, activity).lip_opening, real[:, LIP_OPENING])


def _opening_curve(predicted: np.ndarray, real: np.ndarray, footage_s: float, options: DynamicsOptions) -> np.ndarray:
    curve = np.array([np.quantile(predicted, QUANTILES), np.quantile(real, QUANTILES)])
    straight = real.mean() + (curve[0] - predicted.mean()) * real.std() / (predicted.std() + 1e-9)
    straight_share = options.quantile_prior_s / (options.quantile_prior_s + footage_s * options.match_quantiles)
    curve[1] += (np.maximum(straight, curve[1, 0]) - curve[1]) * straight_share
    curve[:, -1] += 2 * (curve[:, -1] - curve[:, -2])  # the last segment goes on, for louder speech than was seen
    curve[1, 0] = min(curve[1, 0], options.most_shut_opening)
    return curve


def _rest(real: np.ndarray, speech: np.ndarray, options: DynamicsOptions) -> np.ndarray:
    opening = real[:, LIP_OPENING]
    together = opening <= max(np.quantile(opening, options.rest_quantile), options.rest_opening)
    rest = np.average(real, axis=0, weights=together * (1 + options.rest_weight_in_speech - speech))
    rest[LIP_OPENING] = min(rest[LIP_OPENING], options.most_rest_opening)
    return rest

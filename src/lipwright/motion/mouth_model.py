"""One person's mouth as a function of the articulation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lipwright.face.geometry import LIP_OPENING
from lipwright.motion.acoustic_model import Articulation
from lipwright.motion.activity import ActivityOptions, streaming_activity
from lipwright.motion.adaptation import AdaptationOptions, SpeakerAdaptation, fit_adaptation
from lipwright.motion.dynamics import DynamicsOptions, sharpened, with_closures
from lipwright.motion.own_voice import OwnVoice, OwnVoiceOptions, fit_own_voice
from lipwright.motion.segment import TrainingSegment, heard_at_frames
from lipwright.motion.series import at_times
from lipwright.motion.targets import MOUTH_DIMENSIONS, ArticulatedTargets, MouthTargets
from lipwright.speech.encoder import RATE

MAX_LEAD_S = 0.05
_CONTEXT = 8
"""Encoder frames on each side of the times asked for, which closures and sharpening look at."""


@dataclass(frozen=True)
class MouthOptions:
    adaptation: AdaptationOptions = AdaptationOptions()
    own_voice: OwnVoiceOptions = OwnVoiceOptions()
    dynamics: DynamicsOptions | None = DynamicsOptions()
    """None leaves the regression's trajectory as it is."""
    activity: ActivityOptions = ActivityOptions()
    rest_quantile: float = 0.05
    rest_opening: float = 0.015
    """The rest position is the mean of the frames whose opening is below either of these, the second in eye spans."""
    rest_weight_in_speech: float = 0.05
    """Of such a frame in speech, against about 1 in silence. P, b and m press the lips together."""
    most_rest_opening: float = 0.008


@dataclass(frozen=True)
class MouthModel:
    adaptation: SpeakerAdaptation
    own_voice: OwnVoice
    lead_s: float
    """How much sooner than the prior's this person's lips move (see `sync.own_lead_s`)."""
    rest: np.ndarray
    """(MOUTH_DIMENSIONS,) of the shut, relaxed mouth."""

    def __post_init__(self) -> None:
        if self.rest.shape != (MOUTH_DIMENSIONS,) or self.rest.dtype.kind != "f" or abs(self.lead_s) > MAX_LEAD_S:
            raise ValueError("the mouth model is malformed")

    def predict(self, heard: Articulation, rows: slice, options: MouthOptions = MouthOptions()) -> ArticulatedTargets:
        """The mouth at some of the articulation's rows."""
        times_s = np.arange(rows.start - _CONTEXT, rows.stop + _CONTEXT) / RATE + self.lead_s
        vectors, articulators = self.adaptation.predict(heard, times_s).vectors, at_times(heard.articulators, times_s)
        if (similarity := at_times(self.own_voice.similarity(heard, options.own_voice), times_s)).any():
            vectors += similarity[:, None] * (self.own_voice.predict(heard, times_s).vectors - vectors)
        if options.dynamics:
            vectors, speech = sharpened(vectors, options.dynamics), at_times(heard.speech, times_s)
            opening, unit = vectors[:, LIP_OPENING], self.adaptation.opening_unit
            vectors[:, LIP_OPENING] = with_closures(opening, unit, articulators, speech, options.dynamics)
        activity = streaming_activity(heard, times_s, options.activity)[:, None]
        mouths = MouthTargets.from_vectors(self.rest + activity * (vectors - self.rest))
        return ArticulatedTargets.of(mouths, activity * articulators)[_CONTEXT:-_CONTEXT]


def fit_mouth_model(
    segments: Sequence[TrainingSegment], lead_s: float, options: MouthOptions = MouthOptions()
) -> MouthModel:
    real = np.concatenate([one.targets.vectors for one in segments]).astype(float)
    together = real[:, LIP_OPENING] <= max(
        np.quantile(real[:, LIP_OPENING], options.rest_quantile), options.rest_opening
    )
    weights = 1 + options.rest_weight_in_speech - heard_at_frames(segments, lambda heard: heard.speech)
    rest = np.average(real, axis=0, weights=together * weights)
    rest[LIP_OPENING] = min(rest[LIP_OPENING], options.most_rest_opening)
    return MouthModel(
        fit_adaptation(segments, options.adaptation), fit_own_voice(segments, options.own_voice), lead_s, rest
    )

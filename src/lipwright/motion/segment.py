"""The stretches of footage that a person's mouth is learned from."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lipwright.motion.acoustic_model import Articulation
from lipwright.motion.series import at_times
from lipwright.motion.targets import MouthTargets


class TrainingSegment(NamedTuple):
    """A stretch of footage: its sound's articulation, and the mouths seen at some times in that sound."""

    articulation: Articulation
    times_s: np.ndarray
    targets: MouthTargets


def frame_period_s(segments: Sequence[TrainingSegment]) -> float:
    return float(np.median(np.concatenate([np.diff(segment.times_s) for segment in segments])))


def heard_at_frames(segments: Sequence[TrainingSegment], column: Callable[[Articulation], np.ndarray]) -> np.ndarray:
    """A column of the articulation, at each frame of the segments."""
    return np.concatenate([at_times(column(one.articulation), one.times_s) for one in segments])

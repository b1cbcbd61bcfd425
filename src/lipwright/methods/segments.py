"""Choosing the stretches of a training set from which the mouth's movement is learned."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lipwright.corpus.training_set import TrainingSet, TrainingTrack
from lipwright.motion.acoustic_model import Articulation
from lipwright.motion.segment import TrainingSegment
from lipwright.motion.series import at_times, correlation
from lipwright.speech.encoder import RATE


@dataclass(frozen=True)
class SegmentOptions:
    """A stretch is left out if its lips do not follow the sound, or open far more or less than the person's usually do.

    That leaves out laughs, shouts, grimaces, and stretches in which someone else talks.
    """

    stretch_s: float = 1.5
    least_speech: float = 1 / 3
    """The share of a stretch that must be speech for it to be judged against its sound."""
    least_correlation: float = 0.0
    size_ratios: tuple[float, float] = (0.4, 1.6)
    """The bounds on a stretch's opening, for that of the typical mouth, over the person's median."""
    most_frames: int = 60_000
    """Longer footage is thinned to this, which bounds memory."""
    context_s: float = 2.0
    """How much sound is kept on each side of a segment."""


class _Stretch(NamedTuple):
    track: TrainingTrack[Articulation]
    frames: np.ndarray
    seen: np.ndarray
    typical: np.ndarray
    """The lip opening, and the one that the prior expects."""
    speech: float


def _stretches(training: TrainingSet[Articulation], options: SegmentOptions) -> Iterator[_Stretch]:
    for track in training.tracks:
        heard, times_s = track.clip.heard, track.sound_times_s
        frames = np.flatnonzero(track.usable & ~track.repeated & (times_s >= 0) & (times_s <= len(heard) / RATE))
        typical, speech = at_times(heard.lip_opening, times_s), at_times(heard.speech, times_s)
        for part in np.array_split(frames, max(round(len(frames) * track.track.frame_s / options.stretch_s), 1)):
            if len(part):
                yield _Stretch(track, part, track.targets.lip_opening[part], typical[part], speech[part].mean())


def sync_score(training: TrainingSet[Articulation], options: SegmentOptions = SegmentOptions()) -> float:
    """The correlation of the lip opening with the prior's, which has never seen this footage. Nothing is left out."""
    stretches = list(_stretches(training, options))
    return correlation(np.concatenate([s.seen for s in stretches]), np.concatenate([s.typical for s in stretches]))


def training_segments(
    training: TrainingSet[Articulation], options: SegmentOptions = SegmentOptions()
) -> list[TrainingSegment]:
    if not (stretches := list(_stretches(training, options))):
        return []
    spoken = np.array([one.speech > options.least_speech for one in stretches])
    following = spoken & [correlation(one.seen, one.typical) > options.least_correlation for one in stretches]
    seen, typical = np.sqrt([[np.mean(one.seen**2), np.mean(one.typical**2) + 1e-6] for one in stretches]).T
    ordinary = np.ones(len(stretches), bool)  # if no lips follow the sound, there is nothing to judge by
    if following.any():
        ratios, (least, most) = seen / typical / (np.median((seen / typical)[following]) + 1e-9), options.size_ratios
        ordinary = np.where(
            spoken, following & (least <= ratios) & (ratios <= most), seen <= most * np.median(seen[following])
        )
    kept = defaultdict(list)
    for index in np.flatnonzero(ordinary if ordinary.any() else following):
        kept[stretches[index].track].append(stretches[index].frames)
    stride = sum(len(part) for parts in kept.values() for part in parts) // options.most_frames + 1
    return [_segment(track, np.concatenate(parts)[::stride], options.context_s) for track, parts in kept.items()]


def _segment(track: TrainingTrack[Articulation], frames: np.ndarray, context_s: float) -> TrainingSegment:
    """With only the sound around it, so that a video of many shots is not gone over whole for each."""
    times_s = track.sound_times_s[frames]
    first, last = max(int((times_s[0] - context_s) * RATE), 0), int((times_s[-1] + context_s) * RATE)
    return TrainingSegment(track.clip.heard[first:last], times_s - first / RATE, track.targets[frames])

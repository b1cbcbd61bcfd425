"""The stretches of a training set from which the mouth's movement is learned."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from lipwright.corpus.training_set import TrainingSet, TrainingTrack
from lipwright.motion.acoustic_model import Articulation
from lipwright.motion.adaptation import TrainingSegment
from lipwright.motion.series import at_times
from lipwright.speech.encoder import RATE


@dataclass(frozen=True)
class SegmentOptions:
    """A stretch in which the lips are still during speech is left out, as someone else is talking."""

    stretch_s: float = 2.0
    least_speech: float = 1 / 3
    """The share of a stretch that must be speech for it to be judged."""
    lively_quantile: float = 0.9
    still_share: float = 0.25
    """Lips are still if their spread is under this share of that quantile of all the stretches' spreads."""
    most_frames: int = 60_000
    """Longer footage is thinned to this, which bounds memory."""
    context_s: float = 2.0
    """How much sound is kept on each side of a segment."""


def training_segments(
    training: TrainingSet[Articulation], options: SegmentOptions = SegmentOptions()
) -> list[TrainingSegment]:
    stretches = []
    for track in training.tracks:
        heard, times_s = track.clip.heard, track.sound_times_s
        frames = np.flatnonzero(track.usable & (times_s >= 0) & (times_s <= len(heard) / RATE))
        speaking = at_times(heard.speech, times_s) > 0.5
        for part in np.array_split(frames, max(round(track.usable_s / options.stretch_s), 1)):
            opening = track.targets.lip_opening[part[speaking[part]]]
            judged = len(opening) > options.least_speech * len(part)
            stretches.append((track, part, float(opening.std()) if judged else np.nan))
    spreads = [spread for *_, spread in stretches if not np.isnan(spread)]
    still = options.still_share * np.quantile(spreads, options.lively_quantile) if spreads else 0
    kept = defaultdict(list)
    for track, part, spread in stretches:
        if len(part) and not spread < still:
            kept[track].append(part)
    stride = sum(len(part) for parts in kept.values() for part in parts) // options.most_frames + 1
    return [_segment(track, np.concatenate(parts)[::stride], options.context_s) for track, parts in kept.items()]


def _segment(track: TrainingTrack[Articulation], frames: np.ndarray, context_s: float) -> TrainingSegment:
    """With only the sound around it, so that a video of many shots is not gone over whole for each."""
    times_s = track.sound_times_s[frames]
    first, last = max(int((times_s[0] - context_s) * RATE), 0), int((times_s[-1] + context_s) * RATE)
    return TrainingSegment(track.clip.heard[first:last], times_s - first / RATE, track.targets[frames])

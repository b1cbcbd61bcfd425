"""Finding footage that only repeats earlier footage, as a looped clip does."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from lipwright.face.geometry import measure
from lipwright.face.track import Track


@dataclass(frozen=True)
class RepeatOptions:
    block_s: float = 1.0
    remembered_frames: int = 9000
    """Each block is compared with this much of the footage's start, so that the time taken is linear."""
    least_spread: float = 0.015
    """In eye spans. A stiller mouth looks the same at any time."""
    most_difference: float = 0.15
    """A repeat differs by less than this share of its own movement. Saying the same words again differs by more."""


def repeated_frames(tracks: Sequence[Track], options: RepeatOptions = RepeatOptions()) -> list[np.ndarray]:
    """For each track, which frames show the very movement of the mouth that came earlier."""
    rows, length = (
        np.concatenate([measure(track.posed.shapes) for track in tracks]),
        tracks[0].frames_in(options.block_s),
    )
    repeated = np.zeros(len(rows), bool)
    for first in range(length, len(rows) - length + 1, length):
        block, earlier = rows[first : first + length], rows[: min(first, options.remembered_frames)]
        if (variance := block.var(axis=0).sum()) < options.least_spread**2:
            repeated[first : first + length] = repeated[first - 1]
            continue
        nearest = int(
            cv2.matchTemplate(earlier - block.mean(axis=0), block - block.mean(axis=0), cv2.TM_SQDIFF).argmin()
        )
        difference = (earlier[nearest : nearest + length] - block).var(axis=0).sum()
        repeated[first : first + length] = difference < options.most_difference**2 * variance
    return np.split(repeated, np.cumsum([len(track) for track in tracks])[:-1])

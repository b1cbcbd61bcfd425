"""Audio-video sync: how far a recording's sound is out of step with its lips."""

import numpy as np

from lipwright.motion.series import around

OFFSETS_S = np.arange(-50, 51) / 100
"""The delays of sound after picture that are tried."""
HIGH_PASS_S = 0.4
"""The half-width of the running mean that is taken out, so that syllables are compared and not sentences."""
LEAST_SEEN_SPREAD, LEAST_EXPECTED_SPREAD = 0.004, 0.1
"""In eye spans, and in standard deviations. They keep a still mouth, or silence, from correlating by chance."""
POOLED_S = 30
"""What all the clips say together counts for as much as this much of one clip."""
OFFSET_PENALTY = 16
"""In seconds of perfect correlation, for an offset of a second, and by its square. Small offsets are the likelier."""
SLOWEST_RATE = 24
"""In frames a second. A slower recording is taken to slip by frames of this length."""


def _high_passed(values: np.ndarray, frames: int) -> np.ndarray:
    """Without the running mean along the first axis, over that many frames on each side."""
    sums = np.cumsum(np.concatenate([0 * values[:1], values]), axis=0, dtype=float)
    index = np.arange(len(values))
    low, high = np.maximum(index - frames, 0), np.minimum(index + frames + 1, len(values))
    return values - ((sums[high] - sums[low]).T / (high - low)).T


def cross_correlation(expected: np.ndarray, times_s: np.ndarray, opening: np.ndarray) -> np.ndarray:
    """For each of OFFSETS_S, the correlation of a seen lip opening with the `expected` one that much later."""
    frames = max(round(HIGH_PASS_S / np.median(np.diff(times_s))), 1)
    heard, seen = _high_passed(around(expected, times_s, OFFSETS_S), frames), _high_passed(opening, frames)
    seen_power = seen @ seen + LEAST_SEEN_SPREAD**2 * len(seen)
    return seen @ heard / np.sqrt(seen_power * ((heard**2).sum(axis=0) + LEAST_EXPECTED_SPREAD**2 * len(seen)))


def offsets_s(evidence: np.ndarray, seen_s: np.ndarray) -> list[float]:
    """Each clip's delay of sound after picture, given its cross-correlation times the seconds that its face is seen."""
    pooled = min(sum(seen_s), POOLED_S) * np.sum(evidence, axis=0) / sum(seen_s)
    return [float(OFFSETS_S[np.argmax(own + pooled - OFFSET_PENALTY * OFFSETS_S**2)]) for own in evidence]


def own_lead_s(offset_s: float, rate: float) -> float:
    """The part of an offset that is the person's own timing, to be kept.

    Recordings slip by whole frames, and one person's lips lead the sound by part of a frame more than another's.
    Where a recording's fault is kept instead, it is too small to see.
    """
    frame_s = 1 / max(rate, SLOWEST_RATE)
    return offset_s - frame_s * round(offset_s / frame_s)

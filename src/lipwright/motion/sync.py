"""Audio-video sync: how far a recording's sound is out of step with its lips."""

import cv2
import numpy as np

from lipwright.motion.series import at_times

STEPS_PER_S, MAX_OFFSET_S = 100, 2
OFFSETS_S = np.arange(-MAX_OFFSET_S * STEPS_PER_S, MAX_OFFSET_S * STEPS_PER_S + 1) / STEPS_PER_S
"""The delays of sound after picture that are tried."""
HIGH_PASS_S = 0.4
"""The half-width of the running mean that is taken out, so that syllables are compared and not sentences."""
LEAST_SEEN_SPREAD, LEAST_EXPECTED_SPREAD = 0.004, 0.1
"""In eye spans, and in standard deviations. They keep a still mouth, or silence, from correlating by chance."""
POOLED_S = 30
"""What all the clips say together counts for as much as this much of one clip."""
USUAL_OFFSET_S, OFFSET_PENALTY_S = 0.27, 1.2
"""An offset well past the usual must earn this many more seconds of perfect correlation."""
PENALTIES_S = OFFSET_PENALTY_S * (1 - np.exp(-((OFFSETS_S / USUAL_OFFSET_S) ** 2)))
SLOWEST_RATE = 24
"""In frames a second. A slower recording is taken to slip by frames of this length."""


def _high_passed(values: np.ndarray) -> np.ndarray:
    return values - cv2.blur(values[:, None], (1, 2 * round(HIGH_PASS_S * STEPS_PER_S) + 1))[:, 0]


def cross_correlation(expected: np.ndarray, times_s: np.ndarray, opening: np.ndarray) -> np.ndarray:
    """For each of OFFSETS_S, the correlation of a seen lip opening with the `expected` one that much later.

    Lips that are seen while there is no sound to compare them with count against an offset.
    """
    steps, margin = round(np.ptp(times_s) * STEPS_PER_S) + 1, len(OFFSETS_S) // 2
    grid_s = times_s[0] + np.arange(-margin, steps + margin) / STEPS_PER_S
    seen = _high_passed(np.interp(grid_s[margin:-margin], times_s, opening))
    heard = _high_passed(at_times(expected, grid_s).astype(float))
    energy = np.append(0, np.cumsum(heard**2))
    heard_power = np.maximum(energy[steps:] - energy[:-steps], energy[margin + steps] - energy[margin])
    powers = (seen @ seen + LEAST_SEEN_SPREAD**2 * steps) * (heard_power + LEAST_EXPECTED_SPREAD**2 * steps)
    return np.correlate(heard, seen, "valid") / np.sqrt(powers)


def offsets_s(evidence: np.ndarray, seen_s: np.ndarray) -> list[float]:
    """Each clip's delay of sound after picture, given its cross-correlation times the seconds that its face is seen."""
    pooled = min(sum(seen_s), POOLED_S) * np.sum(evidence, axis=0) / sum(seen_s)
    return [float(OFFSETS_S[np.argmax(own + pooled - PENALTIES_S)]) for own in evidence]


def own_lead_s(offset_s: float, rate: float) -> float:
    """The part of an offset that is the person's own timing, to be kept.

    Recordings slip by whole frames, and one person's lips lead the sound by part of a frame more than another's.
    Where a recording's fault is kept instead, it is too small to see. Near half a frame it could lie either way, so
    what is kept falls to nothing there.
    """
    frame_s = 1 / max(rate, SLOWEST_RATE)
    rest_s = offset_s - frame_s * round(offset_s / frame_s)
    return float(np.sign(rest_s)) * min(abs(rest_s), frame_s / 2 - abs(rest_s))

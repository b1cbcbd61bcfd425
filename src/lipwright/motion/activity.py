"""When the mouth is in use, and when it rests."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lipwright.motion.acoustic_model import Articulation
from lipwright.motion.series import around, at_times, ramp
from lipwright.speech.encoder import RATE


@dataclass(frozen=True)
class ActivityOptions:
    shortest_speech_s: float = 0.1
    """Anything briefer is a flicker in music or noise."""
    speech_ramp: tuple[float, float] = (0.25, 0.75)
    """The probabilities of speech at which it begins to count, and counts in full."""
    settling_s: tuple[float, float] = (0.35, 0.7)
    preparing_s: tuple[float, float] = (0.6, 0.9)
    """How long after speech, and before it, the mouth is in full use and in any use."""
    breath_horizon_s: float = 0.5
    """This near the end of what has been heard, a breath stands in for the speech that may follow."""
    breath_ramp: tuple[float, float] = (0.3, 0.3 + 1 / 3)
    """The prior's lip opening, in standard deviations, at which a breath begins to count, and counts in full."""


def speech_activity(speech: np.ndarray, times_s: np.ndarray, options: ActivityOptions) -> np.ndarray:
    """1 in speech and around it, and 0 in silence, given the probability of speech at the encoder's rate."""
    knots_s = [-options.settling_s[1], -options.settling_s[0], *options.preparing_s]
    half = round(options.shortest_speech_s * RATE) // 2
    offsets_s = np.arange(round(knots_s[0] * RATE) - half, round(knots_s[-1] * RATE) + half + 1) / RATE
    nearby = around(np.append(0, speech), times_s + 1 / RATE, offsets_s)  # with silence before the sound starts
    lasting = sliding_window_view(nearby, 2 * half + 1, axis=1).min(axis=2)
    weights = np.interp(offsets_s[half : len(offsets_s) - half], knots_s, [0, 1, 1, 0])
    return (ramp(lasting, *options.speech_ramp) * weights).max(axis=1)


def streaming_activity(window: Articulation, times_s: np.ndarray, options: ActivityOptions) -> np.ndarray:
    """`speech_activity` in a window whose future is unknown. The lips part for a breath before the speech is heard."""
    breath = ramp(at_times(window.lip_opening, times_s), *options.breath_ramp)
    breath *= times_s + options.breath_horizon_s > len(window) / RATE
    return np.maximum(speech_activity(window.speech, times_s, options), breath)

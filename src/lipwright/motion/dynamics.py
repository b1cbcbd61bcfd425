"""Giving a predicted trajectory the speed of real lips, and closures that happen fully or not at all."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lipwright.motion.articulators import BILABIAL, LABIODENTAL, ROUNDED
from lipwright.motion.series import ramp
from lipwright.speech.encoder import RATE


@dataclass(frozen=True)
class DynamicsOptions:
    """Openings are in eye spans. The weights are a logistic regression's, on people the prior had not seen."""

    sharpening: float = 0.15
    sharpening_s: float = 0.04
    """The amount and the width of an unsharp mask in time. Doubt about timing blurs quick movements most."""
    parted: float = 0.02
    """The least opening in speech, away from closures. It is also that of a lip on the teeth."""
    closure_bias: float = 0.5
    opening_weight: float = -2.5
    bilabial_weight: float = 3.2
    labiodental_weight: float = 0.4
    rounded_weight: float = 1.5
    """The log-odds that the lips meet: at no opening, for each unit of opening, and for the DBN's posteriors."""
    closure_ramp: tuple[float, float] = (-0.4, 0.4)
    """The log-odds at which the lips begin to be drawn together, and meet."""
    closure_reach_s: float = 0.06
    closure_tolerance: float = 0.003
    """A closure shuts the lips where they are within this of their least opening in that time on each side."""
    labiodental_ramp: tuple[float, float] = (0.3, 0.6)
    """The posteriors at which the lower lip begins to be drawn to the teeth, and touches."""


def _windows(values: np.ndarray, before: int, after: int) -> np.ndarray:
    return sliding_window_view(np.pad(values, (before, after), "edge"), before + after + 1)


def sharpened(values: np.ndarray, options: DynamicsOptions) -> np.ndarray:
    """Of rows at the encoder's rate."""
    blurred = cv2.GaussianBlur(values, (1, 0), 0, sigmaY=options.sharpening_s * RATE, borderType=cv2.BORDER_REPLICATE)
    return values + options.sharpening * (values - blurred)


def with_closures(
    opening: np.ndarray, unit: float, articulators: np.ndarray, speech: np.ndarray, options: DynamicsOptions
) -> np.ndarray:
    """A regression's mean only dips. The DBN's posteriors decide which dips shut the lips, and the rest stay parted.

    Rows are at the encoder's rate. `unit` is the person's opening for 1 of the typical mouth's.
    """
    log_odds = options.closure_bias + options.opening_weight * opening / unit
    log_odds += options.bilabial_weight * _windows(articulators[:, BILABIAL], 1, 1).max(axis=1)
    log_odds += articulators[:, [LABIODENTAL, ROUNDED]] @ (options.labiodental_weight, options.rounded_weight)
    closure = _windows(ramp(log_odds, *options.closure_ramp), 1, 1).max(axis=1)
    # The lips must be shut for two rows, or the closure could fall between two pictures.
    reach = round(options.closure_reach_s * RATE)
    least = _windows(_windows(opening, 0, 1).max(axis=1), reach, reach - 1).min(axis=1)
    closure *= opening <= np.maximum(least + options.closure_tolerance, options.parted / 2)
    on_teeth = ramp(articulators[:, LABIODENTAL], *options.labiodental_ramp)
    opening = np.maximum(opening - on_teeth * np.maximum(opening - options.parted, 0), options.parted * speech)
    return opening * (1 - closure)

"""The articulators as weights of ARKit's blend shapes."""

import numpy as np

from lipwright.motion.acoustic_model import Articulation
from lipwright.motion.series import ramp
from lipwright.mouth_cues.alphabets import UNITS

CURVES = (
    "jawOpen",
    "mouthClose",
    "mouthFunnel",
    "mouthPucker",
    "mouthRollLower",
    "mouthPressLeft",
    "mouthPressRight",
    "mouthStretchLeft",
    "mouthStretchRight",
    "mouthUpperUpLeft",
    "mouthUpperUpRight",
    "mouthLowerDownLeft",
    "mouthLowerDownRight",
    "tongueOut",
)

GAINS = {
    "jawOpen": 0.6,
    "mouthFunnel": 0.8,
    "mouthPucker": 0.9,
    "mouthRollLower": 0.6,
    "mouthPress": 0.5,
    "mouthStretch": 0.4,
    "mouthUpperUp": 0.3,
    "mouthLowerDown": 0.5,
    "tongueOut": 0.2,
}
"""The most that speech asks of each shape. A rig's 1 is a yawn or a grimace."""
JAW, ROUNDING, FLARE, SPREADING, UPPER_LIP, LOWER_LIP = (
    (-0.5, 3),
    (-0.3, -2.2),
    (0.4, 1.8),
    (0, 2),
    (0, -1.7),
    (0.5, 3.5),
)
"""For each movement, the value of its measure at which it starts and at which it is full, in standard deviations."""
LABIODENTAL_CLOSURE, BILABIAL_ROLL = 0.7, 0.25
"""How far f and v shut the lips, against p, b and m; and how far those roll the lower lip, against f and v."""


def weights(heard: Articulation) -> np.ndarray:
    """(frames, CURVES) from 0 to 1, all 0 at rest."""
    lips = dict(zip(UNITS.lip_values, heard.lips.T, strict=True))
    opening, width, jaw_drop, upper_lip_drop, _ = heard.measures.T
    moving = 1 - lips["rest"]
    apart = moving - lips["closed"]
    parted = apart - lips["labiodental"]
    rounding, flare = parted * ramp(width, *ROUNDING), ramp(opening, *FLARE)
    activations = {
        "jawOpen": moving * ramp((opening + jaw_drop) / 2, *JAW),
        "mouthFunnel": rounding * flare,
        "mouthPucker": rounding * (1 - flare),
        "mouthRollLower": lips["labiodental"] + BILABIAL_ROLL * lips["closed"],
        "mouthPress": lips["closed"],
        "mouthStretch": apart * ramp(width, *SPREADING),
        "mouthUpperUp": apart * ramp(upper_lip_drop, *UPPER_LIP),
        "mouthLowerDown": parted * ramp(opening, *LOWER_LIP),
        "tongueOut": heard.units[:, np.equal(UNITS.tongue, "dental-critical")].sum(axis=1),
    }
    curves = {name: GAINS[name] * activation for name, activation in activations.items()}
    # ARKit's mouthClose undoes the gap that jawOpen makes; any more would push the lips through each other.
    curves["mouthClose"] = curves["jawOpen"] * (lips["closed"] + LABIODENTAL_CLOSURE * lips["labiodental"])
    columns = [curves[name.removesuffix("Left").removesuffix("Right")] for name in CURVES]
    return np.clip(np.column_stack(columns), 0, 1)


def eased(frames: np.ndarray) -> np.ndarray:
    """Probabilities can flip within a frame, which flesh cannot."""
    padded = np.pad(frames, ((1, 1), (0, 0)), "edge")
    return (padded[:-2] + 2 * frames + padded[2:]) / 4

"""The positions of the lips and tongue that a viewer can tell apart."""

import cv2
import numpy as np

from lipwright.speech.encoder import RATE
from lipwright.speech.units import UnitInventory

# Each with the values of the phone table that give it.
_BY_LIPS = {
    "bilabial": ["closed"],
    "labiodental": ["labiodental"],
    "rounded": ["round-narrow"],
    "protruded": ["protruded", "round-mid"],
}
_BY_TONGUE = {
    "tongue_tip": ["dental-critical", "alveolar-lateral"],
    "sibilant": ["alveolar-critical", "alveolar-groove", "postalveolar-critical"],
}
ARTICULATORS = (*_BY_LIPS, *_BY_TONGUE)
BILABIAL, LABIODENTAL, ROUNDED, PROTRUDED = range(len(_BY_LIPS))
_OPENINGS = {
    "rest": 0, "closed": 0, "labiodental": 0.3, "round-narrow": 0.6, "released": 1.2, "narrow": 1.4,
    "protruded": 1.5, "round-mid": 1.7, "mid": 2, "spread": 2.3, "wide": 3.2,
}  # fmt: skip
"""Of each lip value, from phonetics, in the typical mouth's units. A value that is not here counts as "mid"."""
COARTICULATION_S = 0.03
"""The width of the Gaussian that takes the lips from one of those to the next."""


def articulator_posteriors(inventory: UnitInventory, units: np.ndarray, lips: np.ndarray) -> np.ndarray:
    """(frames, ARTICULATORS), given the posteriors of the inventory's units and of its lip values."""
    columns = [lips @ np.isin(inventory.lip_values, values) for values in _BY_LIPS.values()]
    columns += [units @ np.isin(inventory.tongue, values) for values in _BY_TONGUE.values()]
    return np.column_stack(columns)


def phonetic_opening(inventory: UnitInventory, lips: np.ndarray) -> np.ndarray:
    """(frames,) the lip opening that the posteriors of the lip values call for."""
    openings = lips @ np.array([[_OPENINGS.get(value, _OPENINGS["mid"])] for value in inventory.lip_values], np.float32)
    return cv2.GaussianBlur(openings, (1, 0), 0, sigmaY=COARTICULATION_S * RATE, borderType=cv2.BORDER_REPLICATE)[:, 0]

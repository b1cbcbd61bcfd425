"""The sets of mouth pictures that cues are written in, and the evidence for each picture."""

from typing import NamedTuple

import numpy as np

from lipwright.motion.acoustic_model import Articulation
from lipwright.motion.prior_file import load_prior
from lipwright.runtime.errors import LipwrightError
from lipwright.speech.units import SILENT_UNIT

UNITS = load_prior().bigram.inventory
LIPS_OF = UNITS.lip_value_of

# A number picks one position of a phone; the others go where the bare phone is listed.
_SHAPES = {
    "A": "P B M",
    "B": "T D N K G NG S Z SH ZH CH JH TH DH Y IY IH EY2 AY2 OY2 P2",
    "C": "EH AE AH EY HH",
    "D": "AA AW AY",
    "E": "AO ER R UH OW OY AW2",
    "F": "UW W OW2",
    "G": "F V",
    "H": "L",
    "X": "SIL",
}
_VISEMES = {
    "sil": "SIL",
    "PP": "P B M",
    "FF": "F V",
    "TH": "TH DH",
    "DD": "T D",
    "kk": "K G NG",
    "CH": "CH JH SH ZH",
    "SS": "S Z",
    "nn": "N L",
    "RR": "R ER",
    "aa": "AA AE AH AW AY",
    "E": "EH EY HH",
    "ih": "IH IY Y EY2 AY2 OY2",
    "oh": "AO OW OY",
    "ou": "UW UH W OW2 AW2",
}
_STAND_INS = {"G": "B", "H": "C", "X": "A"}
_SAME_LIPS = (LIPS_OF[:, None] == LIPS_OF).astype(np.float32)

SALIENCE = {"P": 4.0, "B": 4.0, "M": 4.0, "F": 2.0, "V": 2.0}
"""Viewers notice when the lips fail to touch, so these brief sounds count for more than their length."""
WIDE_OPEN = 2.0
"""The lip opening, in standard deviations, below which an open vowel is drawn as C rather than D."""


class Alphabet(NamedTuple):
    symbols: tuple[str, ...]
    of_unit: np.ndarray
    """(units, symbols): how much each unit speaks for each symbol."""
    hold: int
    """The fewest frames for which a symbol is shown."""

    @property
    def rest(self) -> str:
        return self.symbols[self.of_unit[SILENT_UNIT].argmax()]

    def evidence(self, heard: Articulation) -> np.ndarray:
        """(frames, symbols). The lips decide, as they lead the sound; the tongue picks among their units."""
        units = heard.units + 1e-6
        evidence = (heard.lips[:, LIPS_OF] * units / (units @ _SAME_LIPS)) @ self.of_unit
        if "D" in self.symbols:
            ajar, wide = map(self.symbols.index, "CD")
            undershot = evidence[:, wide] * np.clip(0.5 + WIDE_OPEN - heard.lip_opening, 0, 1)
            evidence[:, wide] -= undershot
            evidence[:, ajar] += undershot
        return evidence


def _alphabet(table: dict[str, str], stand_ins: dict[str, str], hold: int) -> Alphabet:
    symbols = tuple(symbol for symbol in table if symbol not in stand_ins)
    symbol_of = {name: stand_ins.get(symbol, symbol) for symbol, names in table.items() for name in names.split()}
    of_unit = np.zeros((len(UNITS), len(symbols)), np.float32)
    for phone, units in UNITS.of_phone.items():
        for position, unit in enumerate(units, 1):
            symbol = symbol_of.get(f"{phone}{position}", symbol_of[phone])
            of_unit[unit, symbols.index(symbol)] = SALIENCE.get(phone, 1) if position == 1 else 1
    return Alphabet(symbols, of_unit, hold)


def shapes(extended: str) -> Alphabet:
    """Rhubarb's shapes A to F, and those of G, H and X that are named."""
    if not set(extended.upper()) <= set(_STAND_INS):
        raise LipwrightError(f"the extended shapes must be among G, H and X, not {extended!r}")
    return _alphabet(_SHAPES, {shape: by for shape, by in _STAND_INS.items() if shape not in extended.upper()}, hold=4)


VISEMES = _alphabet(_VISEMES, {}, hold=3)
"""The 15 of Oculus Lipsync, in its order. Engines blend between them, so they can be briefer than drawings."""

"""Speech with its labels, at steps of 10 ms."""

from typing import NamedTuple

import numpy as np

from lipwright.motion.prior import MOUTH
from lipwright.speech.phones import SILENCE, read_phone_table
from lipwright.speech.units import SILENT_UNIT, UnitInventory

RATE, STEP = 16000, 160
STEP_S = STEP / RATE
UNITS = UnitInventory.from_table(read_phone_table())
UNLABELLED = -1
FIRST_POSITION = 0.6
"""The share of a two-position phone's time that goes to its first."""
LIP_LEAD_S, LEAD_FROM_SILENCE_S, ROUNDING_LEAD_S = 0.02, 0.16, 0.08
"""How far the lips are ahead of the sound: always, out of silence, and into rounding if they are free."""


class Spoken(NamedTuple):
    """Sound with phone times. A phone that is not in the table, such as "?", leaves its time unlabelled."""

    samples: np.ndarray
    phones: np.ndarray
    starts_s: np.ndarray


class Recording(NamedTuple):
    samples: np.ndarray
    units: np.ndarray
    mouth: np.ndarray
    """(steps, MOUTH) as the prior gives it, or NaN where no mouth was seen."""

    @classmethod
    def of(cls, spoken: Spoken) -> "Recording":
        units = np.full(len(spoken.samples) // STEP, SILENT_UNIT)
        bounds = np.append(np.round(spoken.starts_s / STEP_S), len(units)).astype(int)
        for phone, start, end in zip(spoken.phones, bounds[:-1], bounds[1:], strict=True):
            positions = UNITS.of_phone.get(phone, [UNLABELLED])
            units[start:end] = positions[-1]
            units[start : start + round(FIRST_POSITION * (end - start))] = positions[0]
        return cls(spoken.samples[: STEP * len(units)], units, np.full((len(units), len(MOUTH)), np.nan, np.float32))

    @classmethod
    def silence(cls, seconds: float) -> "Recording":
        return cls.of(Spoken(np.zeros(int(seconds * RATE), np.float32), np.array([SILENCE]), np.zeros(1)))

    @classmethod
    def joined(cls, parts: list["Recording"]) -> "Recording":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def part(self, first: int, steps: int) -> "Recording":
        rows = slice(first, first + steps)
        return Recording(self.samples[STEP * first : STEP * (first + steps)], self.units[rows], self.mouth[rows])

    def lips(self) -> np.ndarray:
        """The lips' value at every step."""
        step, value = np.arange(len(self.units)), UNITS.lip_values.index
        lips = np.where(self.units == UNLABELLED, UNLABELLED, UNITS.lip_value_of[self.units])
        wait = np.minimum.accumulate(np.where(self.units != SILENT_UNIT, step, 10**6)[::-1])[::-1] - step
        lead = np.where(wait <= round(LEAD_FROM_SILENCE_S / STEP_S), np.maximum(wait, round(LIP_LEAD_S / STEP_S)), 0)
        ahead, later = (lips.take(step + steps, mode="clip") for steps in (lead, round(ROUNDING_LEAD_S / STEP_S)))
        return np.where(
            np.isin(ahead, [value("narrow"), value("mid")]) & (later == value("round-narrow")), later, ahead
        )

"""Mouth movement from phone times, by dominance functions (Cohen and Massaro, 1993).

Each position of a phone pulls each measure towards a target, with a strength that fades with distance in time.
Targets and strengths start from phonetics. Real footage, where it is given, adjusts them.
"""

import numpy as np
import torch
from voices import RATE, Spoken

from lipwright.speech.phones import read_phone_table
from lipwright.speech.units import SILENT_UNIT, UnitInventory

UNITS = UnitInventory.from_table(read_phone_table())
UNITS_OF, LIPS, LIPS_OF = UNITS.of_phone, UNITS.lip_values, UNITS.lip_value_of
STEP_S = 0.01
PARTING, TRAILING, HESITATING = len(UNITS) + np.arange(3)
"""Silence just before speech, just after it, and briefly within it, when the lips are apart."""
# In the order of geometry.MEASURES, in standard deviations: opening (0 is shut), width, jaw, upper lip, fullness.
LIP_TARGETS = {
    "rest": ((0.0, 0.0, -1.0, 0.5, 0.0), (0.5, 0.3, 0.5, 0.5, 0.5)),
    "closed": ((-0.8, 0.1, -0.8, 1.2, -1.5), (6.0, 0.4, 1.5, 3.0, 3.0)),
    "released": ((1.2, 0.0, 0.0, 0.0, 0.0), (0.5, 0.2, 0.3, 0.3, 0.3)),
    "labiodental": ((0.1, 0.3, -0.8, -0.3, -1.0), (5.0, 0.6, 2.0, 1.0, 2.0)),
    "narrow": ((1.4, 0.4, -0.2, -0.5, 0.0), (0.7, 0.25, 1.2, 0.4, 0.3)),
    "mid": ((2.0, 0.1, 0.6, -0.4, 0.0), (0.5, 0.25, 0.5, 0.4, 0.3)),
    "spread": ((2.3, 1.0, 0.5, -0.8, -0.2), (1.0, 1.0, 1.0, 1.0, 1.0)),
    "wide": ((3.4, 0.6, 1.9, -0.9, -0.2), (1.2, 0.9, 1.2, 1.0, 1.0)),
    "round-mid": ((1.7, -1.3, 0.7, -0.2, 1.0), (1.2, 1.5, 1.0, 1.0, 1.3)),
    "round-narrow": ((0.5, -2.2, -0.1, 0.1, 1.5), (2.2, 2.5, 1.0, 1.5, 2.0)),
    "protruded": ((1.5, -1.1, -0.3, -1.0, 1.6), (1.5, 1.6, 1.8, 1.5, 1.8)),
}
REACH = 30


def unit_track(spoken: Spoken) -> np.ndarray:
    """The unit at every step. A two-position phone gives its first position six tenths of its time."""
    units = np.full(int(len(spoken.samples) / RATE / STEP_S) + 1, SILENT_UNIT)
    bounds = np.append(np.round(spoken.starts_s / STEP_S), len(units)).astype(int)
    for phone, start, end in zip(spoken.phones, bounds[:-1], bounds[1:], strict=True):
        units[start:end] = UNITS_OF[phone][-1]
        units[start : start + round(0.6 * (end - start))] = UNITS_OF[phone][0]
    return units


def steps_to_speech(units: np.ndarray) -> np.ndarray:
    index = np.arange(len(units))
    return np.minimum.accumulate(np.where(units != SILENT_UNIT, index, 10**6)[::-1])[::-1] - index


def lip_track(units: np.ndarray) -> np.ndarray:
    """The lips' value at every step: a little ahead of the sound, and well ahead out of silence or into rounding."""
    index, lips = np.arange(len(units)), LIPS_OF[units]
    wait = steps_to_speech(units)
    ahead = lips[np.minimum(index + np.where(wait <= 16, np.maximum(wait, 2), 0), len(units) - 1)]
    later = lips[np.minimum(index + 8, len(units) - 1)]
    yielding = np.isin(ahead, [LIPS.index("narrow"), LIPS.index("mid")])
    return np.where(yielding & (later == LIPS.index("round-narrow")), later, ahead)


def loudness(samples: np.ndarray, steps: int) -> np.ndarray:
    """From 0 at the loud parts of a sentence to -1 at 20 dB below them."""
    power = np.convolve(
        (np.pad(samples, (0, 160))[: steps * 160].reshape(steps, -1) ** 2).mean(axis=1), np.ones(5), "same"
    )
    return np.log10(np.maximum(power / (np.percentile(power, 90) + 1e-12), 0.01)) / 2


class Gestures(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        rows = [LIP_TARGETS[lips] for lips in UNITS.lips]
        rows += [((1.3, 0.0, 0.1, 0.0, 0.0), (0.25,) * 5), ((1.0, 0.0, -0.2, 0.0, 0.0), (0.15,) * 5)]
        rows += [((1.5, 0.0, 0.1, 0.0, 0.0), (0.2,) * 5)]
        table = torch.tensor(rows)
        for phone, scale in (("S", 2.5), ("Z", 2.5), ("AH", 1.6)):  # the teeth must meet; a vowel is never neutral
            table[UNITS_OF[phone], 1] *= scale
        table[:, 1] = table[:, 1].log()
        self.register_buffer("table", table)
        # Units with one lip value move together, so those that the footage lacks follow those that it has.
        self.register_buffer("groups", torch.tensor([*LIPS_OF, *range(len(LIPS), len(LIPS) + 3)]))
        self.shared = torch.nn.Parameter(torch.zeros(len(LIPS) + 3, 2, 5))
        self.own = torch.nn.Parameter(torch.zeros_like(table))
        self.reach = torch.nn.Parameter(torch.tensor([[2.2, 4.0, 3.0, 3.0, 3.0], [2.8, 5.0, 3.5, 3.5, 3.5]]).log())
        self.lead = torch.nn.Parameter(torch.full((5,), 0.2))
        self.effort = torch.nn.Parameter(torch.tensor([0.3, 0.0, 0.3, 0.0, 0.0]))

    def forward(self, units: np.ndarray, level: np.ndarray) -> torch.Tensor:
        """(steps, measures) for a unit track and its loudness."""
        silent = units == SILENT_UNIT
        since, until = steps_to_speech(units[::-1])[::-1], steps_to_speech(units)
        phases = np.select(
            [~silent, since + until <= 60, until <= 25, since <= 20], [units, HESITATING, PARTING, TRAILING], units
        )
        target, strength = (self.table + self.shared[self.groups] + self.own)[phases].permute(1, 2, 0)
        target = target + self.effort[:, None] * torch.tensor((level + 0.4) * ~silent, dtype=torch.float32)
        offset = torch.arange(-REACH, REACH + 1) - 10 * self.lead[:, None]
        reach = torch.where(offset < 0, self.reach[0, :, None], self.reach[1, :, None]).exp()
        kernel = torch.exp(-torch.sqrt((offset / reach) ** 2 + 0.5))[:, None]
        pulls = torch.stack([target * strength.exp(), strength.exp()])
        pull, total = torch.nn.functional.conv1d(pulls, kernel, padding=REACH, groups=5)
        moved = (pull / total).T
        return torch.cat([torch.nn.functional.softplus(moved[:, :1], beta=6), moved[:, 1:]], dim=1)

    def fit(self, units: np.ndarray, level: np.ndarray, real: np.ndarray) -> None:
        """Adjust to real measures, which are NaN where unknown."""
        known = torch.tensor(np.isfinite(real).all(axis=1))
        optimiser = torch.optim.Adam(self.parameters(), 0.03)
        for _ in range(120):
            optimiser.zero_grad()
            error = ((self(units, level) - torch.tensor(real))[known] ** 2).mean()
            (error + 0.0004 * (self.shared**2).sum() + 0.001 * (self.own**2).sum()).backward()
            optimiser.step()

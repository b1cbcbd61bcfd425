"""Sub-phone units: the positions of a phone table, numbered. They are the classes that a prior tells apart."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lipwright.speech.phones import SILENCE, PhoneTable

SILENT_UNIT = 0
MAX_UNITS = 200


@dataclass(frozen=True, eq=False)
class UnitInventory:
    """For each unit, its phone and the values of its lips and tongue. A prior keeps the one that it was trained on."""

    phones: list[str]
    lips: list[str]
    tongue: list[str]

    def __post_init__(self) -> None:
        if not 1 < len(self.phones) == len(self.lips) == len(self.tongue) <= MAX_UNITS:
            raise ValueError(f"expected a phone, lips and tongue for each of 2 to {MAX_UNITS} units")
        if self.phones[SILENT_UNIT] != SILENCE:
            raise ValueError(f"expected {SILENCE} as the first unit, got {self.phones[SILENT_UNIT][:20]!r}")

    @classmethod
    def from_table(cls, table: PhoneTable) -> "UnitInventory":
        rows = [(phone, target.lips, target.tongue) for phone, targets in table.items() for target in targets]
        return cls(*map(list, zip(*rows, strict=True)))

    def __len__(self) -> int:
        return len(self.phones)

    @cached_property
    def of_phone(self) -> dict[str, list[int]]:
        """Each phone's units, in order."""
        return {phone: [unit for unit, own in enumerate(self.phones) if own == phone] for phone in self.phones}

    @cached_property
    def lip_values(self) -> list[str]:
        return list(dict.fromkeys(self.lips))

    @cached_property
    def lip_value_of(self) -> np.ndarray:
        """(units,) indices into `lip_values`."""
        return np.array([self.lip_values.index(value) for value in self.lips])

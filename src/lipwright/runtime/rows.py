"""Tables kept as one named array for each column."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Rows:
    """The base of dataclasses whose fields are arrays with one row for each frame. They are sliced as a whole."""

    def columns(self) -> list[np.ndarray]:
        return [getattr(self, field.name) for field in fields(self)]

    def __len__(self) -> int:
        return len(self.columns()[0])

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        return type(self)(*(column[rows] for column in self.columns()))

    @classmethod
    def concatenate(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(part.columns() for part in parts), strict=True)))


def runs(mask: np.ndarray) -> np.ndarray:
    """(runs, 2): the start and the end of each stretch of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)

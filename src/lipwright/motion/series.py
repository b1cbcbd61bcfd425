"""Reading and comparing series of values in time."""

import numpy as np

from lipwright.speech.encoder import RATE


def at_times(rows: np.ndarray, times_s: np.ndarray, rate: float = RATE) -> np.ndarray:
    """Rows at a steady rate, interpolated at some times, and held past their ends."""
    position = np.clip(times_s * rate, 0, len(rows) - 1)
    below = position.astype(int)
    share = (position - below).astype(np.float32).reshape(-1, *[1] * (rows.ndim - 1))
    return rows[below] * (1 - share) + rows[np.minimum(below + 1, len(rows) - 1)] * share


def around(rows: np.ndarray, times_s: np.ndarray, offsets_s: np.ndarray) -> np.ndarray:
    """For each time, the rows at some offsets from it, side by side."""
    return at_times(rows, (times_s[:, None] + offsets_s).ravel()).reshape(len(times_s), -1)


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Pearson's r, and 0 if either does not vary."""
    a, b = a - a.mean(), b - b.mean()
    return float(a @ b / (np.sqrt((a @ a) * (b @ b)) + 1e-12))


def ramp(values: np.ndarray, none: float, full: float) -> np.ndarray:
    """0 at `none` and 1 at `full`, in a line between them, and level beyond."""
    return np.clip(1 / (full - none) * values - none / (full - none), 0, 1)

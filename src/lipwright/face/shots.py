"""Finding the cuts between shots."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class CutOptions:
    """Changes are mean absolute differences of luma, in whichever twelfth of the picture changed most."""

    history_s: float = 0.24
    """The recent change is the greatest in this time."""
    least_change: float = 5.0
    ratio: float = 4.0
    """A cut exceeds `least_change` by this many times the recent change."""
    still_change: float = 2.0
    """What a picture with no movement is expected to change by."""


class CutDetector:
    """A cut is a change far greater than those just before it, anywhere in the picture."""

    def __init__(self, rate: float, options: CutOptions = CutOptions()) -> None:
        self._options = options
        self._last: np.ndarray | None = None
        self._changes: deque[float] = deque(maxlen=max(round(options.history_s * rate), 1))

    def starts_shot(self, luma: np.ndarray) -> bool:
        options = self._options
        small = cv2.resize(cv2.resize(luma, (128, 72)), (32, 18), interpolation=cv2.INTER_AREA)
        last, self._last = self._last, small
        if last is None:
            return True
        change = float(cv2.resize(cv2.absdiff(small, last), (4, 3), interpolation=cv2.INTER_AREA).max())
        recent = max(self._changes, default=options.still_change)
        if cut := change > options.least_change + options.ratio * recent:
            self._changes.clear()
            # The bar doubles, so that sudden fast movement is not taken for a cut in every frame.
            change = min(change, 2 * recent + options.still_change)
        self._changes.append(change)
        return cut

"""Pictures as the pipeline passes them: upright, square pixels, even size, 8-bit limited-range YUV 4:2:0."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import cv2
import numpy as np

BLACK = 16
"""Its luma."""


class Frame(NamedTuple):
    time_s: float
    pixels: np.ndarray
    """(height * 3 / 2, width) uint8: the Y plane, then U, then V."""


@dataclass(frozen=True)
class VideoFormat:
    """Size, nominal frame rate, and the colour description in ITU-T H.273's numbers (2 is unspecified)."""

    width: int
    height: int
    rate_numerator: int
    rate_denominator: int = 1
    matrix: int = 2
    primaries: int = 2
    transfer: int = 2

    @property
    def rate(self) -> Fraction:
        return Fraction(self.rate_numerator, self.rate_denominator)


def planes(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Views of the Y, U and V planes."""
    height, width = pixels.shape[0] * 2 // 3, pixels.shape[1]
    chroma = pixels[height:].reshape(2, height // 2, width // 2)
    return pixels[:height], chroma[0], chroma[1]


def join_planes(y: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    return np.concatenate([y.ravel(), u.ravel(), v.ravel()]).reshape(-1, y.shape[1])


def to_rgb(pixels: np.ndarray, matrix: int = 2) -> np.ndarray:
    """(height, width, 3) uint8. `matrix` is `VideoFormat.matrix`: BT.709 if it says so, else BT.601."""
    if matrix != 1:
        return cv2.cvtColor(pixels, cv2.COLOR_YUV2RGB_I420)
    y, u, v = planes(pixels)
    yuv = cv2.merge([y, cv2.resize(u, y.shape[::-1]), cv2.resize(v, y.shape[::-1])])
    weights = np.array([[1.164, 0, 1.793], [1.164, -0.213, -0.533], [1.164, 2.112, 0]])
    return cv2.transform(yuv, np.column_stack([weights, -weights @ [16, 128, 128]]))

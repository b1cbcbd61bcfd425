"""How much of the teeth and of the tongue shows between the lips."""

from dataclasses import dataclass

import cv2
import numpy as np

from lipwright.face.geometry import AROUND, OUTER, RING, project
from lipwright.media.frame import BLACK, planes

INTERIOR = ("teeth", "tongue")
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class InteriorOptions:
    """Each pair is where a pixel begins to count, and where it counts in full."""

    teeth_brightness: tuple[float, float] = (0.45, 0.95)
    tongue_brightness: tuple[float, float] = (0.15, 0.45)
    """Luma, as a share of the skin's around the lips."""
    tongue_redness: tuple[float, float] = (0.55, 1.0)
    """V over luma, as a share of the lips'. What is not red is teeth."""
    least_lip_redness: float = 0.05
    """Lips with no colour, as in black and white, are taken to have this."""


def measure_interior(
    mouth: np.ndarray,
    region: np.ndarray,
    shape: np.ndarray,
    camera: np.ndarray,
    options: InteriorOptions = InteriorOptions(),
) -> np.ndarray:
    """(INTERIOR,) areas in square eye spans, given the picture of a face's `mouth_region`."""
    luma, _, v = planes(mouth)
    to_picture = np.linalg.inv(region[:, :2]) * len(luma)
    points = (project(shape[: AROUND + RING], camera) - region[:, 2]) @ to_picture.T - 0.5
    inner = np.round(points[:OUTER] * 2**_SUBPIXEL_BITS).astype(np.int32)
    inside = np.flatnonzero(cv2.fillPoly(np.zeros_like(luma), [inner], 1, shift=_SUBPIXEL_BITS))
    if not len(inside):
        return np.zeros(len(INTERIOR), np.float32)
    level = np.maximum(luma - np.float32(BLACK), 1)
    redness = (cv2.resize(v, luma.shape) - np.float32(128)) / level
    x, y = np.clip(points, 0, len(luma) - 1).round().astype(int).T
    lips = ((points[:OUTER] + points[OUTER:AROUND]) / 2).clip(0, len(luma) - 1).round().astype(int)
    brightness = level.ravel()[inside] / level[y[AROUND:], x[AROUND:]].mean()
    lip_redness = max(redness[lips[:, 1], lips[:, 0]].mean(), options.least_lip_redness)
    red = np.interp(redness.ravel()[inside] / lip_redness, options.tongue_redness, (0, 1))
    teeth = np.interp(brightness, options.teeth_brightness, (0, 1)) @ (1 - red)
    tongue = np.interp(brightness, options.tongue_brightness, (0, 1)) @ red
    # The polygon's own area, since a shut mouth still fills a line of pixels.
    area = cv2.contourArea(shape[:OUTER, :2].astype(np.float32))
    return np.float32(area / len(inside)) * np.array([teeth, tongue], np.float32)

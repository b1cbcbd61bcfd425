"""An exemplar's pixels: the lower face, cut from its frame without resampling and kept as a JPEG."""

import struct

import cv2
import numpy as np

from lipwright.media.frame import join_planes, planes
from lipwright.runtime.errors import LipwrightError

LARGEST_SIDE = 1024
_QUALITY = (cv2.IMWRITE_JPEG_QUALITY, 97)
_BLANK = cv2.imencode(".jpg", np.zeros((8, 8), np.uint8), _QUALITY)[1].tobytes()
_HEADER = _BLANK[: _BLANK.index(b"\xff\xc0") + 5]
"""All that comes before the picture's size."""


def cut(pixels: np.ndarray, points: np.ndarray) -> tuple[bytes, np.ndarray]:
    """The box around (n, 2) points as a JPEG of its three planes, and the 2x3 matrix from the frame into it."""
    low = (points.min(axis=0) // 2 - 1).astype(int)
    size = (points.max(axis=0) // 2 + 2 - low + 7).astype(int) // 8 * 8
    parts = []
    for plane, step in zip(planes(pixels), (2, 1, 1), strict=True):
        x, y = (np.arange(low[i] * step, (low[i] + size[i]) * step) for i in (0, 1))
        parts.append(plane.take(y, axis=0, mode="clip").take(x, axis=1, mode="clip"))
    while max(parts[0].shape) > LARGEST_SIDE:
        parts = [cv2.resize(part, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for part in parts]
    scale = parts[0].shape[1] / (2 * size[0])
    return cv2.imencode(".jpg", join_planes(*parts), _QUALITY)[1].tobytes(), scale * np.column_stack(
        [np.eye(2), -2 * low]
    )


def unpack(jpeg: np.ndarray) -> np.ndarray:
    # The size is checked first, because the file may be anyone's.
    start = jpeg[: len(_HEADER) + 4].tobytes().ljust(len(_HEADER) + 4)
    height, width = struct.unpack(">HH", start[-4:])
    sound = start.startswith(_HEADER) and max(height / 1.5, width) <= LARGEST_SIDE and not (height % 3 or width % 2)
    if not sound or (pixels := cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)) is None:
        raise LipwrightError("one of the avatar's mouth pictures is damaged")
    return pixels

"""Square, levelled crops of a frame."""

import math

import cv2
import numpy as np

from lipwright.media.frame import join_planes, planes, to_rgb

PIXELS_PER_SAMPLE, MOST_SUPERSAMPLING = 1.5, 4
"""A crop samples the frame at least this densely, so that a large face does not alias, up to this factor."""
LEAST_HIGHLIGHT, MOST_BRIGHTENING = 150, 5
"""A face whose highlights are dimmer than this 8-bit level is brightened for the networks, by up to this gain."""
FEATHER = 0.12
"""The share of a pasted picture's side over which it fades out."""


def square(centre: np.ndarray, across: np.ndarray) -> np.ndarray:
    """The 2x3 matrix from the unit square to a square in the frame, given its centre and its top edge as a vector."""
    (x, y), (a, b) = centre.tolist(), across.tolist()
    return np.array([[a, -b, x - (a - b) / 2], [b, a, y - (a + b) / 2]])


def sampling_matrix(region: np.ndarray, side: int) -> np.ndarray:
    """From the pixels of a region's crop to those of the frame, as OpenCV counts them: centres on whole numbers."""
    # In plain numbers, because this runs ten times a frame, and NumPy's overhead would hold the GIL.
    return np.array([[a / side, b / side, c + (a + b) / side / 2 - 0.5] for a, b, c in region.tolist()])


def crop(pixels: np.ndarray, region: np.ndarray, size: int) -> np.ndarray:
    """A region (see `square`) at `size` pixels a side, in the frame's own YUV layout."""
    reduction = math.hypot(*region[:, 0].tolist()) / size
    cropped, fineness = [], int(min(max(reduction / PIXELS_PER_SAMPLE + 0.99, 1), MOST_SUPERSAMPLING))
    for plane, step in zip(planes(pixels), (1, 2, 2), strict=True):
        side, fine = size // step, size // step * fineness
        matrix = sampling_matrix(region / step, fine)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        sampled = cv2.warpAffine(plane, matrix, (fine, fine), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        cropped.append(sampled if fine == side else cv2.resize(sampled, (side, side), interpolation=cv2.INTER_AREA))
    return join_planes(*cropped)


def network_input(pixels: np.ndarray, region: np.ndarray, size: int = 192) -> np.ndarray:
    """A region as (1, size, size, 3) RGB in [0, 1], brightened if it is dim."""
    rgb = to_rgb(crop(pixels, region, size))
    brightest = np.sort(rgb[size // 4 : -size // 4 : 6, size // 4 : -size // 4 : 6, 0], axis=None)[-8]
    gain = np.clip(LEAST_HIGHLIGHT / max(int(brightest), 1), 1, MOST_BRIGHTENING)
    scaled = rgb[None] * np.float32(gain / 255)
    return scaled if gain == 1 else np.minimum(scaled, 1)


def paste(pixels: np.ndarray, picture: np.ndarray, region: np.ndarray) -> np.ndarray:
    """A copy of a frame with a square picture feathered into a region: the reverse of `crop`."""
    pasted = []
    for plane, part, step in zip(planes(pixels), planes(picture), (1, 2, 2), strict=True):
        matrix, size = sampling_matrix(region / step, len(part)), plane.shape[::-1]
        ramp = np.interp(np.linspace(0, 1, len(part)), [0, FEATHER, 1 - FEATHER, 1], [0, 1, 1, 0]).astype(np.float32)
        opacity = cv2.warpAffine(np.outer(ramp, ramp), matrix, size)
        warped = cv2.warpAffine(part, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        pasted.append(cv2.blendLinear(warped, plane, opacity, 1 - opacity))
    return join_planes(*pasted)

"""Recognising a person from shot to shot, by a histogram of oriented gradients of their face."""

from collections.abc import Sequence

import cv2
import numpy as np

PORTRAIT_SIDE, _DIRECTIONS = 64, 12
SIZE = 32 * 26 * _DIRECTIONS
SAME, DOUBTFUL = 0.58, 0.75
"""Descriptors nearer than the first are one person, and those farther than the second are two."""
# Saved descriptors depend on the rest, so a change to one needs a new avatar format.
_LUMA_OFFSET, _LEAST_LUMA = 10, 4
"""Taken from the luma before its logarithm, and the least that may be left."""
_DENOISING_PX, _CONTRAST_PX, _CELL_PX = 0.7, 8, 1.0
"""Gaussian widths: for the picture, for the local contrast that gradients are divided by, and for each cell."""
_LEAST_CONTRAST = 0.003
_CELLS = np.s_[1::2, 7:-6:2]
"""Every second pixel, without the background at the sides."""
_ANGLES = np.arange(_DIRECTIONS) * 2 * np.pi / _DIRECTIONS
_AXES = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)


def oriented_gradients(portrait: np.ndarray) -> np.ndarray:
    """The strength of each direction of gradient across a face's luma, with its contrast evened out."""
    log_luma = np.log(np.maximum(portrait.astype(np.float32) - _LUMA_OFFSET, _LEAST_LUMA))
    gradient = np.dstack(np.gradient(cv2.GaussianBlur(log_luma, (0, 0), _DENOISING_PX))[::-1])
    magnitude = np.hypot(gradient[..., 0], gradient[..., 1]) + 1e-9
    strength = magnitude / (magnitude + cv2.GaussianBlur(magnitude, (0, 0), _CONTRAST_PX) / 2 + _LEAST_CONTRAST)
    aligned = np.maximum(gradient / magnitude[..., None] @ _AXES, 0) ** 2
    return aligned * aligned * strength[..., None]


def descriptor(summed_gradients: np.ndarray) -> np.ndarray:
    """A unit vector. Averaging with the mirror image takes out some of the pose and of the light's direction."""
    mirrored = summed_gradients[:, ::-1, (_DIRECTIONS // 2 - np.arange(_DIRECTIONS)) % _DIRECTIONS]
    cells = np.sqrt(cv2.GaussianBlur(summed_gradients + mirrored, (0, 0), _CELL_PX)[_CELLS]).ravel()
    cells -= cells.mean()
    return (cells / (np.linalg.norm(cells) + 1e-9)).astype(np.float16)


def distances(some: Sequence[np.ndarray] | np.ndarray, others: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    products = np.array(some, np.float32).reshape(-1, SIZE) @ np.array(others, np.float32).reshape(-1, SIZE).T
    return np.sqrt(np.maximum(2 - 2 * products, 0))


def group(descriptors: Sequence[np.ndarray], spans: Sequence[tuple[int, int, int]]) -> list[list[int]]:
    """Sort tracks into people, by single linkage. Tracks whose (video, first, last) overlap are never one person."""
    from scipy.sparse.csgraph import minimum_spanning_tree  # slow to import, and rendering does not need it

    if not descriptors:
        return []
    apart = distances(descriptors, descriptors)
    video, first, last = np.array(spans).reshape(-1, 3).T
    together = (video[:, None] == video) & (first[:, None] <= last) & (first <= last[:, None])
    person = np.arange(len(apart))
    links = minimum_spanning_tree(np.where((apart < SAME) & ~together, apart + 1e-3, 0)).tocoo()
    for _, a, b in sorted(zip(links.data, links.row, links.col, strict=True)):
        if not together[np.ix_(person == person[a], person == person[b])].any():
            person[person == max(person[a], person[b])] = min(person[a], person[b])
    return [np.flatnonzero(person == number).tolist() for number in np.unique(person)]

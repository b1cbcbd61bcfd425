"""The kernels that draw a warped mesh. Pixel centres are at whole numbers, as OpenCV has them."""

import numpy as np
from numba import njit

F = np.float32


@njit(cache=True, nogil=True, fastmath=True)
def rasterise(corners: np.ndarray, triangles: np.ndarray, height: int, width: int) -> np.ndarray:
    """(values, height, width) from corners of (x, y, values...), interpolated over the triangles in their order.

    The values begin with a place in the picture itself, and one in the exemplar. Outside the mesh, the first is each
    pixel's own, and the values after the second are 0.
    """
    count = corners.shape[1] - 2
    fields, columns = np.zeros((count, height, width), F), np.arange(width).astype(F)
    for row in range(height):
        for column in range(width):
            fields[0, row, column], fields[1, row, column] = column, row
            fields[2, row, column] = fields[3, row, column] = 4  # OpenCV is slow at a picture's edge
    across, down = np.empty(count, F), np.empty(count, F)
    for t in range(len(triangles)):
        p, q, r = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        px, py, qx, qy, rx, ry = (
            corners[p, 0],
            corners[p, 1],
            corners[q, 0],
            corners[q, 1],
            corners[r, 0],
            corners[r, 1],
        )
        area = (qx - px) * (ry - py) - (rx - px) * (qy - py)
        if abs(area) < 1e-3:
            continue
        for k in range(count):
            to_q, to_r = corners[q, k + 2] - corners[p, k + 2], corners[r, k + 2] - corners[p, k + 2]
            across[k], down[k] = (
                (to_q * (ry - py) - to_r * (qy - py)) / area,
                (to_r * (qx - px) - to_q * (rx - px)) / area,
            )
        for row in range(max(int(np.ceil(min(py, qy, ry))), 0), min(int(np.ceil(max(py, qy, ry))), height)):
            y, low, high = F(row), F(width), F(-1)
            for ax, ay, bx, by in ((px, py, qx, qy), (qx, qy, rx, ry), (px, py, rx, ry)):
                if (ay <= y) != (by <= y):
                    x = ax + (y - ay) * (bx - ax) / (by - ay)
                    low, high = min(low, x), max(high, x)
            first, stop = max(int(np.ceil(low - 0.001)), 0), min(int(np.ceil(high + 0.001)), width)
            for k in range(count):
                start, step = corners[p, k + 2] + (y - py) * down[k], across[k]
                for column in range(np.uint32(first), np.uint32(max(stop, first))):
                    fields[k, row, column] = start + (columns[column] - px) * step
    return fields


@njit(cache=True, nogil=True, fastmath=True)
def blend(own: np.ndarray, new: np.ndarray, opacity: np.ndarray, correction: np.ndarray, luma: bool) -> None:
    """Lay `new` over `own`, with a smooth step of opacity. Luma is corrected by a gain, and chroma by an offset."""
    for i in range(len(own)):
        share = min(max(opacity[i], F(0)), F(1))
        share *= share * (F(3) - F(2) * share)
        value = F(16) + (F(new[i]) - F(16)) * correction[i] if luma else F(new[i]) + correction[i]
        own[i] = np.int32(min(max(F(own[i]) + share * (value - F(own[i])) + F(0.5), F(0)), F(255)))


@njit(cache=True, nogil=True)
def local_means(plane: np.ndarray, points: np.ndarray, radius: float) -> np.ndarray:
    """The mean of a plane around each point."""
    height, width = plane.shape
    means = np.zeros(len(points))
    for i in range(len(points)):
        for down in range(-4, 5):
            row = min(max(int(points[i, 1] + down * radius / 4), 0), height - 1)
            for across in range(-4, 5):
                means[i] += plane[row, min(max(int(points[i, 0] + across * radius / 4), 0), width - 1)]
    return means / 81

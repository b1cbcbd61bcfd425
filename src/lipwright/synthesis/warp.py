"""Drawing an exemplar's mouth into a face, with the face's own jaw, chin and neck moved to suit."""

import cv2
import numpy as np

from lipwright.face.geometry import AROUND, FACE_POINTS, MUZZLE, OUTLINE, RING, TOP
from lipwright.media.frame import planes
from lipwright.runtime.errors import LipwrightError
from lipwright.synthesis import _raster

_STEP = np.arange(RING)
_NEXT = (_STEP + 1) % RING
# Outermost first, so that where a turned head folds the mesh, what is nearer the mouth wins.
_BANDS = [
    np.column_stack(corners) + ring
    for ring in range(OUTLINE, -1, -RING)
    for corners in ((_STEP, _NEXT, _STEP + RING), (_NEXT, _STEP + RING, _NEXT + RING))
]
_UPPER = np.arange(1, RING // 2)
_LOWER = RING - _UPPER
_CAVITY = [np.column_stack([_UPPER, _UPPER + 1, _LOWER]), np.column_stack([_UPPER, _LOWER, (_LOWER + 1) % RING])]
_TRIANGLES = np.concatenate(_BANDS + _CAVITY)

# The exemplar fades out before the face's outline, so no collar or background comes with it, and before the nose.
_OPACITY = np.concatenate([np.ones(OUTLINE), np.full(2 * RING, -0.3)])
_OPACITY[AROUND + TOP - 2 : AROUND + TOP + 3] = 0.8, 0.6, 0.6, 0.6, 0.8
_OPACITY[MUZZLE + TOP - 3 : MUZZLE + TOP + 4] = 0.7, -0.2, -0.9, -0.6, -0.9, -0.2, 0.7
_OPACITY[OUTLINE + TOP - 3 : OUTLINE + TOP + 4] = -1.5
RIM = MUZZLE + np.setdiff1d(_STEP, [TOP - 1, TOP, TOP + 1])
"""The points of skin at which light and colour are matched."""
_SURROUND_REACH = np.interp(_STEP, [0, 1, 9, 10, 13, 17, 20], [0.25, 0.1, 0.1, 0.25, 0.45, 0.45, 0.25])
"""How far the warp goes past the outline, as a share of its distance from the nose: farthest down the neck."""
RIM_RADIUS = 0.06
"""Of the skin that is averaged at each point of the rim, as a share of the muzzle's width."""
RIM_SOFTENING = 0.15
"""In eye spans. Nearer than this, a point of the rim gains little more weight."""
LUMA_PIVOT, LUMA_GAINS = 14, (0.15, 6)
"""An exemplar's luma is scaled about a level just under black, by a gain within these bounds."""
SOLID = 200
"""Of 255: where an occlusion mask is surely the object, and not its soft edge."""


def rim_colours(pixels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(3, RIM): Y, U and V around the rim of a face whose (FACE_POINTS, 2) points are given."""
    rim = points[RIM]
    radius = RIM_RADIUS * float(np.hypot(*(rim[0] - points[MUZZLE + RING // 2])))
    layers = zip(planes(pixels), (1, 2, 2), strict=True)
    return np.array([_raster.local_means(plane, rim / step, radius / step) for plane, step in layers])


def rim_weights(shape: np.ndarray) -> np.ndarray:
    """(FACE_POINTS + RING, RIM): the weight of each point of the rim in the colour at each corner of the mesh."""
    corners = np.concatenate([shape, shape[OUTLINE:]])[:, :2]
    return 1 / (((corners[:, None] - shape[RIM, :2]) ** 2).sum(axis=2) + RIM_SOFTENING**2) ** 2


def _surround(points: np.ndarray) -> np.ndarray:
    """A ring outside the face at which nothing moves: down the neck, and just past the cheeks."""
    outline = points[OUTLINE:]
    return outline + (outline - points[MUZZLE + TOP]) * _SURROUND_REACH[:, None]


def draw(
    pixels: np.ndarray,
    seen: np.ndarray,
    wanted: np.ndarray,
    exemplar: np.ndarray,
    exemplar_points: np.ndarray,
    *,
    exemplar_colours: np.ndarray,
    weights: np.ndarray,
    opacity: float = 1.0,
    occlusion: np.ndarray | None = None,
) -> None:
    """Change a frame in place, so that the face whose points are `seen` has the exemplar's mouth at `wanted`.

    All points are (FACE_POINTS, 2) in pixels. `weights` is from `rim_weights`. `occlusion` is of the frame's size,
    and 255 where something in front of the face must stay there.
    """
    if not np.abs([seen, wanted, exemplar_points]).max() < 1e5:  # the kernels check no bounds
        raise LipwrightError("the avatar's face geometry is damaged")
    if occlusion is not None:
        x, y = np.clip(seen[RIM], 0, np.array(occlusion.shape[::-1]) - 1).astype(int).T
        weights = weights * (1e-4 + (occlusion[y, x] == 0))
    weights = weights / weights.sum(axis=1, keepdims=True)
    own, theirs = rim_colours(pixels, seen) @ weights.T, exemplar_colours @ weights.T
    corrections = own - theirs
    corrections[0] = np.clip((own[0] - LUMA_PIVOT) / np.maximum(theirs[0] - LUMA_PIVOT, 1), *LUMA_GAINS)
    surround, (height, width) = _surround(seen), planes(pixels)[0].shape
    # Only the box around the mesh is touched. It lies on the chroma grid.
    left, top = corner = np.clip(surround.min(axis=0) // 2 - 1, 0, None).astype(int) * 2
    right, bottom = np.minimum(surround.max(axis=0) // 2 * 2 + 4, (width, height)).astype(int)
    if right <= left or bottom <= top:
        return
    corners = np.zeros((FACE_POINTS + RING, 10), np.float32)
    corners[:FACE_POINTS, :6] = np.hstack([wanted - corner, seen - corner, exemplar_points]) - 0.5
    corners[FACE_POINTS:, :2] = corners[FACE_POINTS:, 2:4] = surround - corner - 0.5
    corners[FACE_POINTS:, 4:6] = corners[OUTLINE:FACE_POINTS, 4:6]
    corners[:, 6], corners[:, 7:] = _OPACITY * opacity, corrections.T
    fields = _raster.rasterise(corners, _TRIANGLES, bottom - top, right - left)
    if occlusion is not None:
        _keep_in_front(fields, occlusion[top:bottom, left:right])
    for index, (plane, source) in enumerate(zip(planes(pixels), planes(exemplar), strict=True)):
        if index == 1:
            fields = fields[:, ::2, ::2].copy()
            fields[:4] /= 2
        step, sampling = (2, cv2.INTER_LINEAR) if index else (1, cv2.INTER_CUBIC)  # a linear warp would blur the detail
        box = plane[top // step : bottom // step, left // step : right // step]
        own = cv2.remap(box, fields[0], fields[1], sampling, borderMode=cv2.BORDER_REPLICATE)
        shown = slice(0, max(int(wanted[:, 1].max() - top) // step + 1, 1))
        new = cv2.remap(source, fields[2, shown], fields[3, shown], sampling, borderMode=cv2.BORDER_REPLICATE)
        _raster.blend(own[shown].ravel(), new.ravel(), fields[4].ravel(), fields[5 + index].ravel(), index == 0)
        box[:] = own


def _keep_in_front(fields: np.ndarray, occlusion: np.ndarray) -> None:
    """What covers the face is neither drawn over, nor moved, nor dragged onto the skin beside it."""
    free = 1 - occlusion / np.float32(255)
    dragged = cv2.remap(occlusion, fields[0], fields[1], cv2.INTER_LINEAR) > SOLID
    unmoved = np.indices(occlusion.shape, np.float32)[::-1]
    fields[:2] = unmoved + (fields[:2] - unmoved) * (free * ~dragged)
    fields[4] *= free

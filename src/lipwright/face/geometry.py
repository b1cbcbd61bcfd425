"""The landmarks that we keep, the head's pose, and the mouth's measures with that pose taken out.

Head coordinates are in eye spans (outer corner to outer corner): x to the picture's right, y down, z away.
"""

from typing import NamedTuple

import numpy as np

RING = 20
# Five nested rings of the face mesh, each clockwise from the picture's left: inner lips, outer lips,
# the skin around them, the muzzle and chin, and the outline of the lower face.
RINGS = (
    (78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308, 324, 318, 402, 317, 14, 87, 178, 88, 95),
    (61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291, 375, 321, 405, 314, 17, 84, 181, 91, 146),
    (57, 186, 92, 165, 167, 164, 393, 391, 322, 410, 287, 273, 335, 406, 313, 18, 83, 182, 106, 43),
    (214, 207, 205, 203, 97, 2, 326, 423, 425, 427, 434, 430, 431, 262, 428, 199, 208, 32, 211, 210),
    (58, 93, 118, 47, 236, 195, 456, 277, 347, 323, 288, 397, 365, 378, 377, 152, 148, 149, 136, 172),
)
TOP, RIGHT, BOTTOM = 5, 10, 15
INNER, OUTER, AROUND, MUZZLE, OUTLINE = (RING * i for i in range(5))
FACE_POINTS = 5 * RING
# Points that speech does not move, and where they lie on a typical head.
_RIGID = {
    33: (-0.5, 0.0, 0.0), 263: (0.5, 0.0, 0.0), 133: (-0.19, 0.02, -0.05), 362: (0.19, 0.02, -0.05),
    127: (-0.78, 0.05, 0.55), 356: (0.78, 0.05, 0.55), 234: (-0.78, 0.23, 0.6), 454: (0.78, 0.23, 0.6),
    10: (0.0, -0.64, -0.18), 151: (0.0, -0.44, -0.22), 168: (0.0, -0.04, -0.24), 6: (0.0, 0.04, -0.3),
    197: (0.0, 0.12, -0.36), 195: (0.0, 0.2, -0.42), 5: (0.0, 0.29, -0.49),
}  # fmt: skip
KEPT = np.array([*np.ravel(RINGS), *_RIGID])
_TEMPLATE_CENTRE = np.mean(list(_RIGID.values()), axis=0)
_TEMPLATE = np.array(list(_RIGID.values())) - _TEMPLATE_CENTRE
_TEMPLATE_SIZE = (_TEMPLATE**2).sum()

MEASURES = ("lip_opening", "lip_width", "jaw_drop", "upper_lip_drop", "lip_fullness")
LIP_OPENING, LIP_WIDTH, JAW_DROP = range(3)
# Each region's centre, from the base of the nose or for the portrait from between the eyes, and its side.
_MOUTH, _LOWER_FACE, _PORTRAIT = ((0, 0.33, 0.14), 0.96), ((0, 0.35, 0.25), 1.7), ((0, 0.3, -0.08), 1.5)


class Posed(NamedTuple):
    shapes: np.ndarray
    """(frames, FACE_POINTS, 3) in head coordinates."""
    cameras: np.ndarray
    """(frames, 2, 4): from head coordinates, with a 1 appended, to pixels."""
    angles: np.ndarray
    """(frames, 2): yaw and pitch in radians."""

    @property
    def eye_spans(self) -> np.ndarray:
        return np.linalg.norm(self.cameras[:, 0, :3], axis=1)


def pose(points: np.ndarray) -> Posed:
    """Split (frames, KEPT, 3) landmarks into the head's pose and the face's shape, by orthogonal Procrustes."""
    rigid = points[:, FACE_POINTS:]
    left, strengths, right = np.linalg.svd(rigid.transpose(0, 2, 1) @ _TEMPLATE)
    rotation, scale = left @ right, (strengths.sum(axis=1) / _TEMPLATE_SIZE)[:, None, None]
    origin = rigid.mean(axis=1) - (scale * rotation) @ _TEMPLATE_CENTRE
    shapes = (points[:, :FACE_POINTS] - origin[:, None]).astype(np.float32) @ (rotation / scale).astype(np.float32)
    cameras = np.concatenate([scale * rotation, origin[:, :, None]], axis=2)[:, :2]
    return Posed(shapes, cameras, np.arcsin(np.clip(rotation[:, 2, :2], -1, 1)))


def measure(shapes: np.ndarray) -> np.ndarray:
    """(..., MEASURES) in eye spans. Each is linear in the shape, so a warp can be solved for."""
    x, y = shapes[..., 0], shapes[..., 1]
    nose = y[..., MUZZLE + TOP]
    opening = y[..., INNER + BOTTOM] - y[..., INNER + TOP]
    chin = y[..., OUTLINE + BOTTOM - 1 : OUTLINE + BOTTOM + 2].mean(axis=-1)
    fullness = y[..., OUTER + BOTTOM] - y[..., OUTER + TOP] - opening
    width = x[..., OUTER + RIGHT] - x[..., OUTER]
    return np.stack([opening, width, chin - nose, y[..., INNER + TOP] - nose, fullness], axis=-1)


def project(shapes: np.ndarray, cameras: np.ndarray) -> np.ndarray:
    """(..., points, 2) pixels of (..., points, 3) shapes, through (..., 2, 4) cameras."""
    return shapes @ np.swapaxes(cameras[..., :3], -1, -2) + cameras[..., None, :, 3]


def _region(camera: np.ndarray, origin: np.ndarray, offset: tuple[float, ...], side: float) -> np.ndarray:
    axes, centre = camera[:, :2] * side, origin + offset
    return np.column_stack([axes, camera[:, :3] @ centre + camera[:, 3] - axes.sum(axis=1) / 2])


def mouth_region(shape: np.ndarray, camera: np.ndarray) -> np.ndarray:
    """The paper's mouth region (see `crop.square`). It hangs from the nose, so the jaw moves within it."""
    return _region(camera, shape[MUZZLE + TOP], *_MOUTH)


def lower_face_region(shape: np.ndarray, camera: np.ndarray) -> np.ndarray:
    return _region(camera, shape[MUZZLE + TOP], *_LOWER_FACE)


def portrait_region(camera: np.ndarray) -> np.ndarray:
    return _region(camera, np.zeros(3), *_PORTRAIT)

"""Finding hands, microphones and captions in front of the lower face. The mesh reports a face under them all.

Each thumbnail is predicted from the mouth's shape and the head's pose. Solid patches of large residual are objects.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from lipwright.face.crop import sampling_matrix
from lipwright.face.geometry import AROUND, JAW_DROP, MUZZLE, OUTLINE, lower_face_region, measure, project
from lipwright.face.track import THUMBNAIL_SIDE, Track
from lipwright.media.frame import BLACK

_SQUARE = np.ones((2, 2), np.uint8)
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class OcclusionOptions:
    """Residuals are scaled so that 1 is the most that a bare face gives. Areas are in thumbnail pixels."""

    block_s: float = 16.0
    """How long one model of the bare face serves."""
    ridge: float = 0.02
    """Of that model's regression, for each frame, on standardised regressors."""
    noise_levels: float = 2.0
    noise_share: float = 0.05
    """A residual within this many 8-bit levels, plus in luma this share of the skin's own, is noise."""
    deviations: float = 3.0
    """How many median absolute residuals a bare face may add to that noise."""
    static_limits: tuple[float, float, float] = (0.9, 16, 16)
    """How far a block's median may be from the person's usual face: in log luma, and in levels of U and V."""
    seed_residual: float = 1.3
    """At this a pixel may start an object. At 1 it may continue one."""
    strong_residual: float = 2.6
    """At this a patch is an object even if it lies wholly inside the face, or wholly outside."""
    halo_ratio: float = 5.0
    """An object throws the mesh a little, so residuals this many times weaker than its own are not part of it."""
    least_suspect_area: int = 9
    least_seed_area: int = 4
    least_outside_area: int = 8
    """Of a faint patch, outside the face. With less, the patch is a dimple or a crease."""
    hold_s: float = 0.56
    least_held_area: int = 8
    """An object that is leaving the face is followed this long, while it overlaps its last place by this much."""


class Occlusion(NamedTuple):
    masks: np.ndarray
    """(frames, THUMBNAIL_SIDE, THUMBNAIL_SIDE): True where something is in front of the face."""
    lips_hidden: np.ndarray
    """(frames,) the share of the lips that is hidden."""

    @property
    def present(self) -> np.ndarray:
        return self.masks.max(axis=(1, 2))


def median_face(tracks: Sequence[Track], *, stride: int = 7, most: int = 500) -> np.ndarray:
    """The median thumbnail of a person, from every `stride`th frame and at most `most` of those."""
    return _sampled_median(np.concatenate([track.thumbnails[::stride] for track in tracks]), most).astype(np.float32)


def _sampled_median(rows: np.ndarray, most: int = 40) -> np.ndarray:
    return np.median(rows[:: len(rows) // most + 1], axis=0)


def _zones(shape: np.ndarray, camera: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the thumbnail: the skin well inside the face's outline and below the nose, and where the lips move."""
    region = lower_face_region(shape, camera)
    places = np.linalg.solve(region[:, :2], (project(shape, camera) - region[:, 2]).T).T
    points = np.round(np.clip(places, -1, 2) * THUMBNAIL_SIDE - 0.5).astype(np.int32, order="C")
    rings = points[OUTLINE:], points[AROUND:MUZZLE]
    face, lips = (cv2.fillPoly(np.zeros((THUMBNAIL_SIDE,) * 2, np.uint8), [ring], 1) for ring in rings)
    face[: max(points[MUZZLE:OUTLINE, 1].min() + 2, 0)] = 0
    return cv2.erode(face, _NEIGHBOURS) > lips, lips > 0


def _objects(residual: np.ndarray, skin: np.ndarray, lips: np.ndarray, options: OcclusionOptions) -> np.ndarray:
    """One frame's mask. An object is solid and shows against skin; it is then followed over the lips and beyond."""
    seeds = cv2.erode(((residual > options.seed_residual) & skin).astype(np.uint8), _SQUARE) > 0
    _, blobs = cv2.connectedComponents((residual > 1).astype(np.uint8), connectivity=4)
    mask = np.zeros(residual.shape, np.uint8)
    for number in np.flatnonzero(np.bincount(blobs[seeds]) >= options.least_seed_area):
        blob = blobs == number
        blob &= residual > np.quantile(residual[blob & skin], 0.9) / options.halo_ratio
        from_outside = (blob & ~skin & ~lips).sum() >= options.least_outside_area
        if from_outside or np.median(residual[blob]) > options.strong_residual:
            mask[blob] = 1
            solid = cv2.erode((blob & (skin | lips)).astype(np.uint8), _SQUARE) & blob
            count, parts = cv2.connectedComponents(solid)
            for part in range(1, count):
                cv2.fillConvexPoly(mask, cv2.convexHull(np.argwhere(parts == part)[:, ::-1].astype(np.int32)), 1)
    return cv2.dilate(mask, _NEIGHBOURS) > 0


def _moving_residual(
    thumbnails: np.ndarray, median: np.ndarray, regressors: np.ndarray, skin: np.ndarray, options: OcclusionOptions
) -> np.ndarray:
    """(frames, side, side): what a robust regression on the mouth's shape and the head's pose leaves unexplained."""
    luma_noise = options.noise_share * (float(np.median(median[0, skin])) - BLACK)
    noise = np.array([luma_noise + options.noise_levels, *[options.noise_levels] * 2], np.float32)[:, None, None]
    seen = thumbnails - median
    seen -= np.median(seen[:, :, skin][:, :, ::5], axis=2)[..., None, None]  # a change of light on the whole face
    standardised = (regressors - regressors.mean(axis=0)) / (regressors.std(axis=0) + 1e-3)
    design = np.column_stack([np.ones(len(seen)), standardised])
    solver = np.linalg.solve(design.T @ design + options.ridge * len(seen) * np.eye(design.shape[1]), design.T)
    residual, limit = seen, 2 * noise
    for _ in range(2):  # outliers are left out of the next fit
        weights = np.tensordot(solver.astype(np.float32), seen - residual * (np.abs(residual) > limit), 1)
        residual = seen - np.tensordot(design.astype(np.float32), weights, 1)
        limit = noise + options.deviations * _sampled_median(np.abs(residual))
    return np.linalg.norm(residual / limit, axis=1)


def _static_residual(median: np.ndarray, usual: np.ndarray, skin: np.ndarray, options: OcclusionOptions) -> np.ndarray:
    """(side, side): how a block's median differs from the person's usual face, which shows objects that stay put."""
    own, theirs = (np.maximum(face[:1] - BLACK // 2, BLACK // 2) for face in (median, usual))
    change = np.concatenate([np.log(own / theirs), median[1:] - usual[1:]])
    change -= np.median(change[:, skin], axis=1)[:, None, None]
    return ((np.abs(change) / np.array(options.static_limits)[:, None, None]).max(axis=0) * skin).astype(np.float32)


def _follow_off_the_face(masks: np.ndarray, residual: np.ndarray, frames: int, options: OcclusionOptions) -> None:
    """Keep hold of an object for some frames, when it overlaps too little of the face to be found anew."""
    found = masks.reshape(len(masks), -1).max(axis=1)
    for last in np.flatnonzero(found[:-1] & ~found[1:]).tolist():
        for frame in range(last + 1, min(last + 1 + frames, len(masks))):
            strong = (residual[frame] > options.strong_residual).astype(np.uint8)
            _, blobs = cv2.connectedComponents(strong, connectivity=4)
            held = np.bincount(blobs[masks[frame - 1] & (blobs > 0)]) >= options.least_held_area
            if found[frame] or not held.any():
                break
            masks[frame] = cv2.dilate(np.isin(blobs, np.flatnonzero(held)).astype(np.uint8), _NEIGHBOURS)


def find_occlusion(track: Track, usual: np.ndarray, options: OcclusionOptions = OcclusionOptions()) -> Occlusion:
    """What is in front of the face in each frame, given the person's `median_face`."""
    shapes, cameras, angles = track.posed
    regressors = np.hstack([measure(shapes)[:, : JAW_DROP + 1], angles])
    masks, hidden = np.zeros((len(track), THUMBNAIL_SIDE, THUMBNAIL_SIDE), bool), np.zeros(len(track))
    for block in np.array_split(np.arange(len(track)), -(-len(track) // track.frames_in(options.block_s))):
        skin, _ = _zones(shapes[block].mean(axis=0), cameras[block].mean(axis=0))
        if not skin.any():
            continue
        thumbnails = track.thumbnails[block].astype(np.float32)
        median = _sampled_median(thumbnails)
        moving = _moving_residual(thumbnails, median, regressors[block], skin, options)
        residual = np.maximum(moving, _static_residual(median, usual, skin, options))
        suspect = (residual[:, skin] > options.seed_residual).sum(axis=1) >= options.least_suspect_area
        for frame, own_residual in zip(block[suspect], residual[suspect], strict=True):
            own_skin, lips = _zones(shapes[frame], cameras[frame])
            masks[frame] = _objects(own_residual, own_skin & skin, lips, options)
            hidden[frame] = masks[frame, lips].sum() / max(lips.sum(), 1)
        for way in (1, -1):
            _follow_off_the_face(
                masks[block[0] : block[-1] + 1][::way], residual[::way], track.frames_in(options.hold_s), options
            )
    return Occlusion(masks, hidden)


def mask_in_frame(mask: np.ndarray, region: np.ndarray, width: int, height: int) -> np.ndarray:
    """A thumbnail's mask over the whole frame, from 0 to 255, given the thumbnail's `lower_face_region`."""
    matrix = sampling_matrix(region, THUMBNAIL_SIDE)
    return cv2.warpAffine(mask.astype(np.uint8) * 255, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)

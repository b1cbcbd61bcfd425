"""The compositor: working out where the lips go in each frame, and drawing an exemplar there."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from lipwright.face.geometry import MUZZLE, OUTLINE, lower_face_region, measure, project
from lipwright.face.occlusion import mask_in_frame
from lipwright.media.frame import join_planes, planes
from lipwright.synthesis import patch, warp
from lipwright.synthesis.bank import Bank
from lipwright.synthesis.base_faces import BaseFaces

_DECODED_PATCHES = 8


@dataclass(frozen=True)
class CompositorOptions:
    extra_jaw: float = 0.4
    """The real jaw moves farther than the mesh's outline says, by this share."""
    antialias_below: float = 0.7
    """An exemplar drawn at less than this share of its size is blurred first, or its detail would shimmer."""
    antialias_px: float = 0.4
    most_antialias_px: float = 9
    """The width of that Gaussian in the frame's pixels, and its limit in the exemplar's."""


class Compositor:
    def __init__(self, bank: Bank, options: CompositorOptions = CompositorOptions()) -> None:
        self._bank, self._options = bank, options
        mean = bank.shapes.mean(axis=0)
        self._rim_weights = warp.rim_weights(mean)
        plane = np.column_stack([mean[:, :2], np.ones(len(mean))])
        self._lips_from_muzzle = plane[:MUZZLE] @ np.linalg.pinv(plane[MUZZLE:OUTLINE])
        self.patch = lru_cache(_DECODED_PATCHES)(lambda index: patch.unpack(bank.jpeg(index)))

    def draw(
        self,
        exemplars: np.ndarray,
        measures: np.ndarray,
        faces: BaseFaces,
        frames: Iterable[np.ndarray],
        patches: Iterable[np.ndarray] | None = None,
    ) -> Iterator[np.ndarray]:
        """Draw each exemplar on a frame, in place, warped to its row of `measures`.

        `patches` are pixels to use in place of the exemplars' own.
        """
        bank, shapes, cameras = self._bank, self._bank.shapes[exemplars], self._bank.cameras[exemplars]
        seen, sources = project(faces.shapes, faces.cameras), project(shapes, cameras)
        wanted = project(self._wanted_shapes(shapes, measures, faces), faces.cameras)
        scales = np.linalg.norm(faces.cameras[:, 0, :3], axis=1) / np.linalg.norm(cameras[:, 0, :3], axis=1)
        replacements = iter(patches or ())
        for i, (index, pixels) in enumerate(zip(exemplars.tolist(), frames, strict=False)):
            replacement = next(replacements, None)
            if faces.opacities[i] > 0:
                warp.draw(
                    pixels,
                    seen[i],
                    wanted[i],
                    self._antialiased(self.patch(index) if replacement is None else replacement, scales[i]),
                    sources[i],
                    exemplar_colours=bank.rim_colours[index],
                    weights=self._rim_weights,
                    opacity=faces.opacities[i],
                    occlusion=_occlusion(faces, i, pixels),
                )
            yield pixels

    def _antialiased(self, exemplar: np.ndarray, scale: float) -> np.ndarray:
        if scale >= self._options.antialias_below:
            return exemplar
        sigma = min(self._options.antialias_px / scale, self._options.most_antialias_px)
        return join_planes(*(cv2.GaussianBlur(plane, (0, 0), sigma) for plane in planes(exemplar)))

    def _wanted_shapes(self, exemplars: np.ndarray, measures: np.ndarray, faces: BaseFaces) -> np.ndarray:
        """The faces with these measures: the outline is each face's own, and the lips are its exemplar's."""
        opacities = faces.opacities[:, None]
        measures = opacities * (measures + faces.baselines) + (1 - opacities) * measure(faces.shapes)

        def moved(shapes: np.ndarray) -> np.ndarray:
            return shapes + np.tensordot(measures - measure(shapes), self._bank.modes, 1)

        own, theirs = moved(faces.shapes), moved(exemplars)
        lips = theirs[:, :MUZZLE] + self._lips_from_muzzle @ (own - theirs)[:, MUZZLE:OUTLINE]
        own[:, :MUZZLE] += opacities[..., None] * (lips - own[:, :MUZZLE])
        own = moved(own)
        own[:, OUTLINE:] += self._options.extra_jaw * (own - faces.shapes)[:, OUTLINE:]
        return own


def _occlusion(faces: BaseFaces, frame: int, pixels: np.ndarray) -> np.ndarray | None:
    if not faces.occlusions[frame].any():
        return None
    region, (height, width) = lower_face_region(faces.shapes[frame], faces.cameras[frame]), planes(pixels)[0].shape
    return mask_in_frame(np.unpackbits(faces.occlusions[frame], axis=1), region, width, height)

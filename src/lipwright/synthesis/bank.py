"""The exemplar bank: real mouths, each with what is needed to choose it and to warp it."""

from dataclasses import dataclass

import numpy as np

from lipwright.face.features import FEATURES
from lipwright.face.geometry import FACE_POINTS, LIP_WIDTH, MEASURES
from lipwright.face.interior import INTERIOR
from lipwright.face.normalisation import MouthSeries
from lipwright.motion.articulators import ARTICULATORS
from lipwright.motion.targets import APPEARANCE_COMPONENTS, MouthTargets
from lipwright.synthesis.warp import RIM

MAX_EXEMPLARS, MAX_BYTES = 4000, 100_000_000
CONDITIONS = 5
# Saved conditions depend on these: the differences that each count as 1.
_POSE_STEP_RAD, _SMILE_STEP, _SIDE_LIGHT_STEP, _TOP_LIGHT_STEP = 0.15, 0.04, 50, 80
_ROW_SHAPES = {
    "ends": (),
    "cameras": (2, 4),
    "shapes": (FACE_POINTS, 3),
    "rim_colours": (3, len(RIM)),
    "conditions": (CONDITIONS,),
    "quality_costs": (),
    "successors": (),
    "features": (FEATURES,),
    "skin_lumas": (),
    "states": (),
    "articulators": (len(ARTICULATORS),),
}


@dataclass(frozen=True, eq=False)
class Bank:
    jpegs: np.ndarray
    """The patches (see `patch`), one after another."""
    ends: np.ndarray
    """Where each patch's bytes end."""
    cameras: np.ndarray
    """From head coordinates to each patch's pixels."""
    shapes: np.ndarray
    rim_colours: np.ndarray
    """See `warp.rim_colours`."""
    targets: MouthTargets
    conditions: np.ndarray
    """See `conditions`."""
    quality_costs: np.ndarray
    """How blurred or small each is, from 0."""
    successors: np.ndarray
    """The exemplar from the next frame of the footage, or itself."""
    features: np.ndarray
    """The paper's visual features, with the light normalised."""
    skin_lumas: np.ndarray
    states: np.ndarray
    """The combined articulator state of the word model, or `NO_STATE`."""
    articulators: np.ndarray
    """The open-vocabulary DBN's posteriors for the exemplar's own sound, or zeros."""
    modes: np.ndarray
    """(MEASURES, FACE_POINTS, 3): how the face moves when one measure grows by 1 and the others hold."""

    def __post_init__(self) -> None:
        count = len(self.ends)
        shapes = [getattr(self, name).shape for name in _ROW_SHAPES] + [part.shape for part in self.targets.columns()]
        expected = [
            (count, *shape)
            for shape in (*_ROW_SHAPES.values(), (len(MEASURES),), (len(INTERIOR),), (APPEARANCE_COMPONENTS,))
        ]
        shaped = shapes == expected and self.modes.shape == (len(MEASURES), FACE_POINTS, 3) and self.jpegs.ndim == 1
        indexed = all(array.dtype.kind == "i" for array in (self.ends, self.successors, self.states))
        typed = self.jpegs.dtype == np.uint8 and self.shapes.dtype.kind == "f"
        if not (0 < count <= MAX_EXEMPLARS and shaped and indexed and typed):
            raise ValueError("the exemplar bank is malformed")
        if not 0 <= self.successors.min() <= self.successors.max() < count:
            raise ValueError("the exemplar bank points outside itself")

    def __len__(self) -> int:
        return len(self.ends)

    def jpeg(self, index: int) -> np.ndarray:
        return self.jpegs[self.ends[index - 1] if index else 0 : self.ends[index]]


def conditions(angles: np.ndarray, baseline: MouthSeries) -> np.ndarray:
    """(frames, CONDITIONS): yaw, pitch, smile, and the light from the side and from above, on comparable scales."""
    slow = np.column_stack([baseline.measures[:, LIP_WIDTH], baseline.features[:, 1:3]])  # the two lowest AC terms
    steps = (_SMILE_STEP, _SIDE_LIGHT_STEP, _TOP_LIGHT_STEP)
    return np.hstack([angles / _POSE_STEP_RAD, slow / steps]).astype(np.float32)

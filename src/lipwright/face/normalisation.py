"""Pose and light normalisation: separating what speech does to a face from what pose, light and expression do."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from lipwright.face.features import FEATURES, LUMA_FEATURES
from lipwright.face.geometry import LIP_OPENING, MEASURES, measure
from lipwright.face.track import Track
from lipwright.media.frame import BLACK
from lipwright.runtime.rows import Rows

DRIFT_S = 4.0
"""What changes more slowly than this is expression or light, not speech."""
POSE_RIDGE_RAD = (0.03, 0.02)
"""Yaw and pitch that vary by less than this are not trusted to explain anything: small nods only echo the speech."""
STANDARD_SKIN_LUMA, DARKEST_SKIN_LUMA = 112, 8
"""Above black: the level that skin is brought to, and the least that it is taken to have."""
_COLUMNS = len(MEASURES) + FEATURES


@dataclass(frozen=True, eq=False)
class MouthSeries(Rows):
    measures: np.ndarray
    """(frames, MEASURES)."""
    features: np.ndarray
    """(frames, FEATURES): the paper's visual features."""


def exposure(skin_luma: float) -> np.ndarray:
    """(FEATURES,) gains that bring skin to mid grey."""
    gain = STANDARD_SKIN_LUMA / max(skin_luma - BLACK, DARKEST_SKIN_LUMA)
    return np.where(np.arange(FEATURES) < LUMA_FEATURES, gain, 1.0)


def _regression_data(track: Track) -> tuple[np.ndarray, np.ndarray]:
    """A track's measures and visual features side by side, and their regressors: 1, lip opening, yaw and pitch."""
    values = np.hstack([measure(track.posed.shapes), track.features * exposure(track.skin_luma)])
    return values, np.column_stack([np.ones(len(track)), values[:, LIP_OPENING], track.posed.angles])


def _series(values: np.ndarray) -> MouthSeries:
    return MouthSeries(*np.hsplit(values.astype(np.float32), [len(MEASURES)]))


@dataclass(frozen=True)
class Normaliser:
    weights: np.ndarray
    """(4, MEASURES + FEATURES): each value's intercept, and its slope with lip opening, yaw and pitch."""

    def __post_init__(self) -> None:
        if self.weights.shape != (4, _COLUMNS):
            raise ValueError("the pose normalisation is malformed")

    @classmethod
    def fit(cls, tracks: Sequence[tuple[Track, np.ndarray]]) -> "Normaliser":
        """Fit to tracks, each given with the mask of its usable frames."""
        pairs = [[part[usable] for part in _regression_data(track)] for track, usable in tracks]
        # Slopes come from movement within a track, so that a change of session is not blamed on pose.
        values, regressors = (np.concatenate([pair[i] - pair[i].mean(axis=0) for pair in pairs]) for i in (0, 1))
        ridge = len(regressors) * np.diag([1, 1e-9, *np.square(POSE_RIDGE_RAD)])
        slopes = np.linalg.solve(regressors.T @ regressors + ridge, regressors.T @ values)
        values, regressors = (np.concatenate([pair[i] for pair in pairs]) for i in (0, 1))
        slopes[0] = values.mean(axis=0) - regressors[:, 1].mean() * slopes[1]
        return cls(slopes)

    def split(self, track: Track, usable: np.ndarray) -> tuple[MouthSeries, MouthSeries]:
        """What is seen, as the sum of two parts: the one due to speech, and the baseline due to all else."""
        values, regressors = _regression_data(track)
        weighted = np.column_stack([values - regressors @ self.weights, regressors[:, 0]]) * (usable[:, None] + 1e-4)
        width = int(DRIFT_S / track.frame_s) | 1
        for _ in range(2):  # two box filters make a triangular one
            weighted = cv2.blur(weighted, (1, min(width, 2 * len(track) + 1)), borderType=cv2.BORDER_REFLECT)
        baseline = weighted[:, :-1] / weighted[:, -1:] + regressors[:, 2:] @ self.weights[2:]
        baseline[:, LIP_OPENING] = 0
        return _series(values - baseline), _series(baseline)

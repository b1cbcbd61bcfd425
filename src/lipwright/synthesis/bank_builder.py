"""Building the bank: which frames become exemplars, and what is kept of each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from lipwright.corpus.training_set import TrainingTrack
from lipwright.face.geometry import FACE_POINTS, JAW_DROP, MEASURES, MUZZLE, OUTLINE, TOP, measure
from lipwright.media.frame import planes
from lipwright.motion.articulators import ARTICULATORS
from lipwright.motion.targets import NO_STATE, MouthTargets
from lipwright.synthesis import bank, patch, warp
from lipwright.synthesis.bank import Bank


@dataclass(frozen=True)
class BankOptions:
    run_s: float = 0.24
    """Exemplars are kept in runs this long, so that a path through them can follow real movement."""
    jpeg_bytes: float = 1.6
    """A generous guess at a patch's size, for each square of its eye span in pixels."""
    cells_per_deviation: tuple[float, ...] = (2, 1, 0.7, 0.7, 0.7)
    """Of the histogram that says how rare a mouth is: opening, width, jaw, and two appearance components."""
    good_quantile: float = 0.7
    quality_weight: float = 4.0
    """An exemplar blurrier or smaller than that quantile costs this much for each factor of e."""
    mode_frames: int = 3000
    """The most frames of each track that the deformation modes are fitted to."""
    measure_ridge: float = 1e-7
    pose_ridge: float = 1e-3
    """Of that fit, in square eye spans and square radians."""


class TrackFrame(NamedTuple):
    source: TrainingTrack
    frame: int
    """Counted from the track's first."""

    @property
    def video_frame(self) -> int:
        return self.source.track.first + self.frame

    @property
    def points(self) -> np.ndarray:
        """(FACE_POINTS, 2) in pixels."""
        return self.source.track.points[self.frame, :FACE_POINTS, :2]


class FrameLabels(NamedTuple):
    """What a method's DBN says of each frame of some tracks. See the same fields of `Bank`."""

    states: Mapping[TrainingTrack, np.ndarray] | None = None
    articulators: Mapping[TrainingTrack, np.ndarray] | None = None


class CutOut(NamedTuple):
    """What only the frame's pixels can give of an exemplar."""

    jpeg: bytes
    into_patch: np.ndarray
    """(2, 3): from the frame's pixels to the patch's."""
    rim_colours: np.ndarray
    sharpness: float

    @classmethod
    def of(cls, pixels: np.ndarray, points: np.ndarray) -> "CutOut":
        # Blur is judged on the nose, whose detail does not depend on what is said.
        (left, top), (right, bottom) = np.maximum(points[[OUTLINE + TOP - 2, MUZZLE + TOP + 2]], 0).astype(int)
        nose = planes(pixels)[0][top : bottom + 2, left : right + 2]
        sharpness = float(cv2.Laplacian(nose, cv2.CV_32F).std() / (nose.mean() + 1)) if nose.size else 0.0
        return cls(*patch.cut(pixels, points), warp.rim_colours(pixels, points), sharpness + 1e-4)


def choose_exemplars(tracks: Sequence[TrainingTrack], options: BankOptions = BankOptions()) -> list[TrackFrame]:
    """The usable frames or, if they would not fit, whole runs of them that favour the mouths seldom seen."""
    frames = [TrackFrame(one, frame) for one in tracks for frame in np.flatnonzero(one.usable).tolist()]
    span_px = min(np.median(np.concatenate([one.track.posed.eye_spans for one in tracks])), patch.LARGEST_SIDE / 2)
    most = int(min(bank.MAX_EXEMPLARS, bank.MAX_BYTES / (options.jpeg_bytes * span_px**2)))
    if len(frames) <= most:
        return frames
    targets = MouthTargets.concatenate(one.targets[one.usable] for one in tracks)
    coordinates = np.hstack([targets.measures[:, : JAW_DROP + 1], targets.appearance[:, :2]])
    cells = np.floor(coordinates / (coordinates.std(axis=0) + 1e-9) * options.cells_per_deviation)
    _, cell, counts = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
    run = np.arange(len(frames)) // tracks[0].track.frames_in(options.run_s)
    rarity = np.bincount(run, 1 / counts[cell.ravel()])
    # Weighted sampling without replacement, seeded so that the same footage gives the same bank.
    draws = np.random.default_rng(0).exponential(size=len(rarity)) / (rarity + 1e-12)
    return [frames[index] for index in np.sort(np.argsort(draws[run], kind="stable")[:most])]


def assemble_bank(
    tracks: Sequence[TrainingTrack],
    cut_outs: Mapping[TrackFrame, CutOut],
    labels: FrameLabels,
    options: BankOptions = BankOptions(),
) -> Bank:
    frames = list(cut_outs)
    while sum(len(cut_outs[frame].jpeg) for frame in frames) > bank.MAX_BYTES:  # drop every eighth run
        frames = [
            frame for index, frame in enumerate(frames) if index // tracks[0].track.frames_in(options.run_s) % 8 != 7
        ]
    cuts, index_of = [cut_outs[frame] for frame in frames], {frame: index for index, frame in enumerate(frames)}

    def gathered(columns: Mapping[TrainingTrack, np.ndarray]) -> np.ndarray:
        return np.array([columns[source][frame] for source, frame in frames])

    cameras = gathered({one: one.track.posed.cameras for one in tracks})
    homogeneous = np.concatenate([cameras, np.tile([[[0, 0, 0, 1]]], (len(cuts), 1, 1))], axis=1)
    qualities = np.array([cut.sharpness for cut in cuts]), gathered({one: one.track.posed.eye_spans for one in tracks})
    shortfalls = [np.maximum(np.log(np.quantile(values, options.good_quantile) / values), 0) for values in qualities]
    return Bank(
        jpegs=np.frombuffer(b"".join(cut.jpeg for cut in cuts), np.uint8),
        ends=np.cumsum([len(cut.jpeg) for cut in cuts]),
        cameras=(np.array([cut.into_patch for cut in cuts]) @ homogeneous).astype(np.float32),
        shapes=gathered({one: one.track.posed.shapes for one in tracks}),
        rim_colours=np.array([cut.rim_colours for cut in cuts], np.float32),
        targets=MouthTargets.from_vectors(gathered({one: one.targets.vectors for one in tracks})),
        conditions=gathered({one: bank.conditions(one.track.posed.angles, one.baseline) for one in tracks}),
        quality_costs=options.quality_weight * np.sum(shortfalls, axis=0),
        successors=np.array([index_of.get(at._replace(frame=at.frame + 1), own) for at, own in index_of.items()]),
        features=gathered({one: one.mouth.features for one in tracks}),
        skin_lumas=np.array([source.track.skin_luma for source, _ in frames], np.float32),
        states=gathered(labels.states) if labels.states else np.full(len(frames), NO_STATE),
        articulators=gathered(labels.articulators)
        if labels.articulators
        else np.zeros((len(frames), len(ARTICULATORS))),
        modes=_deformation_modes(tracks, options),
    )


def _deformation_modes(tracks: Sequence[TrainingTrack], options: BankOptions) -> np.ndarray:
    """Regress the face's points on its measures, with pose allowed for. Each track is taken about its own mean."""

    def centred(columns: Sequence[np.ndarray]) -> np.ndarray:
        parts = [column[one.usable][: options.mode_frames] for one, column in zip(tracks, columns, strict=True)]
        return np.concatenate([part - part.mean(axis=0) for part in parts])

    shapes, angles = (
        centred([one.track.posed.shapes for one in tracks]),
        centred([o.track.posed.angles for o in tracks]),
    )
    regressors = np.hstack([measure(shapes), angles]).astype(float)
    ridge = np.diag([options.measure_ridge] * len(MEASURES) + [options.pose_ridge] * angles.shape[1])
    slopes = np.linalg.solve(regressors.T @ regressors + ridge, regressors.T @ shapes.reshape(len(shapes), -1))
    modes = slopes[: len(MEASURES)].reshape(-1, FACE_POINTS, 3)
    # The nose and the cheeks under the eyes belong to the skull, and the jaw's corners barely move.
    modes[:, :, 1] -= modes[:, MUZZLE + TOP, 1:2]
    modes[:, MUZZLE + TOP - 1 : MUZZLE + TOP + 2] = modes[:, OUTLINE + 1 : OUTLINE + 2 * TOP] = 0
    return modes.astype(np.float32)

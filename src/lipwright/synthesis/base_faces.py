"""The face to draw on in each frame of a base video, and how strongly."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lipwright.corpus.speaker import Speaker
from lipwright.face.geometry import FACE_POINTS, MEASURES
from lipwright.face.occlusion import find_occlusion
from lipwright.face.track import DRAWING_LIMITS, LEARNING_LIMITS, THUMBNAIL_SIDE, FaceTracks, Track
from lipwright.runtime.rows import Rows, runs
from lipwright.synthesis.bank import CONDITIONS, conditions

FADE_S = 0.16
"""How long drawing takes to fade in or out."""
SHORTEST_S = 0.5
"""A shorter stretch is left alone, unless it is a whole shot."""
MOST_HIDDEN, CLEAR = 0.7, 0.35
"""Shares of the lips that are hidden: the most at which they are drawn, and the most that counts as a clear view."""
_ROW_SHAPES = ((), (FACE_POINTS, 3), (2, 4), (len(MEASURES),), (CONDITIONS,), (THUMBNAIL_SIDE, THUMBNAIL_SIDE // 8))


@dataclass(frozen=True, eq=False)
class BaseFaces(Rows):
    opacities: np.ndarray
    """From 0, where the frame is left untouched, to 1."""
    shapes: np.ndarray
    cameras: np.ndarray
    """These two are as in `geometry.Posed`."""
    baselines: np.ndarray
    """What pose and expression add to the `MEASURES`."""
    conditions: np.ndarray
    """See `bank.conditions`."""
    occlusions: np.ndarray
    """`Occlusion.masks`, eight cells to a byte."""

    def __post_init__(self) -> None:
        shaped = [column.shape for column in self.columns()] == [(self.opacities.size, *row) for row in _ROW_SHAPES]
        if not (shaped and self.occlusions.dtype == np.uint8 and self.shapes.dtype.kind == "f"):
            raise ValueError("the face track is malformed")

    @classmethod
    def blank(cls, frames: int) -> "BaseFaces":
        *measured, masks = ((frames, *row) for row in _ROW_SHAPES)
        return cls(*(np.zeros(shape, np.float32) for shape in measured), *[np.zeros(masks, np.uint8)])


def fade(inside_s: np.ndarray) -> np.ndarray:
    """The opacity at some time inside the edge of what is drawn."""
    share = np.clip(inside_s / FADE_S, 0, 1)
    return share * share * (3 - 2 * share)


def base_faces(video: FaceTracks, tracks: Sequence[Track], speaker: Speaker) -> BaseFaces:
    """Where to draw in a video, given the speaker's tracks in it."""
    faces, drawable = BaseFaces.blank(len(video.times_s)), np.zeros(len(video.times_s), bool)
    for track in tracks:
        span, posed = slice(track.first, track.frames.stop), track.posed
        occlusion, in_view = find_occlusion(track, speaker.median_face), track.within(DRAWING_LIMITS)
        _, baseline = speaker.normaliser.split(track, in_view & ~occlusion.present)
        faces.shapes[span], faces.cameras[span] = posed.shapes, posed.cameras
        faces.baselines[span], faces.conditions[span] = baseline.measures, conditions(posed.angles, baseline)
        faces.occlusions[span] = np.packbits(occlusion.masks, axis=2)
        # Hysteresis: a stretch within the limits counts only if it also comes well within them.
        clear = track.within(LEARNING_LIMITS) & (occlusion.lips_hidden < CLEAR)
        for start, end in runs(in_view & (occlusion.lips_hidden < MOST_HIDDEN)):
            drawable[span][start:end] = clear[start:end].any()
    faces.opacities[:] = _opacities(video, drawable)
    return faces


def _opacities(video: FaceTracks, drawable: np.ndarray) -> np.ndarray:
    times_s, frame_s, opacities = video.times_s, float(1 / video.format.rate), np.zeros(len(drawable))
    for first, stop in zip(video.cuts, [*video.cuts[1:], len(times_s)], strict=True):
        for start, end in first + runs(drawable[first:stop]):
            # At a cut there is nothing to fade from.
            from_s = -np.inf if start == first else times_s[start] - frame_s
            until_s = np.inf if end == stop else times_s[end - 1] + frame_s
            if until_s - from_s >= SHORTEST_S:
                opacities[start:end] = fade(np.minimum(times_s[start:end] - from_s, until_s - times_s[start:end]))
    return opacities

"""The face tracks of a video."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lipwright.face.geometry import LIP_OPENING, Posed, measure, pose
from lipwright.media.frame import VideoFormat

THUMBNAIL_SIDE = 32
SHORTEST_TRACK = 3
"""In frames: the fewest from which a frame rate and a velocity can be had."""


class ViewLimits(NamedTuple):
    """How far a face may be turned, and how small it may be."""

    yaw_deg: float
    pitch_deg: float
    eye_span_px: float

    def tightened(self, share: float) -> "ViewLimits":
        return ViewLimits(self.yaw_deg * share, self.pitch_deg * share, self.eye_span_px / share)


DRAWING_LIMITS = ViewLimits(38, 32, 24)
LEARNING_LIMITS = DRAWING_LIMITS.tightened(0.85)


@dataclass(frozen=True, eq=False)
class Track:
    """One face in consecutive frames of one shot."""

    first: int
    """The number of its first frame in the video."""
    times_s: np.ndarray
    points: np.ndarray
    """(frames, geometry.KEPT, 3) in pixels."""
    features: np.ndarray
    """(frames, 98): the paper's visual features."""
    interior: np.ndarray
    """(frames, INTERIOR): see `interior.measure_interior`."""
    thumbnails: np.ndarray
    """(frames, 3, THUMBNAIL_SIDE, THUMBNAIL_SIDE) uint8 YUV of the lower face."""
    descriptor: np.ndarray
    """See `identity.descriptor`."""
    skin_luma: float

    def __len__(self) -> int:
        return len(self.times_s)

    @property
    def frames(self) -> range:
        """The numbers of its frames in the video."""
        return range(self.first, self.first + len(self))

    @cached_property
    def frame_s(self) -> float:
        """The usual time from one frame to the next."""
        return float(np.median(np.diff(self.times_s)))

    @property
    def duration_s(self) -> float:
        return len(self) * self.frame_s

    def frames_in(self, seconds: float) -> int:
        """At least one."""
        return max(round(seconds / self.frame_s), 1)

    @cached_property
    def posed(self) -> Posed:
        return pose(self.points)

    @property
    def lip_opening(self) -> np.ndarray:
        return measure(self.posed.shapes)[:, LIP_OPENING]

    def within(self, limits: ViewLimits) -> np.ndarray:
        """Which frames are within some limits of pose and size."""
        turned = np.abs(self.posed.angles) > np.radians([limits.yaw_deg, limits.pitch_deg])
        return ~turned.any(axis=1) & (self.posed.eye_spans >= limits.eye_span_px)

    def overlaps(self, other: "Track") -> bool:
        return self.first < other.frames.stop and other.first < self.frames.stop


@dataclass(frozen=True, eq=False)
class FaceTracks:
    """Every face in a video, with the video's frame times and shots."""

    format: VideoFormat
    origin_s: float
    """The first frame's timestamp in the file. Other times count from it."""
    times_s: np.ndarray
    cuts: np.ndarray
    """The first frame of each shot."""
    tracks: list[Track]

    @property
    def duration_s(self) -> float:
        return float(self.times_s[-1] + 1 / self.format.rate)

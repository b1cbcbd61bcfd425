"""Choosing the stretch of footage that becomes the idle loop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lipwright.corpus.speaker import Speaker
from lipwright.corpus.training_set import TrainingTrack
from lipwright.face.geometry import FACE_POINTS
from lipwright.media.memory_video import MemoryVideo
from lipwright.runtime.rows import runs
from lipwright.synthesis.bank import conditions
from lipwright.synthesis.base_faces import base_faces
from lipwright.synthesis.base_video import IdleLoop

MAX_BYTES = 70_000_000


@dataclass(frozen=True)
class LoopOptions:
    longest_s: float = 30.0
    size_exponent: float = 0.5
    """A stretch is worth its length, times the face's size to this power."""
    halving_distance: float = 3.0
    """That worth is halved at this distance from the typical `bank.conditions`."""
    trim_share: float = 1 / 8
    """How much of each end may be given up, to turn back where the head is still."""
    speed_smoothing_s: float = 0.08
    """The half-width of the window over which the head's speed is averaged."""


class Stretch(NamedTuple):
    source: TrainingTrack
    frames: np.ndarray
    """Counted from the track's first."""

    @property
    def video_frames(self) -> range:
        return self.source.track.frames[self.frames[0] : self.frames[-1] + 1]

    def stillest(self, among: np.ndarray, options: LoopOptions) -> int:
        """The frame at which the head moves least, so that turning back there shows no jolt."""
        velocities = np.gradient(self.source.track.points[:, FACE_POINTS:, :2], axis=0)
        speed, half = (
            np.linalg.norm(velocities, axis=2).mean(axis=1),
            self.source.track.frames_in(options.speed_smoothing_s),
        )
        triangle = half + 1 - np.abs(np.arange(-half, half + 1))
        return int(among[np.argmin(np.convolve(np.pad(speed, half, "edge"), triangle, "valid")[among])])


def choose_stretch(tracks: Sequence[TrainingTrack], options: LoopOptions = LoopOptions()) -> Stretch:
    """Usable frames of one track: long, large, and typical in pose and light."""
    own = {one: conditions(one.track.posed.angles, one.baseline) for one in tracks}
    typical = np.median(np.concatenate(list(own.values())), axis=0)

    def worth(stretch: Stretch) -> float:
        track, frames = stretch.source.track, stretch.frames
        distance = np.linalg.norm(own[stretch.source][frames] - typical, axis=1).mean()
        size = track.posed.eye_spans[frames[0]] ** options.size_exponent
        return np.ptp(track.times_s[frames]) * size / (options.halving_distance + distance)

    stretches = []
    for one in tracks:
        for start, end in runs(one.usable):
            elapsed_s = one.track.times_s[start:end] - one.track.times_s[start]
            stretches.append(Stretch(one, start + np.flatnonzero(elapsed_s <= options.longest_s)))
    best = max(stretches, key=worth)
    first = best.stillest(best.frames[: int(len(best.frames) * options.trim_share) + 1], options)
    return best._replace(frames=best.frames[best.frames >= first])


def assemble_loop(
    stretch: Stretch, video: MemoryVideo, speaker: Speaker, options: LoopOptions = LoopOptions()
) -> IdleLoop:
    """`video` holds the stretch, or as much of it as there was room for."""
    frames, source = stretch.frames[: len(video)], stretch.source
    frames = frames[frames <= stretch.stillest(frames[-(int(len(frames) * options.trim_share) + 1) :], options)]
    faces = base_faces(source.clip.faces, [source.track], speaker)[source.track.first + frames]
    faces.opacities[:] = 1
    return IdleLoop(
        replace(video, data=video.data[: video.ends[len(frames) - 1]], ends=video.ends[: len(frames)]), faces
    )

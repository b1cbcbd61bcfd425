"""A known speaker, and their mouth as measured in any video of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lipwright.corpus.people import tracks_of
from lipwright.face import identity
from lipwright.face.features import FEATURES
from lipwright.face.geometry import LIP_OPENING
from lipwright.face.normalisation import MouthSeries, Normaliser
from lipwright.face.occlusion import find_occlusion
from lipwright.face.track import LEARNING_LIMITS, THUMBNAIL_SIDE, Track
from lipwright.motion.series import at_times
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.progress import Advance
from lipwright.words.utterances import VIDEO_RATE_HZ

OCCLUSION_MARGIN_S = 0.12
"""An object's edge is there this long before and after it can be told from the face."""


@dataclass(frozen=True, eq=False)
class SpeakerTrack:
    """One track of the speaker, measured."""

    track: Track
    usable: np.ndarray
    """The frames that face the camera with nothing in the way."""
    mouth: MouthSeries
    baseline: MouthSeries
    """These two are from `Normaliser.split`."""
    offset_s: float
    """How late the clip's sound is."""

    @property
    def sound_times_s(self) -> np.ndarray:
        """Each frame's time on the sound's clock."""
        return self.track.times_s + self.offset_s


class VisualStream(NamedTuple):
    """(frames,) lip opening and (frames, 98) features, at 25 Hz on the sound's clock, and NaN where unseen."""

    opening: np.ndarray
    features: np.ndarray

    @classmethod
    def of(cls, tracks: Sequence[SpeakerTrack], duration_s: float) -> "VisualStream":
        times_s, reach_s = np.arange(round(duration_s * VIDEO_RATE_HZ)) / VIDEO_RATE_HZ, 0.5 / VIDEO_RATE_HZ + 1e-3
        stream = cls(np.full(len(times_s), np.nan, np.float32), np.full((len(times_s), FEATURES), np.nan, np.float32))
        for one in tracks:
            own_s = one.sound_times_s
            rows = np.arange(*np.searchsorted(times_s, [own_s[0] - reach_s, own_s[-1] + reach_s]))
            position = np.interp(times_s[rows], own_s, np.arange(len(own_s)))
            usable = one.usable[position.round().astype(int)]
            for column, values in zip(stream, (one.mouth.measures[:, LIP_OPENING], one.mouth.features), strict=True):
                column[rows] = at_times(values, position, 1)
                column[rows[~usable]] = np.nan
        return stream


def usable_frames(track: Track, median_face: np.ndarray) -> np.ndarray:
    margin = track.frames_in(OCCLUSION_MARGIN_S)
    occluded = np.convolve(find_occlusion(track, median_face).present, np.ones(2 * margin + 1))
    return track.within(LEARNING_LIMITS) & (occluded[margin : margin + len(track)] == 0)


@dataclass(frozen=True, eq=False)
class Speaker:
    """What training learned of a person's face."""

    descriptors: np.ndarray
    """(some, identity.SIZE)."""
    median_face: np.ndarray
    """See `occlusion.median_face`."""
    normaliser: Normaliser

    def __post_init__(self) -> None:
        known = self.descriptors.shape[1:] == (identity.SIZE,) and len(self.descriptors)
        if not (known and self.median_face.shape == (3, THUMBNAIL_SIDE, THUMBNAIL_SIDE)):
            raise ValueError("the description of the face is malformed")

    def measure(self, track: Track, offset_s: float) -> SpeakerTrack:
        usable = usable_frames(track, self.median_face)
        return SpeakerTrack(track, usable, *self.normaliser.split(track, usable), offset_s)

    def measure_video(
        self, video: Path, offset_s: float, face: int | None, advance: Advance
    ) -> tuple[list[SpeakerTrack], VisualStream]:
        """Find the speaker in a video whose sound is `offset_s` late."""
        from lipwright.face.tracker import track_faces  # LiteRT is slow to import, and sound alone does not need it

        faces = track_faces(video, advance=advance)
        tracks = [self.measure(track, offset_s) for track in tracks_of(self.descriptors, faces, face, video)]
        stream = VisualStream.of(tracks, faces.duration_s)
        if np.isnan(stream.opening).all():
            raise LipwrightError(f"{video}: the mouth is never seen well")
        return tracks, stream

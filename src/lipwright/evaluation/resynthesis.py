"""Resynthesis: having an avatar say a clip's sound, and measuring the result as if it were footage."""

import wave
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lipwright.api.rendering import render
from lipwright.avatar.avatar import Avatar
from lipwright.corpus.speaker import SpeakerTrack, VisualStream
from lipwright.face import identity
from lipwright.face.crop import crop
from lipwright.face.features import MOUTH_SIDE
from lipwright.face.geometry import lower_face_region, mouth_region
from lipwright.face.tracker import track_faces
from lipwright.media.sound import SPEECH_RATE
from lipwright.media.video import read_frames
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.progress import Advance
from lipwright.words.utterances import VIDEO_RATE_HZ

FACE_SIDE = 192


class Picture(NamedTuple):
    """A frame, and the face in it."""

    pixels: np.ndarray
    shape: np.ndarray
    camera: np.ndarray
    skin_luma: float

    def mouth(self) -> np.ndarray:
        return crop(self.pixels, mouth_region(self.shape, self.camera), MOUTH_SIDE)

    def lower_face(self) -> np.ndarray:
        return crop(self.pixels, lower_face_region(self.shape, self.camera), FACE_SIDE)


class MeasuredVideo(NamedTuple):
    """A video, real or drawn, with the speaker found in it."""

    path: Path
    tracks: Sequence[SpeakerTrack]
    mouth: VisualStream

    def pictures(self, rows: np.ndarray) -> Iterator[Picture]:
        """The picture nearest to each of some rising rows of `mouth`."""
        frames = sorted(
            ((time_s, one.track, at) for one in self.tracks for at, time_s in enumerate(one.sound_times_s)),
            key=lambda frame: frame[0],
        )
        nearest = np.interp(rows / VIDEO_RATE_HZ, [time_s for time_s, *_ in frames], np.arange(len(frames)))
        decoded, reached = enumerate(read_frames(self.path)), -1
        for _, track, at in (frames[i] for i in nearest.round().astype(int)):
            while reached < track.frames[at]:
                reached, frame = next(decoded)
            yield Picture(frame.pixels, track.posed.shapes[at], track.posed.cameras[at], track.skin_luma)


def write_speech(path: Path, samples: np.ndarray) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SPEECH_RATE, 0, "NONE", ""))
        file.writeframes((samples / max(np.abs(samples).max(), 1) * 32767).round().astype("<i2").tobytes())


def resynthesize(
    avatar: Avatar, samples: np.ndarray, sound: Path, output: Path, name: Path, advance: Advance
) -> MeasuredVideo:
    """Render a sound on the avatar's own footage, so that nothing of the real picture can leak in."""
    render(avatar, sound, output, quality="lossless", progress=lambda *_: advance(0))
    seen = track_faces(output, advance=lambda _: advance(0))
    if not seen.tracks:
        raise LipwrightError(f"{name}: no face was found in its rendering")
    known = avatar.speaker.descriptors
    track = min(seen.tracks, key=lambda one: (identity.distances([one.descriptor], known).min(), -len(one)))
    tracks = [avatar.speaker.measure(track, offset_s=0.0)]
    mouth = VisualStream.of(tracks, seen.duration_s)
    estimate = avatar.model.estimate_features(samples, np.arange(len(mouth.opening)) / VIDEO_RATE_HZ, avatar.bank)
    return MeasuredVideo(output, tracks, mouth if estimate is None else mouth._replace(features=estimate))

"""Small productions built from the generated sample or the recordings, and ways to see what was drawn on them."""

from fractions import Fraction
from typing import NamedTuple

import cv2
import numpy as np
from scipy.io import wavfile

from lipwright.face.geometry import measure
from lipwright.face.tracker import track_faces
from lipwright.media.frame import Frame, VideoFormat, planes
from lipwright.media.sound import read_speech
from lipwright.media.soundtrack import Soundtrack
from lipwright.media.video import read_frames
from lipwright.media.writer import write_video


class Scene(NamedTuple):
    pictures: list
    sound: np.ndarray

    def __add__(self, other):
        return Scene(self.pictures + other.pictures, np.concatenate([self.sound, other.sound]))

    def mapped(self, change):
        """With `change(picture, number)` in place of each RGB picture."""
        return self._replace(pictures=[change(picture.copy(), i) for i, picture in enumerate(self.pictures)])

    def write(self, path, rate=Fraction(25)):
        height, width = self.pictures[0].shape[:2]
        frames = (Frame(float(i / rate), cv2.cvtColor(p, cv2.COLOR_RGB2YUV_I420)) for i, p in enumerate(self.pictures))
        sound = Soundtrack(wav(path.with_suffix(".wav"), self.sound))
        write_video(path, frames, VideoFormat(width, height, rate.numerator, rate.denominator), sound, threads=1)
        return path


def wav(path, samples):
    wavfile.write(path, 16000, np.asarray(samples, np.float32))
    return path


def speech(path):
    return np.concatenate(list(read_speech(path)))


def scene(path, frames=None):
    pictures = [cv2.cvtColor(frame.pixels, cv2.COLOR_YUV2RGB_I420) for frame in read_frames(path)][:frames]
    return Scene(pictures, np.pad(speech(path), (0, 16000))[: 640 * len(pictures)])


def changes(source, output):
    """(frames, height, width): where the luma of a lossless output differs from its source's."""
    pairs = zip(read_frames(source), read_frames(output), strict=False)
    return np.array([np.abs(planes(a.pixels)[0].astype(np.int16) - planes(b.pixels)[0]) for a, b in pairs], np.uint8)


def identical(source, output):
    """For each frame, whether a lossless output is its source in every plane."""
    pairs = zip(read_frames(source), read_frames(output), strict=False)
    return np.array([np.array_equal(a.pixels, b.pixels) for a, b in pairs])


def mouth(path):
    """(frames, MEASURES) of the face in a video."""
    return measure(max(track_faces(path).tracks, key=len).posed.shapes)


def r(a, b):
    length = min(len(a), len(b))
    return np.corrcoef(a[:length], b[:length])[0, 1]

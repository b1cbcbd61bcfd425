"""Driving the render loop from live sound: what waits to be played, and the trajectory that goes with it."""

import math
from functools import cached_property

import numpy as np

from lipwright.avatar.avatar import Avatar
from lipwright.media.sound import SPEECH_RATE, Resampler, sound_frame
from lipwright.motion.trajectory import Trajectory
from lipwright.speech import encoder

STEP = 4
"""Encoder frames settled at a time. Each step reads all the encoder's weights, so smaller ones cost more."""
RESAMPLING_S = 0.005
_SAMPLE_BYTES = 4


def chunking_within(look_ahead_s: float) -> encoder.Chunking:
    """The chunking that hears furthest, and still knows the mouth once `look_ahead_s` more has been heard."""
    # One frame is kept back, as a picture may fall between two and need both.
    frames = int((look_ahead_s - RESAMPLING_S - encoder.AFTER / SPEECH_RATE) * encoder.RATE) - 1
    step = min(STEP, frames // 2)
    return encoder.Chunking(step, frames - step)


class QueuedUtterance:
    """The models hear exactly the look-ahead past what is played, so how the sound arrived makes no difference."""

    def __init__(self, number: int, avatar: Avatar, rate: int, look_ahead_s: float) -> None:
        self.number, self.played, self.ended = number, 0, False
        self._avatar, self._rate, self._chunking = avatar, rate, chunking_within(look_ahead_s)
        self._look_ahead, self._heard = math.ceil(look_ahead_s * rate), 0
        self._sound = bytearray()  # grows at one end and shrinks at the other without copying

    @cached_property
    def _stream(self) -> tuple[Resampler, Trajectory]:
        """Made when first needed, so that a waiting utterance holds nothing but its sound."""
        return Resampler(), self._avatar.trajectory(self._chunking)

    @property
    def waiting(self) -> int:
        """Samples not yet played."""
        return len(self._sound) // _SAMPLE_BYTES

    def add(self, samples: np.ndarray) -> None:
        self._sound += samples.tobytes()

    def can_play(self, count: int) -> bool:
        return self.ended or self.waiting > max(self._look_ahead, count)

    def play(self, count: int) -> tuple[Trajectory, np.ndarray]:
        """The trajectory, known as far as now, and the next `count` samples, padded with silence at the end."""
        resampler, trajectory = self._stream
        reach = max(self._look_ahead, count)
        if len(unheard := self._samples(self._heard - self.played, reach)):
            trajectory.push(resampler.convert(sound_frame(unheard, self._rate))[0])
            self._heard += len(unheard)
        if self.waiting <= reach and not trajectory.finished:
            trajectory.push(resampler.convert(None)[0])
            trajectory.finish()
        sound = self._samples(0, count)
        del self._sound[: count * _SAMPLE_BYTES]
        self.played += len(sound)
        return trajectory, np.pad(sound, (0, count - len(sound)))

    def _samples(self, start: int, stop: int) -> np.ndarray:
        return np.frombuffer(self._sound[start * _SAMPLE_BYTES : stop * _SAMPLE_BYTES], np.float32)

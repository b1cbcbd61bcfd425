"""`Session`: push sound, pull frames."""

import threading
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lipwright.avatar.avatar import Avatar, opened
from lipwright.media.frame import to_rgb
from lipwright.media.sound import SPEECH_RATE
from lipwright.renderer.live import QueuedUtterance
from lipwright.renderer.loop import Renderer, RenderOptions
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import StrPath
from lipwright.runtime.threads import single_threaded_blas

LOOK_AHEAD_MS = 320
LOOK_AHEADS_MS, RATES = (120, 2000), (8000, 192_000)
MAX_QUEUED_S, MAX_UTTERANCES = 300, 1000
FULL_SCALE = 32768


class LiveFrame(NamedTuple):
    time_s: float
    """On the session's clock, which each frame advances by one period."""
    pixels: np.ndarray
    """(height * 3 / 2, width) uint8: I420."""
    sound: np.ndarray
    """What to play from this frame to the next: float32 mono at the session's rate."""
    utterance: int | None
    """Whose sound that is, counted from 0, or None where the session filled in silence."""
    last: bool
    """Whether the utterance ends here."""


class Interruption(NamedTuple):
    utterance: int | None
    """The one that was playing or about to, if any."""
    played_s: float
    """How much of it had been pulled."""
    dropped_s: float
    """The rest of it, and all that was queued behind it."""


class Session:
    """An avatar that speaks sound as it arrives, and idles in between.

    The caller keeps the time: `pull` once a frame period to follow a clock, or take `frames` to follow the sound.
    One thread may pull while others push, end and interrupt.

    Args:
        rate: samples a second of the sound, both in and out.
        look_ahead_ms: how much sound past a frame's time must have been pushed before that frame can speak.
        strength: scales the articulation, from 0 for a still mouth to 2.
    """

    def __init__(
        self,
        avatar: Avatar | StrPath,
        *,
        rate: int = SPEECH_RATE,
        look_ahead_ms: float = LOOK_AHEAD_MS,
        strength: float = 1.0,
    ) -> None:
        for name, value, (least, most) in (("rate", rate, RATES), ("look_ahead_ms", look_ahead_ms, LOOK_AHEADS_MS)):
            if not least <= value <= most:
                raise LipwrightError(f"{name} must be from {least} to {most}, not {value}")
        self._avatar = opened(avatar)
        self._renderer = Renderer(self._avatar, self._avatar.loop, RenderOptions(strength=strength))
        self.format, self.rate, self.look_ahead_ms = self._avatar.loop.format, int(rate), look_ahead_ms
        self._queue, self._utterances, self._odd_byte = deque[QueuedUtterance](), 0, b""
        self._lock = threading.Lock()
        self._warm_up()

    @property
    def queued_s(self) -> float:
        """How much sound has been pushed and not yet pulled."""
        with self._lock:
            return self._queued_s()

    def push(self, sound: np.ndarray | bytes) -> None:
        """Queue mono sound: floats from -1 to 1, int16, or the bytes of little-endian int16. Never waits for frames."""
        with self._lock:
            odd_byte = b""
            if isinstance(sound, bytes | bytearray):
                data = self._odd_byte + sound
                sound, odd_byte = np.frombuffer(data, "<i2", len(data) // 2), data[len(data) // 2 * 2 :]
            if len(samples := _as_floats(np.asarray(sound))):
                self._enqueue(samples)
            self._odd_byte = odd_byte

    def end_utterance(self) -> None:
        """Let the tail play without waiting for a look-ahead. The next sound starts a new utterance."""
        with self._lock:
            self._odd_byte = b""
            if self._queue:
                self._queue[-1].ended = True

    def interrupt(self) -> Interruption:
        """Drop all queued sound. The mouth is shut within 0.12 s."""
        with self._lock:
            number, played = (self._queue[0].number, self._queue[0].played) if self._queue else (None, 0)
            interruption = Interruption(number, played / self.rate, self._queued_s())
            self._queue.clear()
            self._odd_byte = b""
            return interruption

    def pull(self) -> LiveFrame:
        """The next frame: of speech if enough has been pushed, or else silent, with the mouth coming to rest."""
        with single_threaded_blas():
            with self._lock:
                count, [time_s] = self._next_samples(), self._renderer.upcoming_s(1)
                speech, start_s, sound, number, last = None, 0.0, np.zeros(count, np.float32), None, False
                if self._queue and (utterance := self._queue[0]).can_play(count):
                    start_s, number = time_s - utterance.played / self.rate, utterance.number
                    speech, sound = utterance.play(count)
                    if last := not utterance.waiting:
                        self._queue.popleft()
                self._renderer.follow(speech, start_s)
            [frame] = self._renderer.pull(1)
        return LiveFrame(*frame, sound, number, last)

    def frames(self) -> Iterator[LiveFrame]:
        """The frames that the sound so far allows, then any that shut the mouth after it. None waits or idles."""
        while self._has_frame():
            yield self.pull()

    def rgb(self, frame: LiveFrame) -> np.ndarray:
        """A frame's picture as (height, width, 3) uint8."""
        return to_rgb(frame.pixels, self.format.matrix)

    def _queued_s(self) -> float:
        return sum(utterance.waiting for utterance in self._queue) / self.rate

    def _enqueue(self, samples: np.ndarray) -> None:
        fresh = not self._queue or self._queue[-1].ended
        if self._queued_s() + len(samples) / self.rate > MAX_QUEUED_S or len(self._queue) + fresh > MAX_UTTERANCES:
            raise LipwrightError(
                f"at most {MAX_QUEUED_S} s of sound, in {MAX_UTTERANCES} utterances, may wait; push more once it plays"
            )
        if fresh:
            self._queue.append(self._new_utterance())
            self._utterances += 1
        self._queue[-1].add(samples)

    def _new_utterance(self) -> QueuedUtterance:
        return QueuedUtterance(self._utterances, self._avatar, self.rate, self.look_ahead_ms / 1000)

    def _next_samples(self) -> int:
        """The next frame's share of the sound, counted from the session's start so that no rounding adds up."""
        a_frame, number = self.rate / self.format.rate, self._renderer.number
        return round((number + 1) * a_frame) - round(number * a_frame)

    def _has_frame(self) -> bool:
        with self._lock:
            if self._queue:
                return self._queue[0].can_play(self._next_samples())
            return not self._renderer.at_rest

    def _warm_up(self) -> None:
        """Load the encoder and the kernels now, not while someone waits for the first word."""
        utterance, renderer = self._new_utterance(), Renderer(self._avatar, self._avatar.loop)
        utterance.add(np.zeros(self.rate // 10, np.float32))
        with single_threaded_blas():
            renderer.follow(utterance.play(1)[0])
            next(renderer.pull(1))


def _as_floats(sound: np.ndarray) -> np.ndarray:
    if sound.ndim != 1 or not (sound.dtype.kind == "f" or sound.dtype == np.int16):
        raise LipwrightError(f"sound must be one channel of floats or int16, not {sound.dtype} of shape {sound.shape}")
    scaled = sound if sound.dtype.kind == "f" else sound / FULL_SCALE
    return np.clip(np.nan_to_num(scaled), -1, 1).astype(np.float32)

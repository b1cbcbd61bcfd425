"""The mouth's targets over time, for sound that arrives in chunks."""

from collections.abc import Iterable
from typing import Generic, Protocol, TypeVar

import numpy as np

from lipwright.media.sound import SPEECH_RATE
from lipwright.motion.targets import Targets

Kind = TypeVar("Kind", bound=Targets)
Kind_co = TypeVar("Kind_co", bound=Targets, covariant=True)


class TargetStream(Protocol[Kind_co]):
    """Turns 16 kHz sound into consecutive pieces of targets."""

    rate: int
    """Rows a second."""

    def push(self, samples: np.ndarray) -> Iterable[Kind_co]: ...

    def finish(self) -> Iterable[Kind_co]: ...


class Trajectory(Generic[Kind]):
    """Holds a stream's rows until they are asked for. `rest` is one row, for sound too short to give any."""

    def __init__(self, stream: TargetStream[Kind], rest: Kind) -> None:
        self._stream, self._rest = stream, rest
        self._rows, self._dropped = rest[:0], 0
        self._samples, self.finished = 0, False

    @property
    def heard_s(self) -> float:
        return self._samples / SPEECH_RATE

    @property
    def end_s(self) -> float:
        """When the sound ends, or infinity while that is not known."""
        return self.heard_s if self.finished else np.inf

    @property
    def known_s(self) -> float:
        """The last time for which `at` has its answer."""
        return np.inf if self.finished else (self._dropped + len(self._rows) - 1) / self._stream.rate

    def push(self, samples: np.ndarray) -> None:
        self._samples += len(samples)
        self._rows = self._rows.concatenate([self._rows, *self._stream.push(samples)])

    def finish(self) -> None:
        self._rows, self.finished = self._rows.concatenate([self._rows, *self._stream.finish()]), True

    def at(self, times_s: np.ndarray) -> Kind:
        """The targets at some rising times. What comes before the last of them is forgotten."""
        rate, rows = self._stream.rate, self._rows if len(self._rows) else self._rest
        targets = rows.at(times_s - self._dropped / rate, rate)
        done = int(np.clip(times_s[-1] * rate - self._dropped - 1, 0, len(rows) - 1))
        self._rows, self._dropped = self._rows[done:], self._dropped + done
        return targets

    def of_whole(self, samples: np.ndarray, times_s: np.ndarray) -> Kind:
        """The targets for a sound that is all here."""
        self.push(samples)
        self.finish()
        return self.at(times_s)

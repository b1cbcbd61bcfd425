"""From one sound file to its cues or its curves."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lipwright.media.container import probe
from lipwright.media.sound import SPEECH_RATE, read_speech
from lipwright.motion.acoustic_model import AcousticModel, Articulation
from lipwright.motion.open_vocabulary import hint_from
from lipwright.motion.prior_file import load_prior
from lipwright.mouth_cues.alphabets import Alphabet
from lipwright.mouth_cues.curves import CURVES, eased, weights
from lipwright.mouth_cues.timeline import TICKS_PER_S, Cue, choose, timed
from lipwright.runtime.errors import LipwrightError
from lipwright.speech.encoder import HOP, RATE

MARGIN = 10
"""Frames of silence put before and after the sound. Without them a syllable trimmed tight is heard as noise."""


class Cues(NamedTuple):
    sound: Path
    duration_s: float
    cues: list[Cue]
    rest: str
    """The symbol for a mouth at rest, with which some formats end."""


class Curves(NamedTuple):
    sound: Path
    duration_s: float
    weights: np.ndarray
    """(frames, names). Row k is at k / rate_hz seconds."""
    names: tuple[str, ...] = CURVES
    rate_hz: int = RATE


class _Recording:
    def __init__(self, path: Path, advance: Callable[[float], None]) -> None:
        self._path, self._advance, self._samples = path, advance, 0

    @property
    def duration_s(self) -> float:
        """Of what has been read, rounded down."""
        return self._samples * TICKS_PER_S // SPEECH_RATE / TICKS_PER_S

    def heard(self, dialog: str, threads: int) -> Iterator[Articulation]:
        first = -MARGIN
        for piece in AcousticModel(load_prior()).pieces(self._chunks(), hint_from(dialog), threads):
            yield piece[max(-first, 0) : math.ceil(self._samples / HOP) - first]
            first += len(piece)

    def _chunks(self) -> Iterator[np.ndarray]:
        expected, margin = probe(self._path).duration_s * SPEECH_RATE, np.zeros(MARGIN * HOP, np.float32)
        yield margin
        for chunk in read_speech(self._path):
            self._samples += len(chunk)
            self._advance(len(chunk) / expected)
            yield chunk
        if not self._samples:
            raise LipwrightError(f"{self._path}: has no sound")
        yield margin


def track_of(
    sound: Path, dialog: str, alphabet: Alphabet | None, advance: Callable[[float], None], threads: int
) -> Cues | Curves:
    """Cues in the alphabet or, without one, curves. `advance` is told of shares of the sound as they are read."""
    recording = _Recording(sound, advance)
    heard = recording.heard(dialog, threads)
    if alphabet is None:
        frames = eased(np.concatenate([weights(piece) for piece in heard]))
        return Curves(sound.absolute(), recording.duration_s, frames)
    chosen = choose(map(alphabet.evidence, heard), len(alphabet.symbols), alphabet.hold)
    symbols = [alphabet.symbols[index] for index in chosen]
    return Cues(sound.absolute(), recording.duration_s, timed(symbols, recording.duration_s), alphabet.rest)

"""Recordings with their words, and cutting them into pieces short enough to align."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lipwright.dbn.streams import Observed
from lipwright.runtime.errors import LipwrightError
from lipwright.speech.transcripts import Phrase, Transcript

VIDEO_RATE_HZ = 25
MAX_PHRASE_S = 30.0
_PIECE_S = 2.5  # of speech; the work on a piece grows with the square of its length
_MARGIN_S = 1.0  # of silence kept beside speech


class Utterance(NamedTuple):
    """One clip. Frame `k` of either stream is at `k` over its rate, on the transcript's clock.

    audio: (frames, dims) speech features at the chain's rate.
    visual: (frames, dims) mouth features at 25 Hz, with rows of NaN where no face was seen.
    """

    name: str
    audio: np.ndarray
    visual: np.ndarray
    transcript: Transcript

    @property
    def source(self) -> str:
        """The file to name when the words are at fault."""
        return str(self.transcript.path or self.name)


class Piece(NamedTuple):
    """Part of an utterance: its first video frame, its two streams, and its phrases timed from its own start."""

    first: int
    observed: tuple[Observed, Observed]
    phrases: list[Phrase]

    @property
    def frames(self) -> int:
        return len(self.observed[0].row)

    @property
    def words(self) -> list[str]:
        return [word for phrase in self.phrases for word in phrase.words]


def check_rate(rate_hz: int) -> None:
    if rate_hz not in (25, 50, 100):
        raise ValueError(f"expected a rate of 25, 50 or 100 Hz, got {rate_hz}")


def observe_audio(audio: np.ndarray) -> Observed:
    return Observed(audio, np.arange(len(audio)), 1.0)


def observe_visual(visual: np.ndarray, frames: int, rate_hz: int) -> Observed:
    """Pair each of the chain's frames with the nearest video frame, which is unseen if the video has ended."""
    step = rate_hz // VIDEO_RATE_HZ
    rows = -(-frames // step)
    features = np.full((rows, visual.shape[1]), np.nan, np.float32)
    features[: len(visual)] = visual[:rows]
    return Observed(features, np.minimum((np.arange(frames) + step // 2) // step, rows - 1), 1 / step)


def cut(utterance: Utterance, rate_hz: int) -> Iterator[Piece]:
    """Short pieces, parted between phrases. Long silences are left out."""
    step, length_s = rate_hz // VIDEO_RATE_HZ, len(utterance.audio) / rate_hz
    phrases = [phrase._replace(end_s=min(phrase.end_s, length_s)) for phrase in utterance.transcript.phrases]
    for phrase in phrases:
        if phrase.start_s >= length_s:
            raise LipwrightError(
                f"{utterance.source}: {phrase.words[0]!r} is at {phrase.start_s:.1f} s, after the sound has ended"
            )
        if phrase.end_s - phrase.start_s > MAX_PHRASE_S:
            raise LipwrightError(f"{utterance.source}: the words need times at least every {MAX_PHRASE_S:.0f} s")
    starts, ends = np.array([phrase[1:] for phrase in phrases]).reshape(-1, 2).T
    ends = np.maximum.accumulate(ends)
    gaps = np.append(starts[1:] - ends[:-1], np.inf)  # after each phrase
    margins = np.minimum(gaps / 2, _MARGIN_S)
    # Cut at the first long silence, or else at the widest gap, and of equal gaps at the latest.
    preference = np.where(margins == _MARGIN_S, np.inf, gaps + 1e-6 * starts)
    first = 0
    while first < len(phrases):
        reach = max(int(np.searchsorted(ends, starts[first] + _PIECE_S)), first + 1)
        last = first + int(np.argmax(preference[first:reach]))
        begin = max(round((starts[first] - margins[first - 1]) * VIDEO_RATE_HZ), 0)  # the last margin is a full one
        stop = max(round((ends[last] + margins[last]) * VIDEO_RATE_HZ), begin + 1)
        audio, begin_s = utterance.audio[begin * step : stop * step], begin / VIDEO_RATE_HZ
        observed = observe_audio(audio), observe_visual(utterance.visual[begin:stop], len(audio), rate_hz)
        inside = [Phrase(words, a - begin_s, b - begin_s) for words, a, b in phrases[first : last + 1]]
        yield Piece(begin, observed, inside)
        first = last + 1

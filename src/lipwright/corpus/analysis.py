"""Clip analysis, the first pass over the footage: its faces, its speech, and the times of its words."""

import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from lipwright.corpus.clip import Clip, clip_speech
from lipwright.face.track import FaceTracks, Track
from lipwright.media.sound import SPEECH_RATE
from lipwright.motion.sync import cross_correlation
from lipwright.runtime.files import digest
from lipwright.runtime.progress import Advance
from lipwright.speech.lexicon import Lexicon
from lipwright.speech.timing import time_words

_CHUNK = 10 * SPEECH_RATE
"""Samples analysed at a time, so that cancelled work stops soon."""


class SpeechAnalysis(Protocol):
    """What is needed of a clip's sound to find the speaker and the sync. Rows are at `encoder.RATE` a second."""

    @property
    def lip_opening(self) -> np.ndarray:
        """What the sound leads one to expect, in standard deviations."""

    @property
    def speech(self) -> np.ndarray:
        """The probability that someone is speaking."""


Heard = TypeVar("Heard", bound=SpeechAnalysis)


class FrontEnd(Protocol[Heard]):
    """How a method analyses the sound of its footage."""

    @property
    def needs_transcripts(self) -> bool:
        """Whether a clip is refused unless all its words are known, and fit its sound."""

    def analyse(self, chunks: Iterable[np.ndarray]) -> Heard: ...

    def word_features(self, samples: np.ndarray, heard: Heard | None = None) -> np.ndarray:
        """The audio stream of the word model. `heard` saves analysing the sound again."""


@dataclass(frozen=True, eq=False)
class ClipAnalysis(Generic[Heard]):
    clip: Clip
    """Its transcript has a time for each word."""
    digest: str
    faces: FaceTracks
    heard: Heard
    word_features: np.ndarray | None
    """The word model's audio stream, where there is a transcript."""

    def sync_evidence(self, track: Track) -> np.ndarray:
        """`sync.cross_correlation` of a face with the sound, times its duration."""
        return track.duration_s * cross_correlation(self.heard.lip_opening, track.times_s, track.lip_opening)


def analyse_clip(
    front_end: FrontEnd[Heard], lexicon: Lexicon, clip: Clip, advance: Advance, *, threaded: bool = False
) -> ClipAnalysis[Heard]:
    """`threaded` spreads the work over the cores, for a clip that has no others beside it to fill them."""
    from lipwright.face.tracker import track_faces  # LiteRT is slow to import, and rendering does not need it

    samples, features, abandoned = clip_speech(clip), None, threading.Event()
    chunks = (chunk for chunk in np.split(samples, range(_CHUNK, len(samples), _CHUNK)) if not abandoned.is_set())
    with ThreadPoolExecutor(1) as pool:
        hearing = pool.submit(front_end.analyse, chunks)
        try:
            if not threaded:
                hearing.result()
            faces, heard = track_faces(clip.video, advance=advance, decode_ahead=threaded), hearing.result()
        finally:
            abandoned.set()
    if clip.transcript:
        clip = clip._replace(
            transcript=time_words(clip.transcript, samples, lexicon, strict=front_end.needs_transcripts)
        )
        features = front_end.word_features(samples, heard)
    return ClipAnalysis(clip, digest(clip.video), faces, heard, features)

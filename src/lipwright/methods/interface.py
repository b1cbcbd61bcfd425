"""What a method provides: for training, once trained, and for drawing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

import numpy as np

from lipwright.corpus.analysis import FrontEnd, Heard
from lipwright.corpus.training_set import TrainingSet
from lipwright.motion.open_vocabulary import Hint
from lipwright.motion.targets import Targets
from lipwright.motion.trajectory import Kind, TargetStream
from lipwright.motion.words import fit_words
from lipwright.runtime.progress import Progress
from lipwright.speech.encoder import Chunking
from lipwright.speech.lexicon import Lexicon
from lipwright.speech.phones import PhoneTable
from lipwright.synthesis.bank import Bank
from lipwright.synthesis.base_faces import BaseFaces
from lipwright.synthesis.base_video import IdleLoop
from lipwright.words.model import WordModel

Kind_contra = TypeVar("Kind_contra", bound=Targets, contravariant=True)


class Synthesizer(Protocol[Kind_contra]):
    """Turns consecutive targets into pictures. It remembers the last, so each output needs its own."""

    def faces(self, targets: Kind_contra, faces: BaseFaces, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Draw on as many frames as there are targets, in place."""

    def mouths(self, targets: Kind_contra, faces: BaseFaces, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """The 64x64 mouths alone."""


class TrainedModel(Protocol[Kind]):
    """What a method has learned of how one person's mouth goes with speech."""

    method: ClassVar[str]

    @property
    def words(self) -> WordModel | None: ...

    def word_features(self, samples: np.ndarray) -> np.ndarray:
        """The audio stream of the word model, for 16 kHz sound."""

    def rest(self, bank: Bank) -> Kind:
        """One row: the shut, relaxed mouth."""

    def stream(self, chunking: Chunking, hint: Hint) -> TargetStream[Kind]:
        """A fresh stream from sound to targets. A method that cannot keep to the chunking raises an error."""

    def synthesizer(self, bank: Bank, frame_s: float, *, compensation: bool = True) -> Synthesizer[Kind]: ...

    def estimate_features(self, samples: np.ndarray, times_s: np.ndarray, bank: Bank) -> np.ndarray | None:
        """The (times, 98) visual features for a sound, if the method estimates them before it draws."""


class Trained(NamedTuple):
    model: TrainedModel[Any]
    bank: Bank
    loop: IdleLoop
    held_out_r: float | None
    """The correlation of the real lip opening with one predicted without this footage, if the method measures it."""


@dataclass(frozen=True)
class WordOptions:
    """As for `fit_words`."""

    model: str = "af-avdbn"
    asynchrony: int = 3
    lexicon: Lexicon | None = None
    phone_table: PhoneTable | None = None

    def fit(self, training: TrainingSet, progress: Progress, *, rate_hz: int, strict: bool) -> WordModel:
        progress("Learning the words", 0)
        return fit_words(training.utterances().values(), rate_hz=rate_hz, strict=strict, **vars(self))


class Method(FrontEnd[Heard], Protocol[Heard]):
    """A frozen set of options, which analyses sound and trains."""

    name: ClassVar[str]

    def train(
        self, training: TrainingSet[Heard], words: WordOptions, progress: Progress, scheduler: str | None = None
    ) -> Trained: ...

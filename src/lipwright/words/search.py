"""The options of a recognition, read from the user's files."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import StrPath
from lipwright.speech.grammar import WordNetwork, read_grammar
from lipwright.speech.lexicon import Lexicon
from lipwright.words.model import Recognition, WordModel


class Search(NamedTuple):
    """Which sentences may be heard, and how the streams are weighted."""

    grammar: WordNetwork | None
    lexicon: Lexicon | None
    weights: tuple[float, float]

    @classmethod
    def read(cls, grammar: StrPath | None, lexicon: StrPath | None, audio_weight: float) -> "Search":
        if not (math.isfinite(audio_weight) and 0 < audio_weight < 2):
            raise LipwrightError(f"the audio weight must be above 0 and below 2, not {audio_weight:g}")
        sentences = read_grammar(Path(grammar)) if grammar else None
        return cls(sentences, Lexicon(Path(lexicon)) if lexicon else None, (audio_weight, 2 - audio_weight))

    def run(self, model: WordModel, name: Path, audio: np.ndarray | None, visual: np.ndarray | None) -> Recognition:
        try:
            return model.recognize(audio, visual, **self._asdict())
        except LipwrightError as error:
            raise LipwrightError(f"{name}: {error}") from None

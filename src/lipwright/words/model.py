"""A trained model of words, and decoding with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lipwright.dbn.chains import MAX_LOG_ODDS, Coupling
from lipwright.dbn.checks import check_range, check_shape
from lipwright.dbn.graph import Graph
from lipwright.dbn.inference import NoPathError, viterbi
from lipwright.dbn.mixtures import Mixtures
from lipwright.dbn.network import Network
from lipwright.dbn.streams import Observed, Stream, spread
from lipwright.runtime.errors import LipwrightError
from lipwright.speech.grammar import WordNetwork
from lipwright.speech.lexicon import Lexicon, Pronunciation
from lipwright.speech.phones import SILENCE
from lipwright.words.inventory import SETTLING, UNKNOWN, Inventory, Said, Vocabulary
from lipwright.words.utterances import VIDEO_RATE_HZ, Utterance, check_rate, cut, observe_audio, observe_visual

_MAX_STATES = 1_000_000
# Neighbouring frames are far from independent, so their evidence is discounted against the transitions'.
_DECODING_SCALE = 0.5
_BEAM, _WIDTH = 120.0, 10_000


class Interval(NamedTuple):
    label: str
    start_s: float
    end_s: float


class Recognition(NamedTuple):
    """The words, without the pauses, and the value of each articulator throughout."""

    words: list[Interval]
    lips: list[Interval]
    tongue: list[Interval]
    glottis: list[Interval]

    @property
    def text(self) -> str:
        return " ".join(word.label for word in self.words)


class Decoder(NamedTuple):
    """A word network made ready for inference: its graph, and each stream's mixtures for just its units."""

    network: Network
    labels: list[Said]
    graph: Graph
    streams: tuple[Stream, Stream]
    mixtures: list[Mixtures]

    def log_likelihood(self, stream: int, observed: Observed) -> np.ndarray:
        """One stream's (frames, emissions) term of equation 3, at weight 1."""
        scores, _ = self.mixtures[stream].evaluate(self.streams[stream].moments(observed))
        return spread(self.network, stream, observed, scores)

    def best_path(self, observed: Sequence[Observed | None], weights: Sequence[float] = (1, 1)) -> np.ndarray:
        """The states, given the streams that are not None. Their weights are scaled to a sum of 2."""
        present = [(n, part) for n, part in enumerate(observed) if part is not None]
        total = sum(weights[n] for n, _ in present)
        if not (min(weights) >= 0 and 0 < total < np.inf):
            raise ValueError(f"expected no negative weight, and a positive one for some stream given, got {weights}")
        log_likelihood = np.asarray(sum(2 * weights[n] / total * self.log_likelihood(n, part) for n, part in present))
        return viterbi(self.graph, _DECODING_SCALE * log_likelihood, beam=_BEAM, width=_WIDTH).states

    def articulator_states(self, path: np.ndarray) -> np.ndarray:
        """The number of the (lips, tongue, glottis) combination that the visual stream sees at each state."""
        return self.streams[1].number(self.network.values(1, path))


@dataclass(frozen=True, eq=False)
class WordModel:
    """What `fit_words` learns.

    kind, asynchrony: which of the paper's models, and its bound S.
    rate_hz: frames a second of the chains, and so of the audio features.
    words, pronunciations: one entry for each way that a word was said, as phones with spaces; commonest first.
    advance: (chains, targets) log-odds that a chain leaves a target in one frame.
    """

    kind: str
    asynchrony: int
    rate_hz: int
    inventory: Inventory
    words: list[str]
    pronunciations: list[str]
    advance: np.ndarray
    audio: Stream
    visual: Stream

    def __post_init__(self) -> None:
        check_rate(self.rate_hz)
        if len(self.words) != len(self.pronunciations):
            raise ValueError(f"expected {len(self.words)} pronunciations, got {len(self.pronunciations)}")
        check_shape((self.coupling.chains, len(self.inventory.phones)), advance=self.advance)
        check_range(-MAX_LOG_ODDS, MAX_LOG_ODDS, advance=self.advance)
        for word, pronunciations in self.vocabulary.items():
            if fault := self.inventory.fault(pronunciations):
                raise ValueError(f"the word {word[:40]!r} {fault}")
        for stream in (self.audio, self.visual):
            check_shape((len(self.inventory.values), stream.projection.shape[1]), effects=stream.effects)

    @property
    def coupling(self) -> Coupling:
        return Coupling.named(self.kind, self.asynchrony)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        vocabulary: dict[str, list[Pronunciation]] = {}
        for word, said in zip(self.words, self.pronunciations, strict=True):
            vocabulary.setdefault(word, []).append(tuple(said.split()))
        return vocabulary

    def decoder(self, words: WordNetwork, vocabulary: Vocabulary) -> Decoder:
        network, labels = self.inventory.compile(words, vocabulary, self.coupling)
        streams = self.audio, self.visual
        mixtures = [stream.select(units) for stream, units in zip(streams, network.units, strict=True)]
        return Decoder(network, labels, network.graph(self.advance), streams, mixtures)

    def align(self, utterance: Utterance) -> np.ndarray:
        """The (video frames,) number of the combined articulator state at each, given both streams and the words.

        Frames far from any word, and those whose words cannot be fitted to them, are at rest.
        """
        resting = self.inventory.table[self.inventory.spell([SILENCE])[SETTLING]]
        states = np.full(len(utterance.visual), self.visual.number(resting))
        for piece in cut(utterance, self.rate_hz):
            vocabulary = {word: self.vocabulary.get(word, [(UNKNOWN,)]) for word in piece.words}
            decoder = self.decoder(WordNetwork.sentence(piece.words), vocabulary)
            try:
                path = decoder.best_path(piece.observed)[:: self.rate_hz // VIDEO_RATE_HZ]
            except NoPathError:
                continue
            covered = states[piece.first : piece.first + len(path)]
            covered[:] = decoder.articulator_states(path[: len(covered)])
        return states

    def recognize(
        self,
        audio: np.ndarray | None,
        visual: np.ndarray | None,
        *,
        grammar: WordNetwork | None = None,
        weights: tuple[float, float] = (1.0, 1.0),
        lexicon: Lexicon | None = None,
    ) -> Recognition:
        """The best sentence of the grammar, or of any trained words, from either stream or both.

        weights: the powers of the audio and visual likelihoods in equation 3. Only their ratio matters.
        lexicon: pronounces the grammar's words that were not in the footage. The default is the built-in one.
        """
        if audio is not None:
            frames = len(audio)
        elif visual is not None:
            frames = len(visual) * self.rate_hz // VIDEO_RATE_HZ
        else:
            raise ValueError("expected audio features, visual features or both, got neither")
        if not frames:
            raise LipwrightError("the clip is empty")
        observed = (
            None if audio is None else observe_audio(audio),
            None if visual is None else observe_visual(visual, frames, self.rate_hz),
        )
        decoder = self._recognizer(grammar, lexicon)
        try:
            path = decoder.best_path(observed, weights)
        except NoPathError:
            raise LipwrightError("the clip is too short for any sentence of the grammar") from None
        return self._describe(decoder, path)

    @cached_property
    def _latest(self) -> dict[tuple[WordNetwork | None, Lexicon | None], Decoder]:
        return {}

    def _recognizer(self, grammar: WordNetwork | None, lexicon: Lexicon | None) -> Decoder:
        """The decoder for a grammar. The latest is kept, as clips usually come in batches."""
        if decoder := self._latest.get((grammar, lexicon)):
            return decoder
        words, vocabulary = grammar or WordNetwork.loop(list(self.vocabulary)), dict(self.vocabulary)
        for word, _ in words.slots:
            vocabulary[word] = vocabulary.get(word) or (lexicon or Lexicon()).pronunciations(word)
            if fault := self.inventory.fault(vocabulary[word]):
                raise LipwrightError(f"the grammar's word {word!r} {fault}")
        if sum(self.inventory.most_states(vocabulary[word], self.coupling) for word, _ in words.slots) > _MAX_STATES:
            raise LipwrightError(f"{len(words.slots)} words are too many to search at once; give a smaller grammar")
        decoder = self.decoder(words, vocabulary)
        self._latest.clear()
        self._latest[grammar, lexicon] = decoder
        return decoder

    def _describe(self, decoder: Decoder, path: np.ndarray) -> Recognition:
        def intervals(labels: np.ndarray, changes: np.ndarray, names: Sequence[str]) -> list[Interval]:
            edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [len(labels)]])
            times_s = (np.maximum(edges - 0.5, 0) / self.rate_hz).tolist()
            spans = zip(labels[edges[:-1]], times_s, times_s[1:], strict=False)
            return [Interval(names[label], start_s, end_s) for label, start_s, end_s in spans if label < len(names)]

        link = decoder.network.link[path]
        # States only ascend within a word, so a step back is the same word again.
        words = intervals(link, (np.diff(link) != 0) | (np.diff(path) < 0), [word for word, _ in decoder.labels])
        # Where the streams have a chain each, the lips are those seen and the rest are those heard.
        values = [decoder.network.values(stream, path)[:, n] for n, stream in enumerate((1, 0, 0))]
        return Recognition(words, *(intervals(row, np.diff(row), self.inventory.values) for row in values))

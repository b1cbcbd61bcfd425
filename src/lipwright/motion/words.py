"""Training the paper's joint models of sound and mouth movement on transcribed recordings."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lipwright.dbn.chains import Coupling
from lipwright.dbn.em import Example, Parameters, iterate, start_streams
from lipwright.dbn.streams import Stream
from lipwright.runtime.errors import LipwrightError
from lipwright.speech.grammar import WordNetwork
from lipwright.speech.lexicon import Lexicon, Pronunciation
from lipwright.speech.phones import PhoneTable, read_phone_table
from lipwright.words.first_alignment import POSITION_S, even_sums
from lipwright.words.inventory import UNKNOWN, Inventory, Said, Vocabulary
from lipwright.words.model import WordModel
from lipwright.words.utterances import Piece, Utterance, check_rate, cut

__all__ = ["Utterance", "WordModel", "fit_words"]

_DIMS = (42, 16)  # discriminant directions kept of the audio and the visual features
_ITERATIONS = (2, 7, 3)  # synchronous; the chosen model, tied; the same, with two Gaussians a unit
_RARE_PRONUNCIATION = 0.25  # of the word's commonest


def fit_words(
    utterances: Iterable[Utterance],
    *,
    model: str = "af-avdbn",
    asynchrony: int = 3,
    rate_hz: int = 100,
    lexicon: Lexicon | None = None,
    phone_table: PhoneTable | None = None,
    strict: bool = True,
) -> WordModel:
    """Train one of the paper's four models by EM. The result depends on nothing but the arguments.

    model, asynchrony: "af-avdbn", "af-dbn", "sa-dbn" or "ss-dbn", and the bound S of those that have one.
    rate_hz: frames a second of the audio features: 25, 50 or 100.
    strict: refuse words that have no pronunciation or do not fit their time. Otherwise the former share one
        catch-all state, and the few seconds around the latter are left out.

    A phrase may last 30 s at most: `lipwright.speech.timing.time_words` gives times to a transcript without any.
    """
    coupling, synchronous = Coupling.named(model, asynchrony), Coupling.named("ss-dbn", 0)
    check_rate(rate_hz)
    inventory = Inventory.from_table(phone_table or read_phone_table())
    pieces, vocabulary = _gather(utterances, rate_hz, lexicon or Lexicon(), inventory, strict)

    def compile_all(vocabulary: Vocabulary, coupling: Coupling) -> tuple[list[Example], list[list[Said]]]:
        compiled = [inventory.compile(WordNetwork.sentence(piece.words), vocabulary, coupling) for piece in pieces]
        examples = [Example(network, piece.observed) for (network, _), piece in zip(compiled, pieces, strict=True)]
        return examples, [labels for _, labels in compiled]

    start = partial(start_streams, values=len(inventory.values), dims=_DIMS)

    # All chains in step, to find the phones and the speaker's pronunciations.
    examples, labels = compile_all(vocabulary, synchronous)
    streams: Sequence[Stream] = start(even_sums(pieces, vocabulary, inventory, rate_hz), examples)
    advance = np.full((1, len(inventory.phones)), -np.log(POSITION_S * rate_hz))
    (_, advance), expected = iterate(Parameters(streams, advance), examples, _ITERATIONS[0])
    vocabulary = _pronunciations_used(labels, expected.uses)

    # The chains set free. While units are tied to their back-off, a mouth that runs ahead of the sound can only
    # be explained by asynchrony; untied, they would learn the lag into their means.
    examples, _ = compile_all(vocabulary, coupling)
    advance = advance.repeat(coupling.chains, axis=0)
    for _ in range(_ITERATIONS[1]):
        (streams, advance), expected = iterate(Parameters(start(expected.raw_sums, examples), advance), examples, 1)

    streams = [replace(stream, mixtures=stream.mixtures.split()) for stream in streams]
    ((audio, visual), advance), _ = iterate(Parameters(streams, advance), examples, _ITERATIONS[2])

    said = [(word, " ".join(phones)) for word, ways in vocabulary.items() for phones in ways if phones != (UNKNOWN,)]
    words, pronunciations = [word for word, _ in said], [phones for _, phones in said]
    return WordModel(model, asynchrony, rate_hz, inventory, words, pronunciations, advance, audio, visual)


def _gather(
    utterances: Iterable[Utterance], rate_hz: int, lexicon: Lexicon, inventory: Inventory, strict: bool
) -> tuple[list[Piece], Vocabulary]:
    """The pieces that can be trained on, and every pronunciation of their words."""
    pieces, vocabulary = [], dict[str, list[Pronunciation]]()
    for utterance in utterances:
        for word in utterance.transcript.words:
            if word not in vocabulary:
                vocabulary[word] = lexicon.pronunciations(word)
                if fault := inventory.fault(vocabulary[word]):
                    if strict:
                        raise LipwrightError(f"{utterance.source}: the word {word!r} {fault}")
                    vocabulary[word] = [(UNKNOWN,)]
        for piece in cut(utterance, rate_hz):
            positions = sum(max(len(inventory.spell(phones)) for phones in vocabulary[word]) for word in piece.words)
            if positions <= piece.frames:
                pieces.append(piece)
            elif strict:
                raise LipwrightError(f"{utterance.source}: too little sound for {' '.join(piece.words)[:60]!r}")
    if not any(piece.observed[1].seen.any() for piece in pieces):
        raise LipwrightError("the footage has no transcribed speech in which a face is seen")
    return pieces, vocabulary


def _pronunciations_used(labels: Sequence[list[Said]], uses: Sequence[np.ndarray]) -> Vocabulary:
    """The words, commonest first, each with the pronunciations that this speaker uses."""
    frames = Counter[Said]()
    for some_labels, some_uses in zip(labels, uses, strict=True):
        for label, use in zip(some_labels, some_uses, strict=False):
            frames[label] += use
    vocabulary: dict[str, list[Pronunciation]] = {}
    for (word, phones), use in frames.most_common():
        ways = vocabulary.setdefault(word, [])
        if not ways or use >= _RARE_PRONUNCIATION * frames[word, ways[0]]:
            ways.append(phones)
    return vocabulary

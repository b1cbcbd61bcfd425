"""Sound to mouth features by the paper's equation 7."""

from itertools import accumulate

import numpy as np

from lipwright.dbn.graph import Graph
from lipwright.dbn.inference import forward_backward, n_best
from lipwright.speech.grammar import WordNetwork
from lipwright.speech.plp import DIMENSIONS, PlpStream
from lipwright.words.inventory import Vocabulary
from lipwright.words.model import WordModel
from lipwright.words.utterances import VIDEO_RATE_HZ, observe_audio, observe_visual

# Each window is decoded whole, and gives out only its middle.
_BEFORE_S, _MIDDLE_S, _AFTER_S = 1, 4, 1
_LOOP_STATES = 10_000
# Evidence is discounted more than for recognition: a mouth between two guesses is better than the wrong one.
_SCALE = 0.15

Converted = tuple[np.ndarray, np.ndarray]


class Converter:
    """Converts 16 kHz sound, in pieces of any size, with a model that was trained on PLP features.

    `push` and `finish` return (frames, 98) mouth features and the (frames,) combined articulator states, numbered
    as by `WordModel.align`. Frame `k` is at `k / 25` seconds, and is returned at most about 6 s of sound later.

    paths: how many best paths to sum over, or None for all paths by forward-backward.
    iterations: how many times to decode again with the estimate as the visual stream. The first is from sound alone.
    posterior_weights: weight a state's Gaussians by their posteriors, as EM would, and not their priors.
    """

    def __init__(
        self, model: WordModel, *, paths: int | None = 50, iterations: int = 2, posterior_weights: bool = False
    ) -> None:
        if len(model.audio.centre) != DIMENSIONS:
            raise ValueError(f"expected a model of {DIMENSIONS} PLP features, got one of {len(model.audio.centre)}")
        if iterations < 0 or (paths is not None and paths < 1):
            raise ValueError(f"expected iterations >= 0 and paths >= 1, got {iterations} and {paths}")
        self._model = model
        self._paths, self._iterations, self._posterior_weights = paths, iterations, posterior_weights
        vocabulary = _loop_vocabulary(model)
        self._decoder = model.decoder(WordNetwork.loop(list(vocabulary)), vocabulary)
        self._plp = PlpStream(model.rate_hz)
        self._audio = np.empty((0, DIMENSIONS), np.float32)
        self._given = 0  # frames at the front of `_audio` that are there only as context

    def push(self, samples: np.ndarray) -> Converted:
        return self._convert(self._plp.push(samples), last=False)

    def finish(self) -> Converted:
        return self._convert(self._plp.finish(), last=True)

    def _convert(self, audio: np.ndarray, *, last: bool) -> Converted:
        rate_hz = self._model.rate_hz
        step, graph = rate_hz // VIDEO_RATE_HZ, self._decoder.graph
        anywhere = np.full(len(graph.start), 1 / len(graph.start))
        parts = [(np.empty((0, len(self._model.visual.centre))), np.empty(0, np.int64))]
        self._audio = np.concatenate([self._audio, audio])
        while len(self._audio) > self._given:
            stop = self._given + _MIDDLE_S * rate_hz
            window = self._audio[: stop + _AFTER_S * rate_hz]
            closing = len(window) == len(self._audio)
            if closing and not last:
                break
            start, end = anywhere if self._given else graph.start, graph.end if closing else anywhere
            features, states = self._estimate(graph._replace(start=start, end=end), window)
            middle = slice(self._given // step, None if closing else stop // step)
            parts.append((features[middle], states[middle]))
            self._given = _BEFORE_S * rate_hz
            self._audio = self._audio[len(window) if closing else stop - self._given :]
        return np.concatenate([f for f, _ in parts], dtype=np.float32), np.concatenate([s for _, s in parts])

    def _estimate(self, graph: Graph, audio: np.ndarray) -> Converted:
        decoder, stream, rate_hz = self._decoder, self._model.visual, self._model.rate_hz
        mixtures = decoder.mixtures[1]
        precisions = 1 / mixtures.variances
        heard = log_likelihood = _SCALE * decoder.log_likelihood(0, observe_audio(audio))
        seen = observe_visual(np.empty((0, len(stream.centre))), len(audio), rate_hz)
        weights = mixtures.weights
        for iteration in range(self._iterations + 1):
            if iteration:
                log_likelihood = heard + _SCALE * decoder.log_likelihood(1, seen)
                if self._posterior_weights:
                    weights = mixtures.evaluate(stream.moments(seen))[1]
            occupancy, path = self._decode(graph, log_likelihood)
            shares = seen.pool(occupancy, decoder.network.columns[1])[:, None] * weights
            # Equation 7. The covariances are diagonal in the stream's own directions.
            estimate = np.tensordot(shares, precisions * mixtures.means) / np.tensordot(shares, precisions)
            seen = seen._replace(features=stream.centre + estimate @ stream.reconstruction)
        return seen.features, decoder.articulator_states(path[:: rate_hz // VIDEO_RATE_HZ])

    def _decode(self, graph: Graph, log_likelihood: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (frames, emissions) occupancy, and the best path."""
        paths = n_best(graph, log_likelihood, self._paths or 1)
        if self._paths is None:
            return forward_backward(graph, log_likelihood).occupancy, paths[0].states
        occupancy, frames = np.zeros(log_likelihood.shape), np.arange(len(log_likelihood))
        for states, log_probability in paths:
            occupancy[frames, graph.emission[states]] += np.exp(log_probability - paths[0].log_probability)
        return occupancy / occupancy[0].sum(), paths[0].states


def _loop_vocabulary(model: WordModel) -> Vocabulary:
    """Single phones, which can spell any speech, then the commonest words while the graph stays small."""
    heard = sorted({phone for said in model.pronunciations for phone in said.split()})
    entries = {**{f"/{phone}/": [(phone,)] for phone in heard}, **model.vocabulary}
    totals = accumulate(model.inventory.most_states(ways, model.coupling) for ways in entries.values())
    return {word: entries[word] for word, total in zip(entries, totals, strict=True) if total <= _LOOP_STATES}

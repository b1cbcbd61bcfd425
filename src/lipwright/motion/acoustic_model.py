"""From sound to what the articulators are doing, for any speaker: the encoder, the prior and the DBN in a stream."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from lipwright.face.geometry import LIP_OPENING, MEASURES
from lipwright.motion.articulators import articulator_posteriors, phonetic_opening
from lipwright.motion.open_vocabulary import GraphOptions, Hint, build_graph, posteriors
from lipwright.motion.prior import REDUCED, Prior
from lipwright.runtime.rows import Rows
from lipwright.runtime.threads import in_order
from lipwright.speech.encoder import OFFLINE, RATE, Chunking, Encoded, Encoder
from lipwright.speech.units import SILENT_UNIT

HISTORY_S = 1.0
"""How much of the past each window begins with, as context for the prior and the DBN."""


@dataclass(frozen=True, eq=False)
class Articulation(Rows):
    """Rows at `encoder.RATE` a second."""

    reduced: np.ndarray
    """The prior's input."""
    hidden: np.ndarray
    mouth: np.ndarray
    """These two are as in `PriorOutput`."""
    voice: np.ndarray
    """See `Prior.voice`."""
    units: np.ndarray
    lips: np.ndarray
    articulators: np.ndarray
    """The posterior probabilities of the prior's units, of its lip values, and of the `ARTICULATORS`."""
    lip_opening: np.ndarray
    """The typical mouth's, drawn towards what the DBN finds the lips doing."""

    @property
    def measures(self) -> np.ndarray:
        return self.mouth[:, : len(MEASURES)]

    @property
    def speech(self) -> np.ndarray:
        """The probability that someone is speaking."""
        return 1 - self.units[:, SILENT_UNIT]


class Window(NamedTuple):
    articulation: Articulation
    settled: slice
    """The rows that are newly final. Those before were in earlier windows, and those after may yet change."""


@dataclass(frozen=True)
class AcousticModel:
    prior: Prior
    graph: GraphOptions | None = GraphOptions()
    """With None there is no DBN, and each frame's posteriors come from its own scores."""
    phonetic_share: float = 0.2
    """Of the lip opening, which comes from the posteriors. Chosen by leaving people out."""

    def articulate(self, reduced: np.ndarray, hint: Hint = ()) -> Articulation:
        """The articulation of one window of the prior's input."""
        output, inventory = self.prior.forward(reduced), self.prior.bigram.inventory
        if self.graph:
            graph = build_graph(self.prior.bigram, hint, self.graph)
            units, lips = posteriors(graph, output.unit_scores, output.lip_scores, self.graph)
        else:
            units, lips = _softmax(output.unit_scores), _softmax(output.lip_scores)
        articulators = articulator_posteriors(inventory, units, lips)
        opening, voice = output.mouth[:, LIP_OPENING], self.prior.voice(reduced)
        opening = opening + self.phonetic_share * (phonetic_opening(inventory, lips) - opening)
        return Articulation(reduced, output.hidden, output.mouth, voice, units, lips, articulators, opening)

    def pieces(
        self, chunks: Iterable[np.ndarray], hint: Hint = (), threads: int = 1
    ) -> Generator[Articulation, None, None]:
        """The articulation of a whole sound, in consecutive pieces. They do not depend on the number of threads."""
        stream = ArticulationStream(self, hint=hint)
        steps = (step for chunk in chunks for step in stream.encoder.steps(chunk))
        for window in map(stream.window, in_order(chain(steps, stream.encoder.last_steps()), threads)):
            yield window.articulation[window.settled]

    def __call__(self, samples: np.ndarray, hint: Hint = ()) -> Articulation:
        """The articulation of 16 kHz mono sound."""
        return Articulation.concatenate(self.pieces([samples], hint))


def _softmax(scores: np.ndarray) -> np.ndarray:
    return np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))


class ArticulationStream:
    """Takes 16 kHz mono in chunks of any size."""

    def __init__(self, model: AcousticModel, chunking: Chunking = OFFLINE, hint: Hint = ()) -> None:
        self._model, self.encoder, self._hint = model, Encoder(chunking), hint
        self._past = np.zeros((0, REDUCED), np.float32)

    def push(self, samples: np.ndarray) -> Iterator[Window]:
        return map(self.window, self.encoder.push(samples))

    def finish(self) -> Iterator[Window]:
        return map(self.window, self.encoder.finish())

    def window(self, encoded: Encoded) -> Window:
        reduced = np.concatenate([self._past, self._model.prior.reduce(encoded.features)])
        settled = slice(len(self._past), len(self._past) + encoded.settled)
        self._past = reduced[: settled.stop][-round(HISTORY_S * RATE) :]
        return Window(self._model.articulate(reduced, self._hint), settled)

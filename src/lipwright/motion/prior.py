"""The speaker-independent articulatory model: two small dilated convolutional networks on the encoder's features.

`scripts/prior/build.py` trains it and writes `data/prior.npz`. An avatar keeps a copy of the prior that it was
fitted on, so that a new prior never changes an old avatar.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lipwright.face.geometry import MEASURES
from lipwright.face.interior import INTERIOR
from lipwright.motion.open_vocabulary import UnitBigram
from lipwright.speech.encoder import FEATURES
from lipwright.speech.units import UnitInventory

MOUTH = (*MEASURES, *INTERIOR)
"""Of a typical mouth, in units of about one standard deviation of its speaker's own.

The opening, the teeth and the tongue count from none, and the rest from their mean in speech.
"""
REDUCED, HIDDEN, VOICE = 256, 192, 64
NETWORKS = 2
DILATIONS = (1, 2, 4, 8, 16)


class PriorOutput(NamedTuple):
    """One row for each frame of sound."""

    hidden: np.ndarray
    """The first network's last hidden state."""
    unit_scores: np.ndarray
    """Log-odds of each unit."""
    lip_scores: np.ndarray
    """Log-odds of each lip value. The lips may be ahead of the unit that is heard."""
    mouth: np.ndarray
    """(frames, MOUTH)."""


def head_sizes(inventory: UnitInventory) -> tuple[int, ...]:
    """The widths of the outputs that follow `PriorOutput.hidden`."""
    return len(inventory), len(inventory.lip_values), len(MOUTH)


def _shapes(inventory: UnitInventory) -> dict[str, tuple[int, ...]]:
    layers = {"enter": (HIDDEN, REDUCED), "leave": (sum(head_sizes(inventory)), HIDDEN)}
    for i in range(len(DILATIONS)):
        layers |= {f"gather.{i}": (HIDDEN, 3 * HIDDEN), f"mix.{i}": (HIDDEN, HIDDEN)}
    layers = {f"{network}.{name}": shape for network in range(NETWORKS) for name, shape in layers.items()}
    shapes: dict[str, tuple[int, ...]] = {f"{name}.weight": shape for name, shape in layers.items()}
    shapes |= {f"{name}.bias": shape[:1] for name, shape in layers.items()}
    return shapes | {"mean": (FEATURES,), "components": (FEATURES, REDUCED), "voice": (REDUCED, VOICE)}


@dataclass(frozen=True, eq=False)
class Prior:
    bigram: UnitBigram
    weights: dict[str, np.ndarray]

    def __post_init__(self) -> None:
        if {name: array.shape for name, array in self.weights.items()} != _shapes(self.bigram.inventory):
            raise ValueError("the prior is malformed")

    @cached_property
    def _parameters(self) -> dict[str, np.ndarray]:
        return {name: array.astype(np.float32) for name, array in self.weights.items()}

    def reduce(self, features: np.ndarray) -> np.ndarray:
        """The encoder's features on their leading principal components, then its spectrum."""
        return (features - self._parameters["mean"]) @ self._parameters["components"]

    def voice(self, reduced: np.ndarray) -> np.ndarray:
        """(frames, VOICE) linear discriminants of the speaker. They mean something only as an average."""
        return reduced @ self._parameters["voice"]

    def forward(self, reduced: np.ndarray) -> PriorOutput:
        """The sum of the networks' outputs for a window. They can do without what lies past its ends."""
        hidden = [self._hidden(network, reduced) for network in range(NETWORKS)]
        outputs = np.sum([self._layer(f"{network}.leave", last) for network, last in enumerate(hidden)], axis=0)
        return PriorOutput(hidden[0], *np.hsplit(outputs, np.cumsum(head_sizes(self.bigram.inventory))[:-1]))

    def _hidden(self, network: int, reduced: np.ndarray) -> np.ndarray:
        state = self._layer(f"{network}.enter", reduced)
        for i, gap in enumerate(DILATIONS):
            taps = np.zeros((len(state), 3, HIDDEN), np.float32)
            taps[:, 1] = _normalised(state)
            taps[gap:, 0], taps[:-gap, 2] = taps[:-gap, 1], taps[gap:, 1]
            gathered = self._layer(f"{network}.gather.{i}", taps.reshape(len(state), -1))
            state += self._layer(f"{network}.mix.{i}", np.maximum(gathered, 0))
        return _normalised(state)

    def _layer(self, name: str, x: np.ndarray) -> np.ndarray:
        return x @ self._parameters[f"{name}.weight"].T + self._parameters[f"{name}.bias"]


def _normalised(x: np.ndarray) -> np.ndarray:
    return x / np.sqrt((x * x).mean(axis=1, keepdims=True) + 1e-5)

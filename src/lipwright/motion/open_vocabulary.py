"""The open-vocabulary DBN: any sound may follow any other, and the lips may move on before the sound does.

A state is a position of the tongue and glottis (a unit) with a value of the lips. The lips hold either the unit's
own value or that of the unit to come, which may lie in the next word or beyond a silence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from lipwright.dbn.graph import Graph
from lipwright.dbn.inference import forward_backward
from lipwright.speech.lexicon import Lexicon
from lipwright.speech.text import words_of
from lipwright.speech.units import SILENT_UNIT, UnitInventory

Hint = tuple[tuple[str, ...], ...]
"""Pronunciations of words that are likely to be said."""


@dataclass(frozen=True)
class GraphOptions:
    lips_first: float = 0.7
    """The probability that the lips leave a unit before the tongue and glottis do. At 0 they are synchronous."""
    stay_ahead: float = 0.4
    stay_ahead_in_silence: float = 0.85
    """The probability, in each frame, that lips which have moved on go on waiting for the sound."""
    least_transition: float = 1e-4
    """Transitions less probable than this are pruned."""
    hint_weight: float = 4.0
    """How many times likelier a transition is made by continuing a word of the hint."""
    unit_weight: float = 0.5
    lip_weight: float = 0.5
    """The stream weights. Neighbouring frames' scores are far from independent, so they sum to less than two."""


def hint_from(text: str) -> Hint:
    """The pronunciations of the English words in a text."""
    lexicon = Lexicon()
    return tuple(phones for word in sorted(set(words_of(text))) for phones in lexicon.pronunciations(word))


def _transitions(
    bigram: np.ndarray, spellings: Sequence[tuple[int, ...]], options: GraphOptions
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each node's unit, and the source, target and probability of each transition between different nodes.

    The first nodes are the loop of all units. Words, spelled in units, add a prefix tree that rejoins the loop.
    """
    leave, floor = 1 - np.diag(bigram), options.least_transition
    unit_of = list(range(len(bigram)))
    moves = {(a, b): bigram[a, b] for a, b in np.argwhere(bigram > floor).tolist()}
    nodes: dict[Sequence[int], int] = {}
    for units in spellings:
        for length in range(1, len(units)):
            if nodes.setdefault(units[:length], len(unit_of)) == len(unit_of):
                unit_of.append(units[length - 1])
        path = [nodes[units[:length]] for length in range(1, len(units))] + [units[-1]]
        if len(path) > 1:
            moves |= {(a, path[0]): bigram[a, units[0]] * (a != units[0]) + floor for a in range(len(bigram))}
            moves |= {(a, b): options.hint_weight * leave[unit_of[a]] for a, b in pairwise(path)}
    moves = {(a, b): p for (a, b), p in moves.items() if a != b}
    source, target = np.array(list(moves)).T
    return np.array(unit_of), source, target, np.array(list(moves.values()))


@dataclass(frozen=True, eq=False)
class UnitBigram:
    inventory: UnitInventory
    log_probabilities: np.ndarray
    """(units, units): of going from the row's unit to the column's in one frame."""

    def __post_init__(self) -> None:
        moves = self.log_probabilities
        if moves.shape != (len(self.inventory),) * 2 or moves.dtype.kind != "f" or moves.max() > 0:
            raise ValueError("the unit transitions are malformed")
        if (np.exp(moves.astype(float)) > GraphOptions.least_transition).sum(axis=1).min() < 2:
            raise ValueError("the unit transitions lead nowhere")


@lru_cache(maxsize=4)
def build_graph(bigram: UnitBigram, hint: Hint = (), options: GraphOptions = GraphOptions()) -> Graph:
    """The graph whose emission `unit * lip values + lips` is that of a unit heard with those lips."""
    inventory, probabilities = bigram.inventory, np.exp(bigram.log_probabilities.astype(float))
    spellable = (phones for phones in hint if inventory.of_phone.keys() >= set(phones))
    spellings = [tuple(unit for phone in phones for unit in inventory.of_phone[phone]) for phones in spellable]
    unit_of, source, target, probability = _transitions(probabilities, spellings, options)
    lips, lip_values = inventory.lip_value_of[unit_of], len(inventory.lip_values)
    early = lips[source] != lips[target]
    # One asynchronous state for each node and each lip value that can come next.
    pairs, pair_of = np.unique(source[early] * lip_values + lips[target[early]], return_inverse=True)
    behind, lips_ahead = np.divmod(pairs, lip_values)
    into = np.bincount(pair_of, probability[early])
    stay = np.where(unit_of[behind] == SILENT_UNIT, options.stay_ahead_in_silence, options.stay_ahead)
    nodes, asynchronous = np.arange(len(unit_of)), len(unit_of) + np.arange(len(pairs))
    arcs = [
        (nodes, nodes, np.diag(probabilities)[unit_of]),
        (source, target, probability * (1 - options.lips_first * early)),
        (behind, asynchronous, into * options.lips_first),
        (asynchronous, asynchronous, stay),
        (asynchronous[pair_of], target[early], probability[early] * ((1 - stay) / into)[pair_of]),
    ]
    emission = np.concatenate([unit_of * lip_values + lips, unit_of[behind] * lip_values + lips_ahead])
    start = np.concatenate([nodes < len(inventory), (behind < len(inventory)) & (options.lips_first > 0)]).astype(float)
    source, target, weight = map(np.concatenate, zip(*arcs, strict=True))
    # Every path takes one arc a frame, so one scale on them all leaves the posteriors as they are.
    weight /= weight.max()
    return Graph.from_arcs(
        source, target, weight, start=start / start.sum(), end=np.ones(len(start)), emission=emission
    )


def posteriors(
    graph: Graph, unit_scores: np.ndarray, lip_scores: np.ndarray, options: GraphOptions = GraphOptions()
) -> tuple[np.ndarray, np.ndarray]:
    """(frames, units) and (frames, lip values): the probability of each, given log-scores for the whole window."""
    scores = options.unit_weight * unit_scores[:, :, None] + options.lip_weight * lip_scores[:, None, :]
    joint = forward_backward(graph, scores.reshape(len(scores), -1)).occupancy.reshape(scores.shape)
    return joint.sum(axis=2, dtype=np.float32), joint.sum(axis=1, dtype=np.float32)

"""The alignment that training starts from: positions evenly spaced within the transcript's times."""

from collections.abc import Sequence

import numpy as np

from lipwright.dbn.network import distinct_rows
from lipwright.speech.phones import SILENCE
from lipwright.words.inventory import PREPARING, SETTLING, Inventory, Vocabulary
from lipwright.words.utterances import Piece

POSITION_S = 0.06
"""A first guess at how long a position lasts."""

_NO_SPEECH = -1


def even_sums(
    pieces: Sequence[Piece], vocabulary: Vocabulary, inventory: Inventory, rate_hz: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each stream, the (units, 3) synchronous units and the (units, 1 + features) sums of their frames."""
    units, unit_of_target = distinct_rows(inventory.table)
    sums = [np.zeros((len(units), 1 + part.features.shape[1])) for part in pieces[0].observed]
    for piece in pieces:
        targets = _fill_pauses(_space_words(piece, vocabulary, inventory, rate_hz), inventory, rate_hz)
        occupancy = np.eye(len(inventory.phones))[targets]
        for total, part in zip(sums, piece.observed, strict=True):
            total += part.pool(occupancy, unit_of_target).T @ part.counted
    return [(units, total) for total in sums]


def _space_words(piece: Piece, vocabulary: Vocabulary, inventory: Inventory, rate_hz: int) -> np.ndarray:
    targets = np.full(piece.frames, _NO_SPEECH)
    for words, start_s, end_s in piece.phrases:
        positions = np.array([target for word in words for target in inventory.spell(vocabulary[word][0])])
        # A phrase that is much longer than its words presumably has silence at both ends.
        slack_s = max(end_s - start_s - 1.5 * POSITION_S * len(positions) - 0.2, 0) / 2
        span = targets[max(round((start_s + slack_s) * rate_hz), 0) : round((end_s - slack_s) * rate_hz)]
        span[:] = positions[np.linspace(0, len(positions), len(span), endpoint=False, dtype=int)]
    return targets


def _fill_pauses(targets: np.ndarray, inventory: Inventory, rate_hz: int) -> np.ndarray:
    """Count settling positions on from the last speech, and preparing positions back from the next."""
    pause, frames, speech = np.array(inventory.spell([SILENCE])), np.arange(len(targets)), targets != _NO_SPEECH
    since, until = (
        (frames - 1 - np.maximum.accumulate(np.where(speech[::way], frames, -1e9)))[::way] // (POSITION_S * rate_hz)
        for way in (1, -1)
    )
    place = np.where(until < np.minimum(since, PREPARING), len(pause) - 1 - until, np.minimum(since, SETTLING))
    return np.where(speech, targets, pause.take(place.astype(int), mode="clip"))

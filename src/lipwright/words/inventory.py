"""What can be said: phones as articulator targets, and word networks as links between junctions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lipwright.dbn.chains import Coupling
from lipwright.dbn.checks import check_indices, check_shape
from lipwright.dbn.network import Link, Network
from lipwright.speech.grammar import WordNetwork
from lipwright.speech.lexicon import Pronunciation
from lipwright.speech.phones import SILENCE, PhoneTable, Target

UNKNOWN = "?"
"""The phone, of one position, that stands for the whole of a word with no pronunciation."""

# A pause has positions of its own for the mouth to settle after speech and to prepare for it: lips open well
# before the first sound.
SETTLING, PREPARING = 4, 6
MAX_POSITIONS = 60
_MAX_TARGETS, _MAX_COMBINATIONS = 1000, 200_000
_SHORT_PAUSE, _LONG_PAUSE = 0.05, 0.1  # probabilities after a word

Vocabulary = Mapping[str, Sequence[Pronunciation]]
Said = tuple[str, Pronunciation]


@dataclass(frozen=True, eq=False)
class Inventory:
    """The phone table in numbers.

    phones: the phone that each target belongs to. A phone's targets are in order.
    table: (targets, 3) the lips, tongue and glottis of each target, as indices into `values`.
    values: their names.
    """

    phones: list[str]
    table: np.ndarray
    values: list[str]

    def __post_init__(self) -> None:
        if max(len(self.phones), len(self.values)) > _MAX_TARGETS:
            raise ValueError(f"expected at most {_MAX_TARGETS} targets and values")
        check_shape((len(self.phones), 3), table=self.table)
        check_indices(len(self.values), table=self.table)
        if not SETTLING < self.phones.count(SILENCE) <= MAX_POSITIONS or self.phones.count(UNKNOWN) != 1:
            raise ValueError(f"expected the targets of a pause, and one for {UNKNOWN}")
        if (combinations := np.prod([len(set(column)) for column in self.table.T])) > _MAX_COMBINATIONS:
            raise ValueError(f"expected at most {_MAX_COMBINATIONS} combinations of values, got {combinations}")

    @classmethod
    def from_table(cls, phone_table: PhoneTable) -> "Inventory":
        pause = [
            *(Target(*[f"settling-{n + 1}"] * 3) for n in range(SETTLING)),
            *phone_table[SILENCE],
            *(Target(*[f"preparing-{n + 1}"] * 3) for n in range(PREPARING)),
        ]
        phones = {**phone_table, SILENCE: pause, UNKNOWN: [Target(*["unknown"] * 3)]}
        numbers: dict[tuple[int, str], int] = {}
        table = [
            [numbers.setdefault(value, len(numbers)) for value in enumerate(target)]
            for targets in phones.values()
            for target in targets
        ]
        return cls([phone for phone in phones for _ in phones[phone]], np.array(table), [name for _, name in numbers])

    @cached_property
    def _targets(self) -> dict[str, list[int]]:
        targets = defaultdict(list)
        for target, phone in enumerate(self.phones):
            targets[phone].append(target)
        return dict(targets)

    def spell(self, phones: Iterable[str]) -> list[int]:
        """The target at each position of a word."""
        return [target for phone in phones for target in self._targets[phone]]

    def fault(self, pronunciations: Sequence[Pronunciation]) -> str | None:
        """Why a word with these pronunciations cannot be modelled, if it cannot."""
        if not pronunciations or not all(pronunciations):
            return "has no pronunciation; add it to a lexicon file"
        for phones in pronunciations:
            if missing := set(phones) - self._targets.keys():
                return f"has the phone {min(missing)[:20]!r}, which is not in the phone table"
            if len(self.spell(phones[: MAX_POSITIONS + 1])) > MAX_POSITIONS:
                return f"has more than {MAX_POSITIONS} positions"
        return None

    def most_states(self, pronunciations: Sequence[Pronunciation], coupling: Coupling) -> int:
        """An upper bound on the states of a word, without building them."""
        return sum(coupling.most_states(len(self.spell(phones))) for phones in pronunciations)

    def compile(self, words: WordNetwork, vocabulary: Vocabulary, coupling: Coupling) -> tuple[Network, list[Said]]:
        """The network with an optional pause at every node, and the word and phones of each link before the pauses.

        Node `n` becomes two junctions: `2n` before its pause, and `2n + 1` after it.
        """
        entries = defaultdict[int, list[tuple[int, float]]](list)
        for node, slot, probability in words.entries:
            entries[slot] += [(2 * node, probability * (1 - _SHORT_PAUSE - _LONG_PAUSE)), (2 * node + 1, probability)]
        links, labels = [], []
        for slot, (word, node) in enumerate(words.slots):
            for phones in vocabulary[word]:
                ways = [(junction, probability / len(vocabulary[word])) for junction, probability in entries[slot]]
                links.append(Link(self.spell(phones), ways, 2 * node, dict(ways).get(1, 0) / 2, words.final[node]))
                labels.append((word, phones))
        pause = self.spell([SILENCE])
        for node, final in enumerate(words.final):
            links.append(Link(pause[:1], [(2 * node, _SHORT_PAUSE)], 2 * node + 1, 0, 0, pause=True))
            links.append(Link(pause, [(2 * node, _LONG_PAUSE)], 2 * node + 1, (node == 0) / 2, final, pause=True))
        return Network(links, coupling, self.table), labels

"""Which words may follow which: word networks, and reading one from a JSGF grammar."""

import heapq
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import read_text
from lipwright.speech.text import words_of

MAX_NODES = 20_000

# pocketsphinx has a JSGF compiler, but it crashes on a syntax error and passes over undefined rules.
_JSGF = r"""
start: HEADER? "grammar" TOKEN ";" rule*
rule: [PUBLIC] RULE "=" choice ";"
choice: option ("|" option)*
option: [WEIGHT] item+
?item: TOKEN -> text | QUOTED -> text | RULE -> reference | "(" choice ")" | "[" choice "]" -> optional
    | item "+" -> repeated | item "*" -> any_number
HEADER: /#JSGF[^;]*;/i
PUBLIC: "public"
RULE: /<[^<>\s]+>/
WEIGHT: /\/\s*([0-9]{1,9}(\.[0-9]*)?|\.[0-9]+)\s*\//
QUOTED: /"(\\.|[^"\\])*"/
TOKEN: /[^\s;=|*+<>()\[\]{}\/"#]+/
%ignore /\s+/ | /\/\/[^\n]*/ | /\/\*(.|\n)*?\*\// | /\{(\\.|[^}\\])*\}/
"""


class WordNetwork(NamedTuple):
    """Nodes, and slots that each hold one word. Sentences begin at node 0.

    slots: (word, the node that follows it).
    entries: (node, slot, probability of that slot at that node).
    final: for each node, the probability of stopping there.
    """

    slots: tuple[tuple[str, int], ...]
    entries: tuple[tuple[int, int, float], ...]
    final: tuple[float, ...]

    @classmethod
    def loop(cls, words: Sequence[str]) -> "WordNetwork":
        """Any of the words, any number of times."""
        entries = tuple((0, slot, 1 / len(words)) for slot in range(len(words)))
        return cls(tuple((word, 0) for word in words), entries, (1.0,))

    @classmethod
    def sentence(cls, words: Sequence[str]) -> "WordNetwork":
        """Just these words, in order."""
        slots = tuple((word, slot + 1) for slot, word in enumerate(words))
        return cls(slots, tuple((slot, slot, 1.0) for slot in range(len(words))), (0.0,) * len(words) + (1.0,))


def read_grammar(path: Path) -> WordNetwork:
    """The sentences of a JSGF file's public rules. A rule may refer to itself only as its last item."""
    import lark

    text = read_text(path)
    try:
        tree = lark.Lark(_JSGF, parser="lalr").parse(text)
    except lark.UnexpectedInput as error:
        if re.match(r"import\s*<", text[error.pos_in_stream or 0 :]):
            raise LipwrightError(f"{path}, line {error.line}: a grammar cannot import other files") from None
        raise LipwrightError(f"{path}, line {error.line}, column {error.column}: not valid JSGF") from None
    rules = [rule.children for rule in tree.find_data("rule")]
    automaton = _Automaton(path, {str(name): body for _, name, body in rules})
    if len(automaton.rules) < len(rules):
        raise LipwrightError(f"{path}: a rule is defined twice")
    try:
        for public, name, _ in rules:
            if public:
                automaton.add_rule(str(name), _START, _END, {})
    except RecursionError:
        raise LipwrightError(f"{path}: the grammar is nested too deeply") from None
    network = automaton.network()
    if not network.slots or not any(network.final):
        raise LipwrightError(f"{path}: the grammar has no public rule that makes a sentence")
    return network


_START, _END = 0, 1
_Open = dict[str, tuple[int, int]]  # the rules being expanded, with their first and last nodes


class _Automaton:
    """Thompson's construction: each item joins two nodes, by words or by empty links."""

    def __init__(self, path: Path, rules: dict[str, Any]) -> None:
        self.path, self.rules = path, rules
        self.links: list[list[tuple[int, float]]] = [[], []]
        self.words: dict[int, tuple[str, int]] = {}

    def node_after(self, node: int | None = None, probability: float = 1.0) -> int:
        if len(self.links) >= MAX_NODES:
            raise LipwrightError(f"{self.path}: the grammar expands to more than {MAX_NODES} nodes")
        if node is not None:
            self.links[node].append((len(self.links), probability))
        self.links.append([])
        return len(self.links) - 1

    def add_rule(self, name: str, first: int, last: int, open_rules: _Open) -> None:
        name = name if name in self.rules else re.sub(r"<.*\.", "<", name)
        if name in open_rules:
            if open_rules[name][1] != last:
                raise LipwrightError(f"{self.path}: {name} refers to itself before its end; use + or * instead")
            self.links[first].append((open_rules[name][0], 1.0))
        elif name in self.rules:
            first = self.node_after(first)
            self.add(self.rules[name], first, last, open_rules | {name: (first, last)})
        elif name == "<NULL>":
            self.links[first].append((last, 1.0))
        elif name != "<VOID>":
            raise LipwrightError(f"{self.path}: the rule {name} is not defined")

    def add(self, item: Any, first: int, last: int, open_rules: _Open) -> None:
        inside = item.children[0]
        if item.data == "text":
            for word in words_of(inside):
                before, first = self.node_after(first), self.node_after()
                self.words[before] = (word, first)
            self.links[first].append((last, 1.0))
        elif item.data == "reference":
            self.add_rule(str(inside), first, last, open_rules)
        elif item.data == "choice":
            weights = [float((option.children[0] or "1").strip("/")) for option in item.children]
            for option, weight in zip(item.children, weights, strict=True):
                if weight:
                    node = self.node_after(first, weight / sum(weights))
                    for part in option.children[1:-1]:
                        before, node = node, self.node_after()
                        self.add(part, before, node, open_rules)
                    self.add(option.children[-1], node, last, open_rules)
        else:
            if item.data != "repeated":
                self.links[first].append((last, 1.0))
            first = self.node_after(first)
            if item.data != "optional":
                after, last = last, self.node_after()
                self.links[last] += [(first, 1.0), (after, 1.0)]
            self.add(inside, first, last, open_rules)

    def reach(self, node: int) -> tuple[tuple[int, float], ...]:
        """The words, and the end, that empty links lead to, each with the probability of the best way there."""
        best: dict[int, float] = {}
        queue = [(-1.0, node)]
        while queue:
            minus_probability, node = heapq.heappop(queue)
            if node not in best:
                best[node] = -minus_probability
                for after, probability in self.links[node]:
                    heapq.heappush(queue, (minus_probability * probability, after))
        return tuple(sorted(item for item in best.items() if item[0] in self.words or item[0] == _END))

    def network(self) -> WordNetwork:
        """The same sentences without empty links. Places with the same continuations become one node."""
        slots: list[tuple[str, int]] = []
        entries, final = [], []
        continuations = [self.reach(_START)]
        nodes, slot_at = {continuations[0]: 0}, dict[int, int]()
        for node, options in enumerate(continuations):  # grows as new nodes are met
            final.append(dict(options).get(_END, 0.0))
            for place, probability in options:
                if place == _END:
                    continue
                if place not in slot_at:
                    word, after = self.words[place]
                    if (following := self.reach(after)) not in nodes:
                        nodes[following] = len(continuations)
                        continuations.append(following)
                    slot_at[place] = len(slots)
                    slots.append((word, nodes[following]))
                entries.append((node, slot_at[place], probability))
        return WordNetwork(tuple(slots), tuple(entries), tuple(final))

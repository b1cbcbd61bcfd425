"""JSGF grammars against the regular expressions that they stand for."""

import itertools
import re

import pytest

from lipwright.runtime.errors import LipwrightError
from lipwright.speech.grammar import read_grammar


def compiled(tmp_path, rules):
    path = tmp_path / "g.jsgf"
    path.write_text(f"#JSGF V1.0 UTF-8 en;\ngrammar g;\n{rules}\n", "utf-8-sig", newline="\r\n")
    return read_grammar(path)


def probability(network, sentence):
    nodes = {0: 1.0}
    for word in sentence:
        nodes = {
            network.slots[slot][1]: nodes[node] * chance
            for node, slot, chance in network.entries
            if node in nodes and network.slots[slot][0] == word
        }
    return sum(chance * network.final[node] for node, chance in nodes.items())


@pytest.mark.parametrize(
    ("rules", "pattern"),
    [
        ("public <s> = (A | b) [c] a+ {tag};", "[ab]c?a+"),
        ('<x> = a | "b c"; // note\npublic <s> = <x>* /* more */ <g.x>;', "(a|bc)+"),
        ("public <s> = a <s> | b;", "a*b"),
        ("public <s> = a [<t>]; <t> = b <s>;", "a(ba)*"),
        ("public <s> = a <NULL> | b <VOID> | /0/ c; public <t> = ([b]*)+ c;", "a|b*c"),
        ("public <s> = a+ | b* c;", "a+|b*c"),
    ],
)
def test_the_network_has_the_grammars_sentences(tmp_path, rules, pattern):
    network = compiled(tmp_path, rules)
    for length in range(6):
        for sentence in itertools.product("abc", repeat=length):
            assert bool(probability(network, sentence)) == bool(re.fullmatch(pattern, "".join(sentence))), sentence


def test_weights_and_shared_nodes(tmp_path):
    network = compiled(tmp_path, "public <s> = (/3/ a | /1/ b) (a | b | c | d);")
    assert probability(network, "ad") == pytest.approx(0.75 / 4)
    assert len(network.final) == 3


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("import <other.*>;\npublic <s> = a;", "cannot import"),
        ("public <s> = a <other.x>;", "not defined"),
        ("public <s> = (a;", "line 3"),
        ("<s> = a;", "no public rule"),
        ("public <s> = a; <s> = b;", "twice"),
        ("public <s> = <s> a | b;", "refers to itself"),
        ("public <r40> = <r39>; <r0> = a;" + "".join(f"<r{n + 1}> = <r{n}> <r{n}>;" for n in range(39)), "expands"),
        ("public <s> = " + "(" * 3000 + "a" + ")" * 3000 + ";", "too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_grammars_are_refused(tmp_path, rules, message):
    with pytest.raises(LipwrightError, match=message):
        compiled(tmp_path, rules)

"""Pronunciations: the CMU dictionary that comes with pocketsphinx, and the user's additions."""

import re
import unicodedata
from functools import cache
from pathlib import Path

import pocketsphinx

from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import read_text

Pronunciation = tuple[str, ...]

_BRITISH = {"z": [("Z", "EH", "D")]}


class Lexicon:
    """Words to phones.

    `extra` is a file in the CMU dictionary's format, `word PHONE PHONE...`, with a line for each pronunciation.
    A word in it loses its built-in pronunciations. Stress digits and variant numbers such as `(2)` are ignored.
    """

    def __init__(self, extra: Path | None = None) -> None:
        self._extra = _read_extra(extra) if extra else {}

    def pronunciations(self, word: str) -> list[Pronunciation]:
        """Every way to say the word, or none if it is unknown."""
        word = spelling(word)
        if word in self._extra:
            return list(self._extra[word])
        # The dictionary spells loan words without their accents.
        word = "".join(letter for letter in unicodedata.normalize("NFD", word) if not unicodedata.combining(letter))
        entries, found = _built_in(), list[Pronunciation]()
        while phones := entries.get(f"{word}({len(found) + 1})" if found else word):
            found.append(tuple(phones.split()))
        return found + _BRITISH.get(word, [])


def spelling(text: str) -> str:
    """The one form in which words are compared: lower case, composed, with plain apostrophes."""
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).lower())
    return re.sub("[\u2018\u2019\u02bc]", "'", text)


@cache
def _built_in() -> dict[str, str]:
    lines = read_text(Path(pocketsphinx.get_model_path("en-us/cmudict-en-us.dict"))).splitlines()
    return dict(line.split(" ", 1) for line in lines)


def _read_extra(path: Path) -> dict[str, list[Pronunciation]]:
    entries: dict[str, list[Pronunciation]] = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        fields = re.split("#|;;;", line)[0].split()
        if len(fields) == 1:
            raise LipwrightError(f"{path}, line {number}: expected a word and its phones, got {line!r}")
        if fields:
            known = entries.setdefault(spelling(re.sub(r"\(\d+\)$", "", fields[0])), [])
            if (phones := tuple(phone.upper().rstrip("012") for phone in fields[1:])) not in known:
                known.append(phones)
    return entries

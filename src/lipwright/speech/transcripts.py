"""Finding and reading the transcript of a clip."""

import glob
import html
import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import read_text
from lipwright.speech.text import words_of

__all__ = ["Phrase", "Transcript", "find_transcript", "read_transcript", "words_of"]

_PAUSES = frozenset({"sil", "sp", "spn", "pau"})
_NUMBER = r"([0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?)"
_TIMED_LINE = re.compile(rf"\s*{_NUMBER}\s+{_NUMBER}(?:\s+(.*))?")


class Phrase(NamedTuple):
    """Words said between two times: one word, a subtitle, or, where the file has no times, the whole clip."""

    words: tuple[str, ...]
    start_s: float = 0.0
    end_s: float = math.inf


class Transcript(NamedTuple):
    """What is said in a clip, in order, and the file that says so."""

    phrases: tuple[Phrase, ...]
    path: Path | None = None

    @classmethod
    def from_text(cls, text: str) -> "Transcript":
        words = tuple(words_of(text))
        return cls((Phrase(words),) if words else ())

    @property
    def words(self) -> list[str]:
        return [word for phrase in self.phrases for word in phrase.words]


def find_transcript(clip: Path) -> Path | None:
    """The transcript beside a clip with the same stem. Of several, the one whose format has the finest times."""
    beside = {
        path.suffix.lower(): path
        for path in sorted(clip.parent.glob(f"{glob.escape(clip.stem)}.*"))
        if path.stem == clip.stem and path.is_file()
    }
    return next((beside[suffix] for suffix in _READERS if suffix in beside), None)


def read_transcript(path: Path) -> Transcript:
    """Read a .TextGrid, .align, .lab, .srt, .vtt or .txt file."""
    if not (reader := _READERS.get(path.suffix.lower())):
        raise LipwrightError(f"{path}: not a transcript; expected one of {' '.join(_READERS)}")
    phrases = []
    for text, start_s, end_s in reader(read_text(path), path):
        if not (words := tuple(words_of(text))):
            continue
        if not (math.isfinite(start_s) and 0 <= start_s <= end_s):
            raise LipwrightError(f"{path}: {' '.join(words)[:40]!r} has impossible times, {start_s:g} to {end_s:g} s")
        phrases.append(Phrase(words, start_s, end_s))
    if not phrases:
        raise LipwrightError(f"{path}: the transcript has no words")
    return Transcript(tuple(sorted(phrases, key=lambda phrase: phrase.start_s)), path)


_Entries = Iterator[tuple[str, float, float]]


def _plain(text: str, path: Path) -> _Entries:
    yield text, 0.0, math.inf


def _timed_lines(text: str, path: Path, ticks_per_s: float) -> _Entries:
    for number, line in enumerate(text.splitlines(), 1):
        if timed := _TIMED_LINE.fullmatch(line):
            yield _unless_pause(timed[3] or ""), float(timed[1]) / ticks_per_s, float(timed[2]) / ticks_per_s
        elif line.strip():
            raise LipwrightError(f"{path}, line {number}: expected start, end and word, got {line[:60]!r}")


def _align(text: str, path: Path) -> _Entries:
    return _timed_lines(text, path, 25_000)


def _lab(text: str, path: Path) -> _Entries:
    """HTK labels in units of 100 ns, labels in seconds, or the plain text that forced aligners take."""
    timed = [line for line in map(_TIMED_LINE.fullmatch, text.splitlines()) if line]
    if not any(re.search(r"[^\W\d]", line[3] or "") for line in timed):  # "4 1 5" is three spoken digits
        return _plain(text, path)
    in_ticks = max(float(line[2]) for line in timed) >= 1e5
    return _timed_lines(text, path, 1e7 if in_ticks else 1)


def _subtitles(text: str, path: Path) -> _Entries:
    import pysubs2

    if path.suffix.lower() == ".vtt":
        # pysubs2 would read cue names, notes and styles as speech.
        cues = (re.search(r"^.*-->(?s:.*)", block, re.MULTILINE) for block in re.split(r"\n\n+", text))
        text = "\n\n".join(cue[0] for cue in cues if cue)
    for cue in pysubs2.SSAFile.from_string(text, format_=path.suffix.lower()[1:]):
        # Subtitles put sounds in brackets, and the speaker's name in capitals before a colon.
        said = re.sub(r"\([^()]*\)|^[->\s]*[A-Z][A-Z .]+:", " ", html.unescape(cue.plaintext), flags=re.MULTILINE)
        yield said, cue.start / 1000, cue.end / 1000


def _textgrid(text: str, path: Path) -> _Entries:
    """The tier called "words", or else the only interval tier that is not called "phones"."""
    from praatio.utilities import errors, textgrid_io

    try:
        tiers = {
            tier["name"].lower(): [(_unless_pause(label), float(a), float(b)) for a, b, label in tier["entries"]]
            for tier in textgrid_io.parseTextgridStr(text + "\n")["tiers"]
            if tier["class"] == "IntervalTier"
        }
    except (errors.PraatioException, ValueError, LookupError, AttributeError, TypeError):
        raise LipwrightError(f"{path}: not a TextGrid in one of Praat's text formats") from None
    names = [name for name in tiers if re.search(r"\bwords?$", name)] or [n for n in tiers if "phone" not in n]
    if len(names) != 1:
        raise LipwrightError(f"{path}: expected one interval tier called 'words', found {list(tiers)}")
    yield from tiers[names[0]]


def _unless_pause(label: str) -> str:
    return "" if label.strip().lower() in _PAUSES else label


_READERS: dict[str, Callable[[str, Path], _Entries]] = {
    ".textgrid": _textgrid,
    ".align": _align,
    ".lab": _lab,
    ".srt": _subtitles,
    ".vtt": _subtitles,
    ".txt": _plain,
}

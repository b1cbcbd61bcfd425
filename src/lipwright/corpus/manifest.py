"""A corpus as a table: one row for each clip, with its video, separate sound, words and split."""

import csv
import io
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from lipwright.corpus.clip import Clip
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import file_errors, read_text
from lipwright.speech.transcripts import Transcript, find_transcript, read_transcript

MANIFEST_SUFFIXES = frozenset({".csv", ".tsv"})
COLUMNS = ("video", "sound", "words", "transcript", "split")
_SYNONYMS = {"audio": "sound", "text": "words"}


def read_manifest(path: Path, split: str | None = None, *, transcripts: bool = True) -> list[Clip]:
    """The clips of one split, or of all. Paths are relative to the manifest, and other columns are ignored.

    What is said comes from `words`, or else from the file in `transcript`, or else from a file beside the video.
    """
    rows, clips = list(_rows(path)), []
    splits = sorted({_label(row["split"]) for _, row in rows} - {""})
    if split is not None and _label(split) not in splits:
        raise LipwrightError(f"{path}: has no split {split!r}; it has {', '.join(splits) or 'none'}")
    for place, row in rows:
        if splits and not row["split"]:
            raise LipwrightError(f"{place}: has no split, though other rows have")
        if split is None or _label(row["split"]) == _label(split):
            video, sound = _file(path, place, row["video"]), row["sound"] and _file(path, place, row["sound"])
            clips.append(Clip(video, sound or None, _said(path, place, row, video) if transcripts else None))
    if not clips:
        raise LipwrightError(f"{path}: lists no clips")
    return clips


def _said(manifest: Path, place: str, row: dict[str, str], video: Path) -> Transcript | None:
    if row["words"]:
        if not (transcript := Transcript.from_text(row["words"])).phrases:
            raise LipwrightError(f"{place}: {row['words'][:40]!r} holds no words")
        return transcript._replace(path=video)
    file = _file(manifest, place, row["transcript"]) if row["transcript"] else find_transcript(video)
    return read_transcript(file) if file else None


def _file(manifest: Path, place: str, name: str) -> Path:
    """The table may have been made on another system, with its own slashes and its own way of storing accents."""
    spellings = [name, *(unicodedata.normalize(form, name.replace("\\", "/")) for form in ("NFC", "NFD"))]
    with file_errors(manifest, "cannot be read"):
        for path in (manifest.parent / spelling for spelling in spellings):
            if path.is_file():
                return path
    raise LipwrightError(f"{place}: there is no file {name!r}")


def _rows(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row that is not blank, with its place. The header is the first line that has a `video` column."""
    lines = read_text(path).split("\n")
    for skipped, line in enumerate(lines):  # noqa: B007
        headers = {mark: _names(line, mark) for mark in ",\t;"}
        if marks := [mark for mark, names in headers.items() if "video" in names]:
            break
    else:
        raise LipwrightError(f"{path}: expected a header with a video column, and any of {', '.join(COLUMNS[1:])}")
    names = headers[marks[0]]
    if twice := [name for name in COLUMNS if names.count(name) > 1]:
        raise LipwrightError(f"{path}: has two {twice[0]} columns")
    body = io.StringIO("\n".join(lines[skipped + 1 :]))
    reader = csv.reader(body, delimiter=marks[0], skipinitialspace=marks[0] != "\t", strict=True)
    try:
        for cells in ([cell.strip() for cell in row] for row in reader):
            place = f"{path}, line {skipped + 1 + reader.line_num}"
            if any(cells[len(names) :]):
                raise LipwrightError(f"{place}: has more cells than the header; quote any that holds {marks[0]!r}")
            if any(cells):
                yield place, dict.fromkeys(COLUMNS, "") | dict(zip(names, cells, strict=False))
    except csv.Error as error:
        raise LipwrightError(f"{path}, line {skipped + 1 + reader.line_num}: not a valid table: {error}") from None


def _names(line: str, delimiter: str) -> list[str]:
    names = map(_label, line.split(delimiter))
    return [_SYNONYMS.get(name, name) for name in names]


def _label(text: str) -> str:
    """The form in which the names of columns and of splits are compared."""
    return unicodedata.normalize("NFKC", text).casefold().strip().strip('". ')

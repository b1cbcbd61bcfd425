"""The recordings to work on, each with its dialog and its output."""

import os
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple, NoReturn

from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import SOUND_SUFFIXES, VIDEO_SUFFIXES
from lipwright.runtime.naming import distinct_stems


class Line(NamedTuple):
    sound: Path
    dialog: Path | None
    output: Path | None = None


def find_lines(folder: Path) -> list[Line]:
    """Every recording at any depth, but for hidden ones, with the .txt of its stem."""

    def refuse(error: OSError) -> NoReturn:
        raise LipwrightError(f"{error.filename}: {error.strerror}")

    lines = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if name[0] != ".")
        files = [Path(parent, name) for name in sorted(names) if name[0] != "."]
        dialogs = {file.stem: file for file in files if file.suffix.lower() == ".txt"}
        sounds = (file for file in files if file.suffix.lower() in SOUND_SUFFIXES | VIDEO_SUFFIXES)
        lines += [Line(sound, dialogs.get(sound.stem)) for sound in sounds]
    if not lines:
        raise LipwrightError(f"{folder}: the folder holds no sound or video file")
    return lines


def mirrored(folder: Path, output: Path, suffix: str) -> list[Line]:
    """The folder's lines, with outputs at the same places under `output` and no name used twice."""
    # The output's file system may take two folders that differ only in case for one.
    neighbours = defaultdict(list)
    for line in find_lines(folder):
        neighbours[str(line.sound.parent).casefold()].append(line)
    return [
        line._replace(output=output / line.sound.parent.relative_to(folder) / f"{stem}.{suffix}")
        for lines in neighbours.values()
        for line, stem in zip(lines, distinct_stems([line.sound for line in lines]), strict=True)
    ]

"""Names for the outputs of a batch."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path


def distinct_stems(paths: Sequence[Path]) -> list[str]:
    """Each file's stem or, where stems clash even in case alone, its whole name, numbered if need be."""
    stems, taken, names = Counter(path.stem.casefold() for path in paths), set(), []
    for path in paths:
        name = base = path.stem if stems[path.stem.casefold()] == 1 else path.name
        number = 1
        while name.casefold() in taken or (name != path.stem and name.casefold() in stems):
            name = f"{base}-{(number := number + 1)}"
        taken.add(name.casefold())
        names.append(name)
    return names

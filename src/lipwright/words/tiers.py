"""The times of words and of articulator values, as a Praat TextGrid or as JSON."""

import json
from pathlib import Path

from lipwright.runtime.files import atomic_output
from lipwright.words.model import Recognition

SUFFIXES = {"textgrid": ".TextGrid", "json": ".json"}


def write_tiers(path: Path, heard: Recognition, *, force: bool) -> None:
    """The suffix, one of `SUFFIXES`, sets the format."""
    with atomic_output(path, force=force) as partial:
        if path.suffix == SUFFIXES["json"]:
            tiers = {name: [span._asdict() for span in spans] for name, spans in heard._asdict().items()}
            partial.write_text(json.dumps({"text": heard.text, **tiers}, indent=1) + "\n", encoding="utf-8")
            return
        from praatio import textgrid

        grid, end_s = textgrid.Textgrid(), heard.lips[-1].end_s
        for name, spans in heard._asdict().items():
            grid.addTier(textgrid.IntervalTier(name, [(a, b, label) for label, a, b in spans], 0, end_s))
        grid.save(str(partial), "long_textgrid", includeBlankSpaces=True)

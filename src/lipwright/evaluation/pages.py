"""Writing the report and the blind rating page. Each is one file that asks nothing of the network."""

import base64
import json
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from lipwright.evaluation import plots
from lipwright.evaluation.excerpts import Excerpt
from lipwright.evaluation.opinion import QUESTIONS, SCALE
from lipwright.evaluation.scoring import METRICS
from lipwright.runtime.files import atomic_output

FILES = ("index.html", "rating.html", "rating-key.json")
ILLUSTRATED_CLIPS = 4


def write_pages(
    folder: Path,
    evaluation: Mapping[str, Any],
    excerpts: Mapping[str, Excerpt],
    systems: Sequence[str],
    *,
    force: bool,
) -> None:
    """`systems` names each excerpt's videos. Only the key says which video is which."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("lipwright.evaluation"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters["data_url"] = lambda data, kind: f"data:{kind};base64,{base64.b64encode(data).decode()}"
    report = templates.get_template("report.html").render(
        **evaluation, metrics=METRICS, excerpts=dict(list(excerpts.items())[:ILLUSTRATED_CLIPS]), plots=plots
    )
    # Sorted by their random names, the videos are in an order that says nothing either.
    items = sorted(
        (secrets.token_hex(8), clip, system, video)
        for clip, shown in excerpts.items()
        for system, video in zip(systems, shown.videos, strict=True)
    )
    study = secrets.token_hex(8)
    videos = {name: video for name, _, _, video in items}
    rating = templates.get_template("rating.html").render(study=study, videos=videos, questions=QUESTIONS, scale=SCALE)
    key = {"study": study, "videos": {name: {"clip": clip, "system": system} for name, clip, system, _ in items}}
    for name, text in zip(FILES, (report, rating, json.dumps(key, indent=1)), strict=True):
        with atomic_output(folder / name, force=force) as partial:
            partial.write_text(text, encoding="utf-8", errors="replace")

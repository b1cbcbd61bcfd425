"""`demo`: the whole pipeline on a small generated sample."""

import logging
from pathlib import Path

from lipwright.api.rendering import render
from lipwright.api.training import train
from lipwright.media.writer import check_encoding
from lipwright.methods import method_named
from lipwright.renderer.output import Rendered
from lipwright.runtime.files import StrPath, check_output
from lipwright.runtime.progress import Progress

SAMPLE = Path(__file__).parents[1] / "data" / "sample"


def demo(
    output: StrPath = "lipwright-demo.mp4",
    *,
    method: str = "default",
    force: bool = False,
    progress: Progress | None = None,
) -> Rendered:
    """Train on the bundled sample, a portrait animated to synthesized digits, and have it say a new sentence."""
    check_encoding(Path(output), "standard")
    check_output(Path(output), force=force)
    logging.getLogger("lipwright").info("Training on a generated sample: an animated portrait and a synthesized voice.")
    avatar = train(
        SAMPLE / "footage", method=method, transcripts=method_named(method).needs_transcripts, progress=progress
    )
    return render(avatar, SAMPLE / "new.flac", output, force=force, progress=progress)[0]

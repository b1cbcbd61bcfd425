"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

AvatarFile = Annotated[Path, Argument(metavar="AVATAR", help="A file from `lipwright train`.")]
Force = Annotated[bool, Option("--force", help="Replace an output that exists.")]
Method = Annotated[str, Option(help="default, or paper, which needs transcripts.")]
Face = Annotated[int | None, Option(help="Which face, from 1, by first appearance and then from the left.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Spread the clips over this Dask cluster.")]
LexiconFile = Annotated[Path | None, Option(help="Extra pronunciations, as in the CMU dictionary.")]
Text = Annotated[Path | None, Option(help="A file of the English words, as a hint.")]
Mix = Annotated[Path | None, Option(metavar="MIX", help="What is heard, while AUDIO only drives the lips.")]
Only = Annotated[str | None, Option(metavar="RANGES", help="Draw only within these times, as in 5-20,1:10-1:30.")]
Range = Annotated[str | None, Option("--range", metavar="START-END", help="Write only this part, as a preview.")]
Quality = Annotated[str, Option(help="draft, standard, high or lossless.")]
Strength = Annotated[float, Option(help="Scales the articulation, from 0 for a still mouth to 2.")]

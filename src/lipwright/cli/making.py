"""The commands that make avatars and videos."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lipwright
from lipwright.cli.options import (
    AvatarFile,
    Face,
    Force,
    LexiconFile,
    Method,
    Mix,
    Only,
    Quality,
    Range,
    Scheduler,
    Strength,
    Text,
)
from lipwright.runtime.times import parse_span, parse_time

Output = Annotated[Path, Option("--output", "-o", help="Where to write.")]


def _spans(only: str | None, preview: str | None) -> dict[str, Any]:
    return {
        "only": [parse_span(s) for s in only.split(",")] if only else [],
        "preview": preview and parse_span(preview),
    }


def demo(output: Output = Path("lipwright-demo.mp4"), method: Method = "default", force: Force = False) -> None:
    """Train on a generated sample, and make it say a new sentence."""
    print(lipwright.demo(output, method=method, force=force).path)


def train(
    footage: Annotated[list[Path], Argument(help="Videos of one person talking, folders of them, or manifests.")],
    output: Output,
    transcripts: Annotated[bool, Option(help="Read the transcript beside each clip, if there is one.")] = True,
    split: Annotated[str | None, Option(help="Which rows of a manifest to use.")] = None,
    method: Method = "default",
    model: Annotated[str, Option(help="The word model: ss-dbn, sa-dbn, af-dbn or af-avdbn.")] = "af-avdbn",
    asynchrony: Annotated[int, Option(metavar="S", help="How far the articulators may drift apart.")] = 3,
    lexicon: LexiconFile = None,
    phone_table: Annotated[Path | None, Option(help="Articulator values in place of the built-in ones.")] = None,
    face: Face = None,
    scheduler: Scheduler = None,
    force: Force = False,
) -> None:
    """Learn a person's mouth from footage, and save it as an avatar."""
    lipwright.train(
        footage,
        output,
        method=method,
        transcripts=transcripts,
        split=split,
        model=model,
        asynchrony=asynchrony,
        lexicon=lexicon,
        phone_table=phone_table,
        face=face,
        scheduler=scheduler,
        force=force,
    )
    print(output)


def render(
    avatar: AvatarFile,
    audio: Annotated[list[Path], Argument(help="Speech: files, or folders. With several, the output is a folder.")],
    output: Output,
    onto: Annotated[Path | None, Option(metavar="VIDEO", help="Draw on this footage of the same person.")] = None,
    mouth_only: Annotated[bool, Option("--mouth-only", help="Write the 64x64 mouth alone.")] = False,
    compensation: Annotated[bool, Option(help="The paper's high-frequency compensation.")] = True,
    text: Text = None,
    face: Face = None,
    soundtrack: Mix = None,
    only: Only = None,
    preview: Range = None,
    strength: Strength = 1.0,
    quality: Quality = "standard",
    scheduler: Scheduler = None,
    force: Force = False,
) -> None:
    """Lip-sync an avatar to speech."""
    lipwright.render(
        avatar,
        audio,
        output,
        onto=onto,
        mouth_only=mouth_only,
        compensation=compensation,
        text=text,
        face=face,
        soundtrack=soundtrack,
        strength=strength,
        quality=quality,
        scheduler=scheduler,
        force=force,
        **_spans(only, preview),
    )
    print(output)


def dub(
    video: Annotated[Path, Argument(help="The video to learn from and to redraw.")],
    audio: Annotated[list[Path], Argument(help="The new speech; or several passages, each with its --at.")],
    output: Output,
    at: Annotated[list[str] | None, Option(metavar="TIME", help="Replace only the passage from this time.")] = None,
    text: Text = None,
    face: Face = None,
    soundtrack: Mix = None,
    only: Only = None,
    preview: Range = None,
    save_avatar: Annotated[Path | None, Option(help="Keep the avatar, for the next language.")] = None,
    strength: Strength = 1.0,
    quality: Quality = "standard",
    force: Force = False,
) -> None:
    """Make the speaker in a video say something else."""
    times_s = [parse_time(time) for times in at for time in times.split(",")] if at else None
    lipwright.dub(
        video,
        audio,
        output,
        at=times_s,
        text=text,
        face=face,
        soundtrack=soundtrack,
        save_avatar=save_avatar,
        strength=strength,
        quality=quality,
        force=force,
        **_spans(only, preview),
    )
    print(output)


def info(avatar: AvatarFile, as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False) -> None:
    """Describe an avatar."""
    facts = lipwright.info(avatar)
    lines = (f"{name.replace('_', ' '):20}{value}" for name, value in facts.items() if value is not None)
    print(json.dumps(facts) if as_json else "\n".join(lines))


COMMANDS = (demo, train, render, dub, info)

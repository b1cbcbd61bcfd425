"""The commands that recognise words and score avatars."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lipwright
from lipwright.cli.options import AvatarFile, Face, Force, LexiconFile
from lipwright.runtime.errors import LipwrightError

Clips = Annotated[list[Path], Argument(metavar="CLIP...", help="Clips of the avatar's person, folders, or manifests.")]
Grammar = Annotated[Path | None, Option(metavar="JSGF", help="The possible sentences; by default, any trained words.")]
AudioWeight = Annotated[float, Option(help="Between 0 and 2; the visual stream has the rest. Lower it in noise.")]
Split = Annotated[str | None, Option(help="Which rows of a manifest to use.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def recognize(
    avatar: AvatarFile,
    clips: Clips,
    streams: Annotated[str, Option(help="both, visual, or audio, which takes sound files too.")] = "both",
    grammar: Grammar = None,
    lexicon: LexiconFile = None,
    audio_weight: AudioWeight = 1.0,
    split: Split = None,
    face: Face = None,
    times: Annotated[Path | None, Option(metavar="DIR", help="Write each clip's word and articulator times.")] = None,
    times_format: Annotated[str, Option("--format", help="For --times: textgrid or json.")] = "textgrid",
    force: Force = False,
) -> None:
    """Print the words that are said in each clip."""
    results = lipwright.recognize(
        avatar,
        clips,
        streams=streams,
        grammar=grammar,
        lexicon=lexicon,
        audio_weight=audio_weight,
        split=split,
        face=face,
        times=times,
        times_format=times_format.lower(),
        force=force,
    )
    heard = {name: result.text for name, result in results.items() if not isinstance(result, LipwrightError)}
    for name, text in heard.items():
        print(f"{_cell(name)}\t{_cell(text)}")
    _conclude(len(heard), len(results))


def evaluate(
    avatar: AvatarFile,
    clips: Clips,
    as_json: Json = False,
    report: Annotated[Path | None, Option(metavar="DIR", help="Write a report and a blind rating page.")] = None,
    versus: Annotated[list[Path] | None, Option(metavar="AVATAR", help="Another avatar for the rating page.")] = None,
    grammar: Grammar = None,
    lexicon: LexiconFile = None,
    audio_weight: AudioWeight = 1.0,
    split: Split = None,
    face: Face = None,
    force: Force = False,
) -> None:
    """Score an avatar against real clips, beside a mouth that never moves."""
    from lipwright.evaluation.scoring import METRICS

    evaluation = lipwright.evaluate(
        avatar,
        clips,
        report=report,
        versus=versus or (),
        grammar=grammar,
        lexicon=lexicon,
        audio_weight=audio_weight,
        split=split,
        face=face,
        force=force,
    )
    lines = [f"{'':26}{'avatar':>8}{'frozen mouth':>14}  better"]
    for name, score in evaluation["scores"].items():
        label, _, decimals, better = METRICS[name]
        lines.append(f"{label:26}{score['avatar']:8.{decimals}f}{score['frozen']:14.{decimals}f}  {better}")
    print(json.dumps(evaluation) if as_json else "\n".join(lines))
    _conclude(len(evaluation["clips"]), len(evaluation["clips"]) + len(evaluation["skipped"]))


def opinion(
    key: Annotated[Path, Argument(help="The rating-key.json of a report.")],
    ratings: Annotated[list[Path], Argument(help="The files that raters saved, or folders of them.")],
    as_json: Json = False,
) -> None:
    """Turn the rating page's saved ratings into mean opinion scores."""
    from lipwright.evaluation.opinion import opinion_scores

    scores = opinion_scores(key, ratings)
    lines = ["system\tquestion\t1\t2\t3\t4\t5\tMOS\t95% interval\traters"]
    for system, question, counts, mean, interval, raters in scores:
        spread = "{:.2f} to {:.2f}".format(*interval) if interval else "needs 2 raters"
        lines.append("\t".join(map(str, (_cell(system), question, *counts, f"{mean:.2f}", spread, raters))))
    print(json.dumps([score._asdict() for score in scores]) if as_json else "\n".join(lines))


def _cell(text: str) -> str:
    """Text that stays one cell of a tab-separated line, and that a spreadsheet does not take for a formula."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@", '"')) else text


def _conclude(done: int, total: int) -> None:
    from lipwright.runtime.batch import check_none_failed

    check_none_failed(done, total, "clips were skipped")


COMMANDS = (recognize, evaluate, opinion)

"""Mean opinion scores, as in the paper's Table II, from the files that the rating page saves."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lipwright.evaluation import metrics
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import Paths, StrPath, find_inputs, read_text

QUESTIONS = {
    "accuracy": "How well do the mouth's movements match the speech?",
    "clearness": "How clear is the picture of the mouth?",
    "naturalness": "How natural is it overall?",
}
SCALE = ("bad", "poor", "fair", "good", "excellent")


class Opinion(NamedTuple):
    system: str
    question: str
    counts: list[int]
    """How many ratings of 1, of 2, and so on."""
    mean: float
    interval: tuple[float, float] | None
    """95%, by resampling both the raters and the clips. It takes two raters."""
    raters: int


def opinion_scores(key: StrPath, ratings: Paths) -> list[Opinion]:
    """Given a report's `rating-key.json`, and one saved file for each rater, or folders of them."""
    study, videos = _read_key(Path(key))
    files = [file for file in find_inputs(ratings, {".json"}) if not file.samefile(key)]
    raters: dict[str, tuple[Path, dict[str, list[int]]]] = {}
    for file in files:
        rater, given = _read_ratings(file, study, videos)
        if rater in raters:
            raise LipwrightError(f"{file}: is from the same rater as {raters[rater][0]}; keep only the later one")
        raters[rater] = file, given
    if not any(given for _, given in raters.values()):
        raise LipwrightError("no ratings were given")
    clips, systems = (sorted(set(names)) for names in zip(*videos.values(), strict=True))
    scores = np.zeros((len(systems), len(QUESTIONS), len(raters), len(clips)), int)  # 0 where not rated
    for number, (_, given) in enumerate(raters.values()):
        for video, answers in given.items():
            clip, system = videos[video]
            scores[systems.index(system), :, number, clips.index(clip)] = answers
    return [
        _opinion(system, question, table[table.any(axis=1)])
        for system, tables in zip(systems, scores, strict=True)
        for question, table in zip(QUESTIONS, tables, strict=True)
        if table.any()
    ]


def _opinion(system: str, question: str, scores: np.ndarray) -> Opinion:
    raters, clips = metrics.resamples(len(scores), seed=0), metrics.resamples(scores.shape[1], seed=1)
    totals, counts = ((raters @ table * clips).sum(axis=1) for table in (scores, scores > 0))
    spread = metrics.interval(totals[counts > 0] / counts[counts > 0]) if len(scores) > 1 else None
    tally = np.bincount(scores.ravel(), minlength=len(SCALE) + 1)[1:]
    return Opinion(system, question, tally.tolist(), float(scores[scores > 0].mean()), spread, len(scores))


_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def _read_key(path: Path) -> tuple[str, dict[str, tuple[str, str]]]:
    try:
        key = json.loads(read_text(path))
        return key["study"], {name: (str(of["clip"]), str(of["system"])) for name, of in key["videos"].items()}
    except _MALFORMED:
        raise LipwrightError(f"{path}: not the rating-key.json of a report") from None


def _read_ratings(path: Path, study: str, videos: dict[str, tuple[str, str]]) -> tuple[str, dict[str, list[int]]]:
    try:
        saved = json.loads(read_text(path))
        given = {video: [answers[question] for question in QUESTIONS] for video, answers in saved["ratings"].items()}
        rater, belongs = str(saved["rater"]), saved["study"] == study and given.keys() <= videos.keys()
    except _MALFORMED:
        raise LipwrightError(f"{path}: not a file saved by the rating page") from None
    if not belongs:
        raise LipwrightError(f"{path}: is from another report's rating page")
    if not all(type(score) is int and 1 <= score <= len(SCALE) for answers in given.values() for score in answers):
        raise LipwrightError(f"{path}: ratings must be whole numbers from 1 to {len(SCALE)}")
    return rater, given

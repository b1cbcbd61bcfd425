"""`evaluate`: an avatar and real clips in, figures out."""

import logging
import tempfile
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lipwright.api.description import info
from lipwright.avatar.avatar import Avatar, opened
from lipwright.corpus.clip import Clip, check_clip, clip_speech
from lipwright.corpus.discovery import find_clips
from lipwright.evaluation import metrics
from lipwright.evaluation.excerpts import Excerpt, excerpt, find_drift
from lipwright.evaluation.resynthesis import MeasuredVideo, resynthesize, write_speech
from lipwright.evaluation.scoring import Sums, frozen_features, mouth_sums, pooled, shared_rows
from lipwright.runtime.batch import require_any, run_each
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import Paths, StrPath, check_output, digest
from lipwright.runtime.naming import distinct_stems
from lipwright.runtime.progress import Advance, Meter, Progress, shown
from lipwright.words.search import Search

log = logging.getLogger("lipwright")
RATED_CLIPS = 30
"""As many as the paper's raters saw."""


class _Task(NamedTuple):
    avatars: Sequence[Avatar]
    """The one to score, then its rivals on the rating page."""
    search: Search
    face: int | None


class _Scored(NamedTuple):
    facts: dict[str, Any]
    sums: Sums
    excerpt: Excerpt | None


def evaluate(
    avatar: Avatar | StrPath,
    clips: Paths | Sequence[Clip],
    *,
    report: StrPath | None = None,
    versus: Sequence[StrPath] = (),
    grammar: StrPath | None = None,
    lexicon: StrPath | None = None,
    audio_weight: float = 1.0,
    split: str | None = None,
    face: int | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Render each clip's sound, and score the result against the clip's picture. The answer can be saved as JSON.

    Args:
        clips: videos of the avatar's person, folders of them, manifests, or `Clip`s.
        report: a folder for a page of the results, a blind rating page, and the key to that.
        versus: other avatars of the same person, to put on the rating page too.
        grammar, lexicon, audio_weight, split, face: as for `recognize`. Word accuracy needs a transcript beside the
            clip, and an avatar with a word model.
        force: replace a report that exists.
    """
    if versus and not report:
        raise LipwrightError("--versus adds avatars to the rating page, so it needs --report")
    search, found = Search.read(grammar, lexicon, audio_weight), find_clips(clips, transcripts=True, split=split)
    if report:
        if not (find_spec("jinja2") and find_spec("matplotlib")):
            raise LipwrightError("--report needs the report extra: pip install '.[report]'")
        from lipwright.evaluation.pages import FILES, write_pages

        for name in FILES:
            check_output(Path(report) / name, force=force)
    task = _Task([opened(one) for one in (avatar, *versus)], search, face)
    rated = np.linspace(0, len(found) - 1, RATED_CLIPS if report else 0).round()
    items = [(clip, number in rated) for number, clip in enumerate(found)]
    with shown(progress) as tell:
        done = run_each(partial(_score, task), items, Meter(tell, "Evaluating", len(items)))
    require_any(done)
    results = dict(zip(distinct_stems([clip.video for clip in found]), done, strict=True))
    scored = {name: result for name, result in results.items() if isinstance(result, _Scored)}
    if trained_on := [name for name, one in scored.items() if one.facts["trained_on"]]:
        names = ", ".join(trained_on[:5]) + ", ..." * (len(trained_on) > 5)
        log.warning(f"The avatar was trained on {len(trained_on)} of {len(scored)} clips, which flatters it: {names}")
    evaluation = {
        "avatar": info(task.avatars[0]),
        "scores": pooled(*(one.sums for one in scored.values())),
        "clips": [{"name": name, **one.facts, "scores": pooled(one.sums)} for name, one in scored.items()],
        "trained_on": trained_on,
        "skipped": [str(result) for result in done if isinstance(result, LipwrightError)],
    }
    if report:
        systems = ["real", "avatar" if isinstance(avatar, Avatar) else avatar, *versus]
        excerpts = {name: one.excerpt for name, one in scored.items() if one.excerpt}
        write_pages(Path(report), evaluation, excerpts, distinct_stems([Path(s) for s in systems]), force=force)
    return evaluation


def _score(task: _Task, item: tuple[Clip, bool], advance: Advance) -> _Scored:
    (clip, illustrated), avatar = item, task.avatars[0]
    check_clip(clip)
    samples, said = clip_speech(clip), clip.transcript.words if clip.transcript else None
    offset_s = avatar.training.offset_ms / 1000
    real = MeasuredVideo(
        clip.video, *avatar.speaker.measure_video(clip.video, offset_s, task.face, lambda _: advance(0))
    )
    sums, heard, drift = Sums(), None, None
    if (words := avatar.model.words) and (said or illustrated):
        audio, visual = avatar.model.word_features(samples), real.mouth.features
        heard = task.search.run(words, clip.video, audio, visual)
        drift = find_drift(words, audio, visual, heard) if illustrated else None
        if said:
            blind = task.search.run(words, clip.video, audio, 0 * visual + frozen_features(avatar))
            sums["word_accuracy"] = np.array([metrics.word_sums(said, one.text.split()) for one in (heard, blind)])
    with tempfile.TemporaryDirectory(prefix="lipwright-") as folder:
        write_speech(sound := Path(folder, "sound.wav"), samples)
        drawn = [
            resynthesize(one, samples, sound, Path(folder, f"{number}.mp4"), clip.video, advance)
            for number, one in enumerate(task.avatars if illustrated else [avatar])
        ]
        if len(rows := shared_rows(real, drawn[0])) < 2:
            raise LipwrightError(f"{clip.video}: the mouth is never seen while there is sound")
        sums |= mouth_sums(avatar, real, drawn[0], rows)
        pictured = excerpt([real, *drawn], rows, sound, drift) if illustrated else None
    facts = {"path": str(clip.video), "trained_on": digest(clip.video) in avatar.training.clips, "frames": len(rows)}
    advance(1)
    return _Scored(facts | {"said": said and " ".join(said), "heard": heard and heard.text}, sums, pictured)

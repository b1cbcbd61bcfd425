"""`dub`: learn from a video, then redraw it for new speech."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from lipwright.api.footage_report import report_on_footage
from lipwright.api.render_arguments import (
    format_and_duration,
    passage_options,
    previewed_s,
    sound_duration_s,
    warn_about,
)
from lipwright.avatar.avatar import Avatar
from lipwright.corpus.clip import Clip
from lipwright.corpus.training_set import build_training_set
from lipwright.media.soundtrack import Passage
from lipwright.media.writer import check_encoding, check_tracks, likely_bytes
from lipwright.methods.default import DefaultMethod
from lipwright.methods.interface import WordOptions
from lipwright.renderer.loop import RenderOptions
from lipwright.renderer.output import Output, RenderContext, Rendered
from lipwright.runtime.archive import MAX_BYTES
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import Paths, StrPath, as_paths, check_output
from lipwright.runtime.progress import Meter, Progress, shown
from lipwright.runtime.threads import single_threaded_blas
from lipwright.runtime.times import Span, clock
from lipwright.synthesis.base_faces import base_faces
from lipwright.synthesis.base_video import TrackedVideo

OVERLAP_TOLERANCE_S = 0.01
"""By how much one passage may run into the next."""


def dub(
    video: StrPath,
    audio: Paths,
    output: StrPath,
    *,
    at: float | Sequence[float] | None = None,
    text: StrPath | None = None,
    face: int | None = None,
    soundtrack: StrPath | None = None,
    only: Sequence[Span] = (),
    preview: Span | None = None,
    save_avatar: StrPath | None = None,
    strength: float = 1.0,
    quality: str = "standard",
    force: bool = False,
    progress: Progress | None = None,
) -> Rendered:
    """Make the speaker in a video say something else.

    With `at`, a time in seconds for each file of `audio`, only those passages are replaced, and the rest of the
    picture and sound, other tracks, subtitles and chapters are kept. `save_avatar` keeps what was learned.
    The other arguments are those of `render`.
    """
    video, output, mix = Path(video), Path(output), Path(soundtrack) if soundtrack else None
    check_encoding(output, quality)
    options = replace(
        passage_options(text, only, preview), render=RenderOptions(strength=strength), spliced=at is not None
    )
    video_format, video_s = format_and_duration(video)
    passages, end_s = _passages(as_paths(audio), at, video_s)
    if mix:
        sound_duration_s(mix)
    duration_s = previewed_s(max(video_s, end_s), options.range_s)
    inputs = [video, *(passage.path for passage in passages), *(Path(path) for path in (text, mix) if path)]
    check_output(output, inputs=inputs, force=force, size_bytes=likely_bytes(video_format, duration_s, quality))
    if options.spliced and not preview:
        check_tracks(video, output)
    if save_avatar:
        if Path(save_avatar).resolve() == output.resolve():
            raise LipwrightError(f"{output}: cannot be both the video and the avatar")
        check_output(Path(save_avatar), inputs=inputs, force=force, size_bytes=MAX_BYTES)

    with shown(progress) as report, single_threaded_blas():
        method = DefaultMethod.with_prior()
        training = build_training_set([Clip(video)], method, face=face, progress=report)
        avatar = Avatar.of(training, method.train(training, WordOptions(), report))
        report_on_footage(avatar)
        if save_avatar:
            avatar.save(save_avatar, force=force)
        tracks = training.clips[0].faces
        tracked = TrackedVideo.of(video, tracks, base_faces(tracks, training.sightings, avatar.speaker))
        context = RenderContext(avatar, tracked, options, mix, quality, force)
        result = context.write(Output(passages, output), Meter(report, "Rendering", duration_s))
    warn_about([result])
    return result


def _passages(sounds: list[Path], at: float | Sequence[float] | None, video_s: float) -> tuple[list[Passage], float]:
    """The passages in order of time, and when the last one ends."""
    times_s = [0.0] if at is None else [at] if isinstance(at, int | float) else list(at)
    if len(times_s) != len(sounds) or not sounds:
        raise LipwrightError(
            f"give one --at time for each sound file: {len(times_s) * (at is not None)} for {len(sounds)}"
        )
    passages = sorted(map(Passage, times_s, sounds))
    ends_s = [passage.at_s + sound_duration_s(passage.path) for passage in passages]
    for passage in passages:
        if not 0 <= passage.at_s < video_s:
            raise LipwrightError(
                f"{passage.path}: {passage.at_s:g} s is outside the video, which ends at {clock(video_s)}"
            )
    for end_s, (passage, following) in zip(ends_s, pairwise(passages), strict=False):
        if end_s > following.at_s + OVERLAP_TOLERANCE_S:
            raise LipwrightError(f"{passage.path}: lasts until {clock(end_s)}, past the start of {following.path}")
    return passages, ends_s[-1]

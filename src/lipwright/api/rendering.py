"""`render`: an avatar and speech in, video out."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lipwright.api.render_arguments import (
    format_and_duration,
    passage_options,
    previewed_s,
    sound_duration_s,
    warn_about,
)
from lipwright.avatar.avatar import Avatar, opened
from lipwright.media.container import probe
from lipwright.media.soundtrack import Passage
from lipwright.media.writer import SYNTHETIC, check_encoding, likely_bytes
from lipwright.renderer.loop import RenderOptions
from lipwright.renderer.output import Output, RenderContext, Rendered
from lipwright.renderer.track_cache import tracked_video
from lipwright.runtime.batch import check_none_failed, require_any, run_each, successes
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import (
    SOUND_SUFFIXES,
    VIDEO_SUFFIXES,
    Paths,
    StrPath,
    as_paths,
    check_output,
    digest,
    find_inputs,
)
from lipwright.runtime.naming import distinct_stems
from lipwright.runtime.progress import Meter, Progress, shown
from lipwright.runtime.times import Span


def render(
    avatar: Avatar | StrPath,
    audio: Paths,
    output: StrPath,
    *,
    onto: StrPath | None = None,
    mouth_only: bool = False,
    compensation: bool = True,
    text: StrPath | None = None,
    face: int | None = None,
    soundtrack: StrPath | None = None,
    only: Sequence[Span] = (),
    preview: Span | None = None,
    strength: float = 1.0,
    quality: str = "standard",
    scheduler: str | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> list[Rendered]:
    """Lip-sync an avatar to speech.

    Args:
        audio: sound files, videos (for their sound alone), or folders of them.
        output: a video file or, with several files or a folder, a folder for `STEM.mp4`. Outputs already there
            from the same inputs and settings are kept, so an interrupted batch resumes.
        onto: other footage of the same person, to draw on in place of the avatar's own.
        mouth_only: write the 64x64 mouth alone.
        compensation: with the paper's method, whether to add the high frequencies of real mouths.
        text: a file of the English words, as a hint.
        face: which face in `onto` is the person, numbered from 1.
        soundtrack: what is heard, while `audio` only drives the lips.
        only: (start, end) seconds to which the drawing is confined.
        preview: (start, end) seconds to write, in place of the whole.
        strength: scales the articulation, from 0 for a still mouth to 2.
        quality: "draft", "standard", "high" or "lossless".
        scheduler: the address of a Dask scheduler whose workers see the same files.
        force: replace outputs that exist.
    """
    given, output = as_paths(audio), Path(output)
    sounds = find_inputs(given, SOUND_SUFFIXES | VIDEO_SUFFIXES)
    batch = len(given) > 1 or given[0].is_dir() or output.is_dir()
    if batch and (soundtrack or text):
        raise LipwrightError("--soundtrack and --text go with one sound file, not several")
    if batch and output.is_file():
        raise LipwrightError(f"{output}: is a file, and several sounds need a folder")
    if mouth_only and onto:
        raise LipwrightError("--mouth-only draws on nothing, so it cannot go with --onto")
    others = [Path(path) for path in (avatar, onto, text, soundtrack) if path and not isinstance(path, Avatar)]
    paths = [output / f"{name}.mp4" for name in distinct_stems(sounds)] if batch else [output]
    check_encoding(paths[0], quality)
    options = passage_options(text, only, preview)
    options = replace(
        options, render=RenderOptions(mouth_only=mouth_only, compensation=compensation, strength=strength)
    )
    avatar, mix = opened(avatar), Path(soundtrack) if soundtrack else None
    video_format, video_s = format_and_duration(Path(onto)) if onto else (avatar.loop.format, 0.0)
    if mix:
        sound_duration_s(mix)
    settings = batch and f"{avatar.digest} {onto and digest(Path(onto))} {options} {face} {quality}"

    wanted, results, total_s = [], dict[Path, Rendered | LipwrightError](), 0.0
    for sound, path in zip(sounds, paths, strict=True):
        try:
            duration_s = max(sound_duration_s(sound), video_s)
            comment = f"{SYNTHETIC} {_fingerprint(settings, sound)}" if settings else SYNTHETIC
            if batch and not force and _has_comment(path, comment):
                results[path] = Rendered(path)
                continue
            duration_s = previewed_s(duration_s, options.range_s)
            size_bytes = likely_bytes(video_format, total_s + duration_s, quality)
            check_output(path, inputs=[*sounds, *others], force=force, size_bytes=size_bytes)
            wanted.append(Output([Passage(0, sound)], path, comment))
            total_s += duration_s
        except LipwrightError as error:
            results[path] = error
    if wanted:
        with shown(progress) as report:
            video = (
                tracked_video(avatar, Path(onto), face, Meter(report, "Finding the face", video_s)) if onto else None
            )
            context = RenderContext(avatar, video, options, mix, quality, force, single_threaded=len(wanted) > 1)
            done = run_each(context.write, wanted, Meter(report, "Rendering", total_s), scheduler)
        results |= {one.path: result for one, result in zip(wanted, done, strict=True)}
    made = (require_any if len(paths) == 1 else successes)([results[path] for path in paths])
    warn_about(made)
    check_none_failed(len(made), len(paths), "outputs were not made")
    return made


def _fingerprint(settings: str, sound: Path) -> str:
    """What marks a batch's output as made from these inputs, so that a second run can keep it."""
    return hashlib.sha256(f"{settings} {digest(sound)}".encode()).hexdigest()


def _has_comment(path: Path, comment: str) -> bool:
    with suppress(LipwrightError):
        return probe(path).comment == comment
    return False

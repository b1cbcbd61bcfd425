"""`recognize`: an avatar and clips in, words out."""

from functools import partial
from pathlib import Path

from lipwright.avatar.avatar import Avatar, opened
from lipwright.corpus.clip import Clip, clip_speech
from lipwright.corpus.discovery import find_clips
from lipwright.media.container import probe
from lipwright.runtime.batch import require_any, run_each
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import SOUND_SUFFIXES, VIDEO_SUFFIXES, Paths, StrPath, check_output
from lipwright.runtime.naming import distinct_stems
from lipwright.runtime.progress import Advance, Meter, Progress, shown
from lipwright.words.model import Recognition, WordModel
from lipwright.words.search import Search
from lipwright.words.tiers import SUFFIXES, write_tiers

STREAMS = ("both", "audio", "visual")


def recognize(
    avatar: Avatar | StrPath,
    clips: Paths,
    *,
    streams: str = "both",
    grammar: StrPath | None = None,
    lexicon: StrPath | None = None,
    audio_weight: float = 1.0,
    split: str | None = None,
    face: int | None = None,
    times: StrPath | None = None,
    times_format: str = "textgrid",
    force: bool = False,
    progress: Progress | None = None,
) -> dict[str, Recognition | LipwrightError]:
    """What is said in each clip, by its stem, or why that clip failed. If all fail, the first error is raised.

    Args:
        clips: videos, folders of them, or manifests. With `streams="audio"`, sound files too. No transcript is read.
        streams: "both", "audio" or "visual".
        grammar: a JSGF file. Without one, any of the trained words may follow any other.
        lexicon: pronunciations for the grammar's words.
        audio_weight: the audio stream's power in the paper's equation 3. The visual stream's is 2 less this.
        split: which rows of a manifest to use.
        face: which face is the avatar's person, numbered from 1, where that is in doubt.
        times: a folder for each clip's word and articulator times, in `times_format`: "textgrid" or "json".
        force: replace files in `times` that exist.
    """
    for option, value, choices in (("streams", streams, STREAMS), ("format", times_format, SUFFIXES)):
        if value not in choices:
            raise LipwrightError(f"the {option} must be one of {', '.join(choices)}, not {value!r}")
    search = Search.read(grammar, lexicon, audio_weight)
    suffixes = VIDEO_SUFFIXES | SOUND_SUFFIXES if streams == "audio" else VIDEO_SUFFIXES
    found = find_clips(clips, transcripts=False, split=split, suffixes=suffixes)
    names = distinct_stems([clip.video for clip in found])
    outputs = {name: Path(times) / f"{name}{SUFFIXES[times_format]}" for name in names} if times else {}
    for path in outputs.values():
        check_output(path, inputs=[Path(file) for file in (grammar, lexicon) if file], force=force)
    if not (words := (loaded := opened(avatar)).model.words):
        name = "the avatar" if isinstance(avatar, Avatar) else f"{avatar}:"
        raise LipwrightError(f"{name} has no word model; train it with a transcript beside each clip")
    with shown(progress) as report:
        work = partial(_recognize_clip, loaded, words, streams, search, face)
        require_any(done := run_each(work, found, Meter(report, "Recognising", len(found))))
    results = dict(zip(names, done, strict=True))
    for name, path in outputs.items():
        if isinstance(heard := results[name], Recognition):
            write_tiers(path, heard, force=force)
    return results


def _recognize_clip(
    avatar: Avatar, words: WordModel, streams: str, search: Search, face: int | None, clip: Clip, advance: Advance
) -> Recognition:
    contents, audio, visual = probe(clip.video), None, None
    if streams != "audio" and not contents.has_video:
        raise LipwrightError(f"{clip.video}: has no video; use --streams audio")
    if streams != "visual":
        if not (clip.sound or contents.has_sound):
            raise LipwrightError(f"{clip.video}: has no sound; use --streams visual")
        # Sound alone need not start with the first frame, so no picture is decoded.
        samples = clip_speech(clip if streams == "both" else clip._replace(sound=clip.sound or clip.video))
        audio = avatar.model.word_features(samples)
    if streams != "audio":
        offset_s = avatar.training.offset_ms / 1000  # finding it anew for each clip would take the sound
        visual = avatar.speaker.measure_video(clip.video, offset_s, face, lambda _: advance(0))[1].features
    heard = search.run(words, clip.video, audio, visual)
    advance(1)
    return heard

"""`train`: footage in, avatar out."""

from collections.abc import Sequence
from pathlib import Path

from lipwright.api.footage_report import report_on_footage
from lipwright.avatar.avatar import Avatar
from lipwright.corpus.clip import Clip
from lipwright.corpus.discovery import find_clips
from lipwright.corpus.training_set import build_training_set
from lipwright.dbn.chains import Coupling
from lipwright.methods import method_named
from lipwright.methods.interface import WordOptions
from lipwright.runtime.archive import MAX_BYTES
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import Paths, StrPath, check_output
from lipwright.runtime.progress import Progress, shown
from lipwright.runtime.threads import single_threaded_blas
from lipwright.speech.lexicon import Lexicon
from lipwright.speech.phones import BUILT_IN, read_phone_table

_LEAST_BYTES, _BYTES_PER_FOOTAGE_BYTE = 1e7, 5
"""A guess at an avatar's size, so that a disk that is too small is found out first."""


def train(
    footage: Paths | Sequence[Clip],
    output: StrPath | None = None,
    *,
    method: str = "default",
    transcripts: bool = True,
    split: str | None = None,
    model: str = "af-avdbn",
    asynchrony: int = 3,
    lexicon: StrPath | None = None,
    phone_table: StrPath | None = None,
    prior: StrPath | None = None,
    face: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Avatar:
    """Learn a person's mouth from video of them talking, and save the avatar if `output` is given.

    Args:
        footage: video files, folders of them, manifests, or `Clip`s.
        split: which rows of a manifest to use.
        method: "default", or "paper", which needs a transcript beside each clip.
        transcripts: whether to read those transcripts. With the default method they add a word model, for
            `recognize` and `evaluate`.
        model, asynchrony: the word model ("ss-dbn", "sa-dbn", "af-dbn" or "af-avdbn") and its bound S.
        lexicon, phone_table: files of extra pronunciations, and of articulator values in place of the built-in ones.
        prior: a speaker-independent model from `scripts/prior/build.py`, in place of the shipped one.
        face: whom to learn, numbered from 1 by first appearance and then from the left. By default, who speaks.
        scheduler: the address of a Dask scheduler whose workers see the same files.
        force: replace `output` if it exists.
    """
    chosen = method_named(method, prior)
    if chosen.needs_transcripts and not transcripts:
        raise LipwrightError("the paper's method needs transcripts")
    try:
        Coupling.named(model, asynchrony)
    except ValueError as error:
        raise LipwrightError(str(error)) from None
    clips = find_clips(footage, transcripts=transcripts, split=split)
    if output is not None:
        inputs = [path for clip in clips for path in (clip.video, clip.sound, clip.transcript and clip.transcript.path)]
        inputs += [Path(path) for path in (lexicon, phone_table, prior) if path]
        size_bytes = min(
            MAX_BYTES, _LEAST_BYTES + _BYTES_PER_FOOTAGE_BYTE * sum(clip.video.stat().st_size for clip in clips)
        )
        check_output(Path(output), inputs=filter(None, inputs), force=force, size_bytes=size_bytes)
    table = read_phone_table(Path(phone_table or BUILT_IN))
    words = WordOptions(model, asynchrony, Lexicon(Path(lexicon) if lexicon else None), table)
    with shown(progress) as report, single_threaded_blas():
        training = build_training_set(
            clips, chosen, lexicon=words.lexicon, face=face, progress=report, scheduler=scheduler
        )
        avatar = Avatar.of(training, chosen.train(training, words, report, scheduler))
    report_on_footage(avatar)
    if output is not None:
        avatar.save(output, force=force)
    return avatar

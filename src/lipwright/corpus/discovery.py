"""Finding the clips in files, folders and manifests."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from lipwright.corpus.clip import Clip
from lipwright.corpus.manifest import MANIFEST_SUFFIXES, read_manifest
from lipwright.runtime.batch import require_any, successes
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import VIDEO_SUFFIXES, Paths, find_inputs
from lipwright.speech.transcripts import Transcript, find_transcript, read_transcript


def find_clips(
    footage: Paths | Sequence[Clip],
    *,
    transcripts: bool,
    split: str | None = None,
    suffixes: Collection[str] = VIDEO_SUFFIXES,
) -> list[Clip]:
    """Each video with the transcript beside it. Of several, one whose transcript cannot be read goes without."""
    given = [footage] if isinstance(footage, str | os.PathLike | Clip) else list(footage)
    clips, named = [item for item in given if isinstance(item, Clip)], []
    for path in (Path(item) for item in given if not isinstance(item, Clip)):
        if path.suffix.lower() in MANIFEST_SUFFIXES:
            clips += read_manifest(path, split, transcripts=transcripts)
        else:
            named.append(path)
    videos = find_inputs(named, suffixes) if named or not clips else []
    if not transcripts:
        return [clip._replace(transcript=None) for clip in clips] + [Clip(video) for video in videos]
    found = [_transcript_beside(video) for video in videos]
    (require_any if len(found) == 1 else successes)(found)
    return clips + [
        Clip(video, None, None if isinstance(words, LipwrightError) else words)
        for video, words in zip(videos, found, strict=True)
    ]


def _transcript_beside(video: Path) -> Transcript | LipwrightError | None:
    try:
        return read_transcript(path) if (path := find_transcript(video)) else None
    except LipwrightError as error:
        return error

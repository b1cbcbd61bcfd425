"""A recording to learn from or to score."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from lipwright.media.container import Contents, probe
from lipwright.media.sound import read_speech
from lipwright.media.video import read_format
from lipwright.runtime.errors import LipwrightError
from lipwright.speech.transcripts import Transcript


class Clip(NamedTuple):
    """A video to learn from or to score."""

    video: Path
    sound: Path | None = None
    """A separate recording that starts with the video's first frame, to use in place of its own sound."""
    transcript: Transcript | None = None


def check_clip(clip: Clip) -> Contents:
    contents = probe(clip.video)
    if not contents.has_video:
        raise LipwrightError(f"{clip.video}: has no video")
    if not (probe(clip.sound) if clip.sound else contents).has_sound:
        raise LipwrightError(f"{clip.sound or clip.video}: has no sound")
    return contents


def clip_speech(clip: Clip) -> np.ndarray:
    """A clip's 16 kHz sound, from its first frame."""
    chunks = read_speech(clip.sound) if clip.sound else read_speech(clip.video, origin_s=read_format(clip.video)[1])
    if not len(samples := np.concatenate(list(chunks))):
        raise LipwrightError(f"{clip.sound or clip.video}: has no sound")
    return samples

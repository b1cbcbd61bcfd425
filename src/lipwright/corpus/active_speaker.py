"""Active speaker detection: whose lips move with the sound."""

import logging
from collections.abc import Sequence

import numpy as np

from lipwright.corpus.analysis import ClipAnalysis, Heard
from lipwright.corpus.people import find_people, is_photograph, numbered
from lipwright.face.track import Track
from lipwright.motion.sync import MAX_OFFSET_S, PENALTIES_S
from lipwright.runtime.errors import LipwrightError

log = logging.getLogger("lipwright")
LEAST_CORRELATION = 0.15
"""Below this `sync.cross_correlation`, a face is a listener's."""


def active_speaker(
    clips: Sequence[ClipAnalysis[Heard]], face: int | None, name: str
) -> list[tuple[ClipAnalysis[Heard], Track]]:
    """The tracks of the person whose lips move with the sound, or of the one numbered `face`, each with its clip."""
    if not (people := find_people([clip.faces for clip in clips])):
        still = any(is_photograph(track) for clip in clips for track in clip.faces.tracks)
        raise LipwrightError(f"{name}: " + ("the only face is a still picture" if still else "no face was found"))
    clip_of = {clip.faces: clip for clip in clips}
    if face is None:
        evidence = [np.sum([clip_of[video].sync_evidence(track) for video, track in one], axis=0) for one in people]
        scores = np.max(evidence - PENALTIES_S, axis=1)
        face = int(np.argmax(scores)) + 1
        if max(scores) < LEAST_CORRELATION * sum(track.duration_s for _, track in people[face - 1]):
            raise LipwrightError(
                f"{name}: nobody's lips move with the sound, or it is more than {MAX_OFFSET_S} s out of step; "
                f"to use a face anyway, give --face {face}"
            )
        if len(people) > 1:
            log.info(
                f"Found {len(people)} faces. Using face {face}, whose lips follow the sound; --face picks another."
            )
    return [(clip_of[video], track) for video, track in numbered(people, face, name)]

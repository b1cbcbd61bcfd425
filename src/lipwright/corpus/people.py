"""Sorting face tracks into people, and finding a known person among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lipwright.face import identity
from lipwright.face.track import FaceTracks, Track
from lipwright.runtime.errors import LipwrightError

SHORTEST_APPEARANCE_S = 0.5
"""Someone who is seen for less, in all, is not counted."""
_FACE_MIDDLE = np.s_[0, 8:-8, 8:-8]
"""Of a thumbnail's luma."""


@dataclass(frozen=True)
class PhotographOptions:
    """A face is a photograph if its lips and its very pixels stay as they are, which a living face's seldom do."""

    shortest_s: float = 0.48
    """A shorter track is too brief to tell."""
    lip_spread: float = 0.002
    """In eye spans."""
    luma_change: float = 0.4
    """In 8-bit levels. Compression alone can give 0.35, and so can the stillest half second of a silent person."""
    most_frames: int = 50
    """How many are compared."""


class Sighting(NamedTuple):
    video: FaceTracks
    track: Track


Person = list[Sighting]


def is_photograph(track: Track, options: PhotographOptions = PhotographOptions()) -> bool:
    if len(track) < track.frames_in(options.shortest_s) or track.lip_opening.std() > options.lip_spread:
        return False
    middle = track.thumbnails[:: len(track) // options.most_frames + 1, *_FACE_MIDDLE]
    return float(np.abs(middle - np.median(middle, axis=0)).mean()) < options.luma_change


def find_people(videos: Sequence[FaceTracks]) -> list[Person]:
    """Everyone in some videos, in order of the second in which they first appear, and then from left to right."""
    sightings, spans = [], []
    for number, video in enumerate(videos):
        for track in sorted(video.tracks, key=lambda one: (int(one.times_s[0]), one.points[0, 0, 0])):
            if not is_photograph(track):
                sightings.append(Sighting(video, track))
                spans.append((number, track.frames[0], track.frames[-1]))
    groups = identity.group([track.descriptor for _, track in sightings], spans)
    people = [[sightings[member] for member in group] for group in groups]
    return [one for one in people if sum(np.ptp(track.times_s) for _, track in one) >= SHORTEST_APPEARANCE_S]


def numbered(people: Sequence[Person], face: int, name: object) -> Person:
    if not 1 <= face <= len(people):
        raise LipwrightError(f"{name}: there is no face {face}; {len(people)} found, numbered from 1")
    return people[face - 1]


def tracks_of(descriptors: np.ndarray, video: FaceTracks, face: int | None, path: Path) -> list[Track]:
    """The tracks of the person with these identity descriptors. `face` says who that is where it is in doubt."""
    if not (people := find_people([video])):
        raise LipwrightError(f"{path}: no face was found that is not a still picture")
    distances = [float(identity.distances([t.descriptor for _, t in one], descriptors).min()) for one in people]
    number = int(np.argmin(distances)) + 1 if face is None else face
    tracks = [track for _, track in numbered(people, number, path)]
    if distances[number - 1] > identity.DOUBTFUL:
        raise LipwrightError(f"{path}: shows someone other than the avatar's person")
    if face is None and distances[number - 1] > identity.SAME:
        raise LipwrightError(
            f"{path}: does not seem to show the avatar's person; if it does, confirm with --face {number}"
        )
    alike = (person for person, distance in zip(people, distances, strict=True) if distance <= identity.SAME)
    for _, track in (sighting for person in alike for sighting in person):
        if not any(map(track.overlaps, tracks)):
            tracks.append(track)
    return tracks

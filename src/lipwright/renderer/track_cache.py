"""Finding an avatar's person in a video. The result is cached by content, for the next language or take."""

import hashlib
from contextlib import suppress
from functools import partial
from pathlib import Path

from lipwright.avatar.avatar import Avatar
from lipwright.avatar.schema import BASE_FACES, VIDEO_FORMAT
from lipwright.corpus.people import tracks_of
from lipwright.runtime import models
from lipwright.runtime.archive import read_archive, write_archive
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import digest
from lipwright.runtime.progress import Advance
from lipwright.runtime.schema import ARRAY, INTEGER, NUMBER, Record
from lipwright.synthesis.base_faces import base_faces
from lipwright.synthesis.base_video import TrackedVideo

CACHED_VIDEOS = 8
_KIND, _VERSION = "Tracks", 2


def tracked_video(avatar: Avatar, path: Path, face: int | None, advance: Advance) -> TrackedVideo:
    key = hashlib.sha256(f"{digest(path)} {avatar.digest} {face} {_VERSION}".encode()).hexdigest()
    cached = models.cache_folder() / "tracks" / f"{key}.zip"
    schema = Record(
        partial(TrackedVideo, path),
        format=VIDEO_FORMAT,
        origin_s=NUMBER,
        times_s=ARRAY,
        last_cut=INTEGER,
        faces=BASE_FACES,
    )
    with suppress(LipwrightError):
        return read_archive(cached, _KIND, _VERSION, lambda tree, _: schema.load(tree, ""))
    from lipwright.face.tracker import track_faces  # LiteRT is slow to import

    faces = track_faces(path, advance=advance, decode_ahead=True)
    tracks = tracks_of(avatar.speaker.descriptors, faces, face, path)
    video = TrackedVideo.of(path, faces, base_faces(faces, tracks, avatar.speaker))
    with suppress(LipwrightError, OSError):  # a cache that cannot be kept only costs time
        write_archive(cached, _KIND, _VERSION, schema.dump(video))
        for old in sorted(cached.parent.glob("*.zip"), key=lambda file: file.stat().st_mtime)[:-CACHED_VIDEOS]:
            old.unlink()
    return video

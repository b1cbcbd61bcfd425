"""What a server holds and does, apart from HTTP: its avatars, and the jobs that make and use them."""

import re
import threading
from collections.abc import Iterable, Iterator
from http import HTTPStatus
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from lipwright.api.render_arguments import format_and_duration
from lipwright.api.rendering import render
from lipwright.api.training import train
from lipwright.avatar.avatar import Avatar
from lipwright.media.frame import Frame
from lipwright.media.video import read_frames
from lipwright.media.writer import check_encoding, write_video
from lipwright.server.jobs import Job, Jobs
from lipwright.server.refusal import Refusal
from lipwright.server.storage import Storage, Stored

MAX_ADDED_AVATARS = 8


class Member(NamedTuple):
    id: str
    avatar: Avatar
    file: Stored
    """Written when it is first asked for."""
    removable: bool


class Studio:
    def __init__(self, avatars: Iterable[tuple[str, Avatar]], *, max_upload_mb: float, max_jobs: int) -> None:
        self.storage = Storage(max_upload_mb)
        self.jobs = Jobs(self.storage, max_jobs)
        self._members, self._lock = dict[str, Member](), threading.RLock()
        for name, avatar in avatars:
            self._add(name, avatar, removable=False)

    def close(self) -> None:
        try:
            self.jobs.close()
        finally:
            self.storage.close()

    def members(self) -> list[Member]:
        return list(self._members.values())

    def member(self, avatar_id: str) -> Member:
        if not (member := self._members.get(avatar_id)):
            raise Refusal(HTTPStatus.NOT_FOUND, "no such avatar")
        return member

    def saved(self, avatar_id: str) -> Stored:
        if not (member := self.member(avatar_id)).file.path.exists():
            with self.storage.retelling([member.file]):
                member.avatar.save(member.file.path, force=True)
        return member.file

    def remove(self, avatar_id: str) -> None:
        with self._lock:
            if not self.member(avatar_id).removable:
                raise Refusal(HTTPStatus.FORBIDDEN, "an avatar that the server was started with cannot be removed")
            self._members.pop(avatar_id).file.delete()

    def open(self, upload_id: str) -> Member:
        """Add the avatar in an uploaded file."""
        with self._lock, self.storage.using(upload_id) as upload, self.storage.retelling([upload]):
            self._check_room()
            return self._add(upload.stem, Avatar.load(upload.path))

    def train(self, footage: list[str], face: int | None) -> Job:
        def work(job: Job) -> None:
            avatar = train([clip.path for clip in job.inputs], transcripts=False, face=face, progress=job.progress)
            job.progress("Finishing", 1)
            job.avatar = self._add(job.inputs[0].stem, avatar).id

        self._check_room()
        return self.jobs.submit(work, footage)

    def render(self, avatar_id: str, sound: str, onto: str | None, *, quality: str, original: bool) -> Job:
        member, video = self.member(avatar_id), self.storage.new("video.mp4")
        check_encoding(video.path, quality)

        def work(job: Job) -> None:
            speech, base = job.inputs[0], job.inputs[1].path if onto else None
            video.name, job.outputs["video"], job.avatar = f"{member.file.stem}-{speech.stem}.mp4", video, member.id
            render(member.avatar, speech.path, video.path, onto=base, quality=quality, progress=job.progress)
            if original:
                job.outputs["original"] = self.storage.new("original.mp4")
                _write_original(job, member.avatar, base)

        return self.jobs.submit(work, [sound, onto] if onto else [sound])

    def _check_room(self) -> None:
        if sum(member.removable for member in self.members()) >= MAX_ADDED_AVATARS:
            raise Refusal(HTTPStatus.CONFLICT, f"the studio holds {MAX_ADDED_AVATARS} avatars; remove one first")

    def _add(self, name: str, avatar: Avatar, *, removable: bool = True) -> Member:
        base = re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-") or "avatar"
        with self._lock:
            self._check_room()
            ids = chain([base], (f"{base}-{number}" for number in count(2)))
            avatar_id = next(one for one in ids if one not in self._members)
            self._members[avatar_id] = Member(avatar_id, avatar, self.storage.new(f"{name}.avatar"), removable)
            return self._members[avatar_id]


def _write_original(job: Job, avatar: Avatar, onto: Path | None) -> None:
    """The pictures that a render drew on, untouched and silent, in a form that any browser plays."""
    video_format, duration_s = format_and_duration(job.outputs["video"].path)
    looped = (Frame(float(number / video_format.rate), pixels) for number, pixels in enumerate(avatar.loop.pixels()))

    def frames() -> Iterator[Frame]:
        for frame in read_frames(onto) if onto else looped:
            if frame.time_s >= duration_s:
                return
            job.progress("Preparing the original", frame.time_s / duration_s)
            yield frame

    write_video(job.outputs["original"].path, frames(), video_format, quality="draft", comment="")

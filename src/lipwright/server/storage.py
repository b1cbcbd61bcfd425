"""The server's temporary files. Clients know them by id and by their own names, never by path."""

import os
import re
import secrets
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path, PurePosixPath

from lipwright.runtime import models
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import SOUND_SUFFIXES, VIDEO_SUFFIXES
from lipwright.server.refusal import Refusal

MAX_UPLOADS, LARGEST_UPLOADS = 2000, 4
"""How many uploads are kept, and room for how many of the largest size."""


def plain_name(name: str) -> str:
    """A client's file name without folders or control characters, fit for a message or a header."""
    return "".join(c if c.isprintable() else "_" for c in re.split(r"[/\\]", name)[-1][-200:]) or "unnamed"


@dataclass
class Stored:
    path: Path
    name: str
    size_bytes: int = 0
    users: int = 0

    @property
    def id(self) -> str:
        return self.path.stem

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    def delete(self) -> None:
        with suppress(OSError):  # Windows keeps a file that is being sent; it goes with the folder
            self.path.unlink()


class Storage:
    """Uploads are kept until their room is needed, and then the least recently used goes first."""

    def __init__(self, max_upload_mb: float) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="lipwright-", ignore_cleanup_errors=True)
        self.max_upload_bytes = int(max_upload_mb * 1e6)
        self._uploads, self._lock = dict[str, Stored](), threading.Lock()

    def close(self) -> None:
        self._folder.cleanup()

    def new(self, name: str, size_bytes: int = 0) -> Stored:
        """A place for a file. Only a known suffix is taken from its name, as a hint to the decoders."""
        suffix = PurePosixPath(name).suffix.lower()
        suffix = suffix if suffix in SOUND_SUFFIXES | VIDEO_SUFFIXES else ""
        return Stored(Path(self._folder.name, secrets.token_hex(12) + suffix), plain_name(name), size_bytes)

    @contextmanager
    def receiving(self, name: str, size_bytes: int) -> Iterator[Stored]:
        """Room for an upload, which is given up if it is not written whole."""
        upload = self.new(name, size_bytes)
        if size_bytes > self.max_upload_bytes:
            sizes = f"{size_bytes / 1e6:.1f} MB is past the upload limit of {self.max_upload_bytes / 1e6:g} MB"
            raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"{upload.name}: {sizes}")
        with self._lock:
            self._make_room(upload)
            self._uploads[upload.id], upload.users = upload, 1
        try:
            yield upload
        except BaseException as error:
            with self._lock:
                self._uploads.pop(upload.id).delete()
            if isinstance(error, OSError):
                message = f"{upload.name}: cannot be stored: {error.strerror}"
                raise Refusal(HTTPStatus.INSUFFICIENT_STORAGE, message) from None
            raise
        upload.users = 0

    @contextmanager
    def using(self, upload_id: str) -> Iterator[Stored]:
        """An upload, which is kept for as long as this lasts."""
        with self._lock:
            upload = self._find(upload_id)
            self._uploads[upload_id] = self._uploads.pop(upload_id)
            upload.users += 1
        try:
            yield upload
        finally:
            with self._lock:
                upload.users -= 1

    def remove(self, upload_id: str) -> None:
        with self._lock:
            if (upload := self._find(upload_id)).users:
                raise Refusal(HTTPStatus.CONFLICT, f"{upload.name}: a job still needs it")
            self._uploads.pop(upload_id).delete()

    def retold(self, message: str, files: Iterable[Stored]) -> str:
        """A message with the client's names in place of our paths."""
        for file in files:
            message = message.replace(str(file.path), file.name)
        for folder in filter(None, (self._folder.name, str(models.cache_folder()), os.getenv("LIPWRIGHT_MODELS"))):
            message = message.replace(f"{Path(folder)}{os.sep}", "")
        return message.replace(self._folder.name, "the server's temporary folder")

    @contextmanager
    def retelling(self, files: Iterable[Stored]) -> Iterator[None]:
        try:
            yield
        except Refusal:
            raise
        except LipwrightError as error:
            raise LipwrightError(self.retold(str(error), files)) from None

    def _find(self, upload_id: str) -> Stored:
        if upload_id not in self._uploads:
            raise Refusal(HTTPStatus.NOT_FOUND, "no such upload; it may have made room for newer ones")
        return self._uploads[upload_id]

    def _make_room(self, upload: Stored) -> None:
        spare = [old for old in self._uploads.values() if not old.users]
        room_bytes = LARGEST_UPLOADS * self.max_upload_bytes - sum(old.size_bytes for old in self._uploads.values())
        while room_bytes < upload.size_bytes or len(self._uploads) >= MAX_UPLOADS:
            if not spare:
                raise Refusal(HTTPStatus.INSUFFICIENT_STORAGE, f"{upload.name}: no room until a job has finished")
            room_bytes += spare[0].size_bytes
            self._uploads.pop(spare.pop(0).id).delete()

"""Finding inputs, and writing outputs so that nothing is lost."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lipwright.runtime.errors import LipwrightError

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".mts", ".m2ts", ".ts", ".flv", ".wmv"}
)
SOUND_SUFFIXES = frozenset({".wav", ".mp3", ".m4a", ".aac", ".ogg", ".oga", ".opus", ".flac", ".aif", ".aiff", ".wma"})
MAX_TEXT_BYTES = 20_000_000


@contextmanager
def file_errors(path: Path, failure: str) -> Iterator[None]:
    """Turn what the system objects to into one line, such as "PATH: cannot be read: Permission denied"."""
    try:
        yield
    except OSError as error:
        raise LipwrightError(f"{path}: {failure}: {error.strerror or error}") from None


def as_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def find_inputs(paths: Paths, suffixes: Collection[str]) -> list[Path]:
    """The named files, and the files in the named folders that have one of the suffixes, each once."""
    found: dict[Path, Path] = {}
    for path in as_paths(paths):
        with file_errors(path, "cannot be read"):
            if not path.exists():
                raise LipwrightError(f"{path}: no such file or folder")
            inside = [path]
            if path.is_dir():
                inside = [p for p in sorted(path.iterdir()) if p.suffix.lower() in suffixes and p.name[0] != "."]
                inside = [p for p in inside if p.is_file()]
        if not inside:
            raise LipwrightError(f"{path}: the folder holds no {' '.join(sorted(suffixes))} file")
        for file in inside:
            found.setdefault(file.resolve(), file)
    if not found:
        raise LipwrightError("no input was given")
    return list(found.values())


def digest(path: Path) -> str:
    with file_errors(path, "cannot be read"), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, with or without a byte-order mark."""
    try:
        with file_errors(path, "cannot be read"):
            if path.stat().st_size > MAX_TEXT_BYTES:
                raise LipwrightError(f"{path}: text files are limited to {MAX_TEXT_BYTES // 10**6} MB")
            return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise LipwrightError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def check_output(path: Path, *, inputs: Iterable[Path] = (), force: bool = False, size_bytes: float = 0) -> None:
    """Refuse, before any work is done, an output that would replace something or cannot be written."""
    with file_errors(path, "cannot be written"):
        if path.exists():
            if not path.is_file():
                raise LipwrightError(f"{path}: is a {'folder' if path.is_dir() else 'device or pipe'}; name a file")
            if any(source.exists() and path.samefile(source) for source in inputs):
                raise LipwrightError(f"{path}: the output would replace an input")
            if not force:
                raise LipwrightError(f"{path}: already exists; use --force to replace it")
        folder = next((parent for parent in path.absolute().parents if parent.exists()), path.parent)
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise LipwrightError(f"{path}: cannot write in {folder}")
        if (free := shutil.disk_usage(folder).free) < size_bytes:
            raise LipwrightError(f"{path}: needs about {size_bytes / 1e6:.0f} MB, and the disk has {free / 1e6:.0f} MB")


@contextmanager
def atomic_output(path: Path, *, force: bool = True) -> Iterator[Path]:
    """Yield a hidden name beside `path`; what is written there takes the real name only once it is whole."""
    partial = path.parent / f".{path.name[:50]}.{secrets.token_hex(6)}.part"
    with file_errors(path, "cannot be written"):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            try:
                # A link fails where another run has taken the name, however narrowly. Not every disk has links.
                path.hardlink_to(partial)
            except OSError:
                check_output(path, force=force)
                partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

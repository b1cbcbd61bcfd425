"""A tree of JSON values and arrays as a zip of JSON and `.npy` files, read without trusting the file."""

import hashlib
import io
import json
import os
import struct
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np

from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import atomic_output, file_errors

Content = TypeVar("Content")
MAX_BYTES, MAX_INDEX_BYTES = 200_000_000, 8_000_000
MAX_DIRECTORY_BYTES = 100_000
MAX_MAGNITUDE = 1e12
"""Sums and squares of such numbers stay finite in single precision. LAPACK can loop for ever on an infinity."""
INDEX = "index.json"


def _map_leaves(tree: Any, change: Callable[[Any, str], Any], place: str = "") -> Any:
    """A copy with `change(leaf, place)` for each leaf. A place is a path such as "bank/shapes"."""
    if isinstance(tree, dict):
        return {key: _map_leaves(part, change, f"{place}{key}/") for key, part in tree.items()}
    if isinstance(tree, list):
        return [_map_leaves(part, change, f"{place}{index}/") for index, part in enumerate(tree)]
    return change(tree, place[:-1])


def split_arrays(tree: Any) -> tuple[Any, dict[str, np.ndarray]]:
    """A tree as plain JSON, with the string "array" for each array, and the arrays by their places."""
    arrays: dict[str, np.ndarray] = {}

    def taken(leaf: Any, place: str) -> Any:
        if not isinstance(leaf, np.ndarray):
            return leaf
        arrays[place] = leaf
        return "array"

    return _map_leaves(tree, taken), arrays


def tree_digest(tree: Any) -> str:
    plain, arrays = split_arrays(tree)
    total = hashlib.sha256(json.dumps(plain).encode())
    for array in arrays.values():
        total.update(np.ascontiguousarray(array).ravel().data)
    return total.hexdigest()


def write_archive(path: Path, kind: str, version: int, tree: Any, *, force: bool = True) -> None:
    plain, arrays = split_arrays(tree)
    index = {"kind": kind, "version": version, "content": plain}
    with atomic_output(path, force=force) as partial:
        # A bare ZipInfo has a fixed date, so the same content gives the same bytes.
        with zipfile.ZipFile(partial, "w") as archive:
            archive.writestr(zipfile.ZipInfo(INDEX), json.dumps(index, indent=1, allow_nan=False))
            for name, array in arrays.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                    np.lib.format.write_array(member, np.asarray(array, order="C"), (1, 0), allow_pickle=False)
        if partial.stat().st_size > MAX_BYTES:
            raise LipwrightError(f"{path}: would be past the limit of {MAX_BYTES // 10**6} MB")


def read_archive(path: Path, kind: str, version: int, build: Callable[[Any, int], Content]) -> Content:
    """What `build` makes of the file's tree and its version, which is from 1 to `version`.

    Nothing is run or written, and no more memory is taken than `MAX_BYTES` and the index need.
    """
    what = kind.lower()
    with file_errors(path, "cannot be read"), path.open("rb") as file:
        try:
            with _opened(file) as archive:
                index = json.loads(_member(archive, INDEX))
                if index["kind"] != kind or index["version"] < 1:
                    raise ValueError("it holds something else")
                if index["version"] <= version:
                    return build(_with_arrays(index["content"], archive), index["version"])
        except Exception as error:  # the parsers of zip, JSON and .npy each fail in many ways
            cause = " ".join(str(error).split())[:120]
            raise LipwrightError(f"{path}: not a Lipwright {what}, or a damaged one ({cause})") from None
    raise LipwrightError(f"{path}: this {what} is from a newer version of Lipwright; upgrade to open it")


def _opened(file: IO[bytes]) -> zipfile.ZipFile:
    """The zip, once nothing in it is found to be past a limit."""
    if (size := file.seek(0, os.SEEK_END)) > MAX_BYTES:
        raise ValueError(f"it is past the limit of {MAX_BYTES // 10**6} MB")
    # zipfile takes several times the directory's size to list it. Its size is in the last record, unless a
    # Zip64 locator comes just before that, which no file within the limits needs.
    file.seek(max(size - 42, 0))
    locator, record, directory_bytes = struct.unpack("<4s16x4s8xI6x", file.read(42).rjust(42))
    if record != b"PK\5\6" or locator == b"PK\6\7":
        raise ValueError("it does not end as a plain zip does")
    if directory_bytes > MAX_DIRECTORY_BYTES:
        raise ValueError("it has too many members")
    archive = zipfile.ZipFile(file)
    if sum(m.file_size for m in archive.infolist()) > MAX_BYTES or archive.getinfo(INDEX).file_size > MAX_INDEX_BYTES:
        raise ValueError("it unpacks to more than the limit")
    return archive


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    info = archive.getinfo(name)
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is packed in an unknown way")
    with archive.open(info) as member:
        return member.read(info.file_size)


def _array(data: bytes) -> np.ndarray:
    header = io.BytesIO(data)
    np.lib.format.read_magic(header)
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(header)
    if fortran or dtype.kind not in "biuf" or dtype.itemsize > 8 or not dtype.isnative:
        raise ValueError("an array is not of plain numbers")
    if 0 in shape and max(shape) > 2**16:
        raise ValueError("an empty array claims a great length")
    array = np.frombuffer(data, dtype, offset=header.tell()).reshape(shape)
    if dtype.kind == "f" and not all(
        abs(float(end)) <= MAX_MAGNITUDE for end in (array.min(initial=0), array.max(initial=0))
    ):
        raise ValueError("an array holds numbers that are too large, or not numbers")
    return array if array.nbytes > 2**22 and dtype == np.uint8 else array.copy()


def _with_arrays(plain: Any, archive: zipfile.ZipFile) -> Any:
    unread = set(archive.namelist())  # each is read once, however many places the index gives that name

    def restored(leaf: Any, place: str) -> Any:
        if leaf != "array" or (name := f"{place}.npy") not in unread:
            return leaf
        unread.remove(name)
        return _array(_member(archive, name))

    return _map_leaves(plain, restored)

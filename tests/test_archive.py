"""Someone else's avatar runs no code, writes nothing, takes bounded memory, and leads no kernel astray."""

import io
import json
import pickle
import tracemalloc
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from media_files import tone

from lipwright import info
from lipwright.avatar.avatar import AVATAR, Avatar
from lipwright.renderer.loop import Renderer
from lipwright.runtime.archive import INDEX, MAX_MAGNITUDE, read_archive, split_arrays, write_archive
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.schema import ARRAY, INTEGER, NUMBER, TEXT, ListOf, NamedArrays, Nullable, Record
from lipwright.synthesis import _raster


@dataclass(frozen=True)
class Toy:
    name: str
    count: int
    score: float | None
    rows: list[np.ndarray]
    named: dict[str, np.ndarray]


SCHEMA = Record(
    Toy, name=TEXT, count=INTEGER, score=Nullable(NUMBER), rows=ListOf(ARRAY), named=NamedArrays(dict, dict)
)
TOY = Toy("é", 3, 0.5, [np.arange(6.0).reshape(2, 3)], {"a": np.arange(4)})
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)


def npy(array, allow_pickle=False):
    np.save(data := io.BytesIO(), array, allow_pickle)
    return data.getvalue()


def header(text):
    return b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text.encode()


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def packed(path, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression, compresslevel=1) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


@pytest.fixture(scope="module")
def toy_file(tmp_path_factory):
    write_archive(path := tmp_path_factory.mktemp("toy") / "toy.zip", "Toy", 1, SCHEMA.dump(TOY))
    return path


def read_or_refused(path):
    try:
        return read_archive(path, "Toy", 1, lambda tree, _: SCHEMA.load(tree, ""))
    except LipwrightError as error:
        assert str(error).startswith(f"{path}: ") and "\n" not in str(error)
        return str(error)


def contents(value):
    index, found = split_arrays(SCHEMA.dump(value))
    return index, {name: (array.dtype, array.shape, array.tobytes()) for name, array in found.items()}


plain = arrays(st.sampled_from(["u1", "i8", "?"]), array_shapes(min_dims=0, min_side=0, max_side=3))


@given(
    st.builds(
        Toy,
        st.text() | st.just("array"),
        st.integers(-(10**12), 10**12),
        st.none() | st.floats(-1e9, 1e9),
        st.lists(plain, max_size=3),
        st.dictionaries(st.text("ab.", min_size=1), plain, max_size=2),
    )
)
def test_what_is_written_is_read(toy_file, toy):
    write_archive(path := toy_file.with_name("any.zip"), "Toy", 1, SCHEMA.dump(toy))
    assert contents(read_or_refused(path)) == contents(toy)


@settings(max_examples=200)
@given(st.dictionaries(st.floats(0, 0.9999), st.integers(0, 255), max_size=4), st.just(1) | st.floats(0, 1))
def test_damage_is_refused_or_harmless(toy_file, changes, kept):
    data = bytearray(toy_file.read_bytes())
    for place, value in changes.items():
        data[int(place * len(data))] = value
    (path := toy_file.with_name("damaged.zip")).write_bytes(data[: int(kept * len(data))])
    assert isinstance(found := read_or_refused(path), str) or contents(found) == contents(TOY)


@given(st.sampled_from(["name", "count", "score", "rows", "named"]), json_values)
def test_what_is_read_has_the_declared_types(toy_file, field, value):
    members = members_of(toy_file)
    (index := json.loads(members[INDEX]))["content"][field] = value
    toy = read_or_refused(packed(toy_file.with_name("edited.zip"), members | {INDEX: json.dumps(index)}))
    if not isinstance(toy, str):
        assert type(toy.name) is str and type(toy.count) is int and abs(toy.count) < 2**63
        assert toy.score is None or (type(toy.score) in (int, float) and abs(toy.score) < np.inf)
        assert all(type(array) is np.ndarray for array in (*toy.rows, *toy.named.values()))


def test_a_field_keeps_its_name_in_the_file_when_its_attribute_is_renamed(toy_file):
    renamed = Record(dict, count=("number", INTEGER))
    assert read_archive(toy_file, "Toy", 1, lambda tree, _: renamed.load(tree, "")) == {"number": 3}


def test_newer_versions_and_other_kinds(tmp_path):
    write_archive(path := tmp_path / "a", "Other", 1, {})
    assert "holds something else" in read_or_refused(path)
    write_archive(path, "Toy", 2, SCHEMA.dump(TOY))
    assert "newer version of Lipwright; upgrade" in read_or_refused(path)
    assert "No such file" in read_or_refused(tmp_path / "absent")


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_nothing_is_run_or_written(toy_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    payload, path = Payload(tmp_path / "ran"), tmp_path / "a.zip"
    for data in (npy(np.array([payload]), allow_pickle=True), pickle.dumps(payload)):
        assert "damaged" in read_or_refused(packed(path, members_of(toy_file) | {"rows/0.npy": data}))
    assert contents(read_or_refused(packed(path, members_of(toy_file) | {"../a": "", "b/c": ""}))) == contents(TOY)
    assert list(tmp_path.iterdir()) == [path] and not (tmp_path.parent / "a").exists()


def understated(path):
    """The last member says that it unpacks to 100 bytes."""
    data = bytearray(path.read_bytes())
    at = data.rindex(b"PK\1\2") + 24
    data[at : at + 4] = (100).to_bytes(4, "little")
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (lambda: {"rows/0.npy": header("{'descr':'<f8','fortran_order':False,'shape':(99999,99999)}")}, {}),
        (lambda: {"rows/0.npy": header("{'descr':'<f8','fortran_order':False,'shape':(9999999999,0)}")}, {}),
        (lambda: {"rows/0.npy": header("{'descr':'<f8','shape':(")}, {}),
        (lambda: {"rows/0.npy": npy(np.array([np.nan]))}, {}),
        (lambda: {"rows/0.npy": npy(np.float32([0, -3e38]))}, {}),
        (lambda: {INDEX: "[" * 100_000}, {}),
        (lambda: {INDEX: " " * 9_000_000}, {}),
        (lambda: {"more": bytes(201_000_000)}, {}),
        (lambda: {"named/a.npy": bytes(50_000_000)}, {"then": understated}),
        (lambda: dict.fromkeys(map(str, range(20_000)), ""), {"compression": zipfile.ZIP_STORED}),
        (dict, {"compression": zipfile.ZIP_BZIP2}),
    ],
    ids=["vast", "vast-empty", "header", "nan", "huge", "deep", "index", "bomb", "lying-bomb", "members", "bzip2"],
)
def test_memory_is_bounded(toy_file, tmp_path, make, options):
    path = packed(tmp_path / "a", members_of(toy_file) | make(), options.get("compression", zipfile.ZIP_DEFLATED))
    options.get("then", Path.stat)(path)
    tracemalloc.start()
    try:
        assert "damaged" in read_or_refused(path)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def rebuilt(tree, place, change):
    """A copy with one array changed."""
    return tree | {place[0]: rebuilt(tree[place[0]], place[1:], change)} if place else change(tree)


def extreme(array, sign):
    if array.dtype.kind == "f":
        return np.full_like(array, sign * min(MAX_MAGNITUDE, float(np.finfo(array.dtype).max)))
    limits = np.iinfo(array.dtype)
    return np.full_like(array, limits.max if sign > 0 else limits.min)


CHANGES = {
    "zero": np.zeros_like,
    "largest": lambda array: extreme(array, 1),
    "least": lambda array: extreme(array, -1),
    "reversed": lambda array: array[::-1].copy(),
    "shorter": lambda array: array[:-1],
    "empty": lambda array: array[:0],
    "deeper": lambda array: array[..., None],
    "booleans": lambda array: array > 0,
    "bytes": lambda array: array.clip(0, 255).astype(np.uint8),
    "halves": lambda array: array.clip(-6e4, 6e4).astype(np.float16),
}


def perform(avatar):
    """All that a render does with an avatar, but for listening."""
    info(avatar)
    list(Renderer(avatar, avatar.loop).pull(2))


@pytest.fixture
def watched_kernels(monkeypatch):
    """The drawing kernels clamp their indices, which holds only for numbers that convert to integers."""

    def rasterise(corners, triangles, height, width):
        if not np.abs(corners[:, :6]).max() < 1e9:
            raise IndexError("rasterise would stray")
        return np.zeros((corners.shape[1] - 2, height, width), np.float32)

    def local_means(plane, points, radius):
        if not np.abs(points).max() + radius < 1e9:
            raise IndexError("local_means would stray")
        return np.full(len(points), 100.0)

    monkeypatch.setattr(_raster, "rasterise", rasterise)
    monkeypatch.setattr(_raster, "local_means", local_means)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("change", CHANGES)
def test_no_array_leads_a_kernel_astray_or_ends_in_a_traceback(avatar, watched_kernels, change):
    tree, faults = AVATAR.dump(avatar), []
    for name in (name for name in split_arrays(tree)[1] if not name.startswith("model/prior")):
        try:
            hostile = AVATAR.load(rebuilt(tree, name.split("/"), CHANGES[change]), "")
        except (ValueError, TypeError, LookupError):
            continue
        try:
            perform(hostile)
        except LipwrightError:
            pass
        except Exception as error:
            faults.append(f"{name}: {error!r:.80}")
    assert not faults


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("change", ["zero", "largest", "least", "reversed", "bytes"])
@pytest.mark.parametrize("part", ["prior", "mouth"])
def test_no_model_of_the_voice_ends_in_a_traceback(avatar, part, change):
    for name in split_arrays(AVATAR.dump(avatar)["model"][part])[1]:
        with suppress(ValueError, TypeError):  # loading would refuse this one
            avatar = AVATAR.load(rebuilt(AVATAR.dump(avatar), ["model", part, *name.split("/")], CHANGES[change]), "")
    with suppress(LipwrightError):
        trajectory = avatar.trajectory()
        trajectory.push(tone(200, 0.4, 16000))
        trajectory.finish()
        assert trajectory.at(np.array([0.2])).vectors.shape == avatar.model.rest(avatar.bank).vectors.shape


@pytest.mark.parametrize(
    "traits",
    [
        {"width": 383},
        {"width": 2},
        {"width": 100_000, "height": 100_000},
        {"rate_numerator": 10**6},
        {"rate_denominator": 0},
        {"matrix": -1},
    ],
    ids=str,
)
def test_footage_that_is_not_as_described(avatar_file, tmp_path, traits):
    members = members_of(avatar_file)
    (index := json.loads(members[INDEX]))["content"]["loop"]["video"]["format"].update(traits)
    with pytest.raises(LipwrightError, match="damaged"):
        next(Avatar.load(packed(tmp_path / "a", members | {INDEX: json.dumps(index)})).loop.pixels())

"""Inputs are found, and nothing is lost: not to a full disk, an interruption or another run."""

import errno
import hashlib
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from media_files import card, sound, tone, write

from lipwright.media.frame import Frame, VideoFormat
from lipwright.media.soundtrack import Soundtrack
from lipwright.media.writer import write_video
from lipwright.runtime import models
from lipwright.runtime.archive import write_archive
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import VIDEO_SUFFIXES, atomic_output, check_output, find_inputs, read_text

FORMAT = VideoFormat(64, 48, 25)


@pytest.fixture
def old(tmp_path):
    """An earlier output, alone in its folder, which must be left so."""
    (path := tmp_path / "out" / "old.mp4").parent.mkdir()
    path.write_text("old")
    yield path
    assert path.read_text() == "old" and list(path.parent.iterdir()) == [path]


def test_folders_with_stray_files(tmp_path):
    for name in ("b é.MP4", "-a.mov", "._b é.MP4", "Thumbs.db", "a.txt"):
        (tmp_path / name).touch()
    (tmp_path / "folder.mp4").mkdir()
    found = find_inputs([tmp_path, tmp_path / "folder.mp4" / ".." / "-a.mov"], VIDEO_SUFFIXES)
    assert [path.name for path in found] == ["-a.mov", "b é.MP4"]
    for name, cause in [("folder.mp4", "holds no"), ("absent", "no such file"), ("long" * 100, "")]:
        with pytest.raises(LipwrightError, match=f"{name}: .*{cause}"):
            find_inputs(tmp_path / name, VIDEO_SUFFIXES)


def test_text(tmp_path):
    (path := tmp_path / "a.txt").write_bytes("\ufeffé\r\n".encode())
    assert read_text(path) == "é\n"
    for data, cause in [("é".encode("latin-1"), "not UTF-8"), (bytes(20_000_001), "limited to 20 MB")]:
        path.write_bytes(data)
        with pytest.raises(LipwrightError, match=cause):
            read_text(path)


def test_outputs_that_are_refused_beforehand(tmp_path, old):
    (alias := tmp_path / "alias.mp4").hardlink_to(old)
    check_output(old, force=True)
    check_output(tmp_path / "new" / "folder" / "a.mp4")
    for path, options, cause in [
        (old, {}, "already exists; use --force"),
        (old, {"force": True, "inputs": [alias]}, "would replace an input"),
        (old.parent, {"force": True}, "is a folder"),
        (old / "a.mp4", {}, "cannot write in"),
        (tmp_path / "a.mp4", {"size_bytes": 2 * shutil.disk_usage(tmp_path).total}, "the disk has"),
    ]:
        with pytest.raises(LipwrightError, match=cause):
            check_output(path, **options)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such pipes")
def test_a_pipe_is_never_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "a.mp4")
    with pytest.raises(LipwrightError, match="device or pipe"):
        check_output(path, force=True)


@pytest.mark.parametrize("links", [True, False])
def test_of_two_runs_the_first_to_finish_keeps_the_name(tmp_path, monkeypatch, links):
    def refuse(*_):
        raise OSError(errno.EPERM, "no links on this disk")

    if not links:
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    path = tmp_path / "a"
    with pytest.raises(LipwrightError, match="already exists"), atomic_output(path, force=False) as slow:
        slow.write_text("slow")
        with atomic_output(path, force=False) as quick:
            quick.write_text("quick")
    assert path.read_text() == "quick"
    with atomic_output(path, force=True) as forced:
        forced.write_text("forced")
    assert path.read_text() == "forced" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("count", [0, 100])
def test_ctrl_c(old, count):
    def frames():
        yield from (Frame(n / 25, card()) for n in range(count))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_video(old, frames(), FORMAT)


def test_sigkill(old):
    script = """
import sys, pathlib, lipwright.runtime.files
with lipwright.runtime.files.atomic_output(pathlib.Path(sys.argv[1])) as partial:
    partial.write_text("half")
    print(flush=True)
    input()
"""
    with subprocess.Popen([sys.executable, "-c", script, old], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        run.kill()
        run.wait()
    [partial] = old.parent.glob(".old.mp4.*.part")
    assert find_inputs(old.parent, VIDEO_SUFFIXES) == [old]
    partial.unlink()


@pytest.mark.parametrize("share", [0, 0.5, 0.999])
@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avatar"])
def test_a_disk_that_fills_at_the_start_the_middle_or_the_very_end(tmp_path, suffix, share):
    resource = pytest.importorskip("resource")
    noise = np.random.default_rng(0).integers(16, 236, (120, 72, 64), np.uint8)
    track, path = Soundtrack(write(tmp_path / "a.wav", sound(tone(300, 1), "pcm_s16le"))), tmp_path / f"old{suffix}"

    def save():
        if suffix == ".avatar":
            return write_archive(path, "Noise", 1, {"noise": noise})
        write_video(path, map(Frame, np.arange(120) / 25, noise), FORMAT, track, quality="lossless", threads=1)

    save()
    whole, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    # To a writer, a limit on file sizes is a full disk.
    with pytest.raises(LipwrightError, match=f"old{suffix}: cannot be written: File too large$"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(share * len(whole)), limits[1]))
        try:
            save()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == whole and set(tmp_path.iterdir()) == {path, track.path}


def model(download):
    return models.Model("tiny.bin", hashlib.sha256(b"weights").hexdigest(), "it is in the test", download)


def giving(data):
    def download(name, folder):
        assert folder.is_absolute() and not any(folder.iterdir())
        (folder / name).write_bytes(data)
        return folder / name

    return download


def offline(name, folder):
    (folder / name).write_bytes(b"wei")
    raise ConnectionError("lost\nmidway")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.delenv("LIPWRIGHT_MODELS", raising=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LIPWRIGHT_CACHE", "cache")
    return tmp_path / "cache" / "models"


def test_parallel_first_runs_download_once(cache, monkeypatch):
    downloads, together, mkdir = [], threading.Barrier(4), Path.mkdir

    def once_all_have_found_it_missing(path, *arguments, **options):
        if path == cache and threading.get_ident() not in arrived:
            arrived.add(threading.get_ident())
            together.wait(30)
        mkdir(path, *arguments, **options)

    def download(name, folder):
        downloads.append(name)
        return giving(b"weights")(name, folder)

    arrived = set()
    monkeypatch.setattr(Path, "mkdir", once_all_have_found_it_missing)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: models.fetch(model(download)).read_bytes(), range(4))) == [b"weights"] * 4
    assert downloads == ["tiny.bin"]


@pytest.mark.parametrize(("download", "cause"), [(offline, "ConnectionError"), (giving(b"other"), "another SHA-256")])
def test_a_failed_download_says_what_to_do_and_leaves_nothing(cache, download, cause):
    with pytest.raises(
        LipwrightError, match=rf"^tiny\.bin could not be .*{cause}.*LIPWRIGHT_MODELS: it is in the test$"
    ):
        models.fetch(model(download))
    assert {path.suffix for path in cache.iterdir()} <= {".lock"}


def test_what_a_killed_download_left_is_cleared(cache):
    (cache / "tiny.download").mkdir(parents=True)
    (cache / "tiny.download" / "half").touch()
    assert models.fetch(model(giving(b"weights"))) == models.fetch(model(offline)) == cache / "tiny.bin"
    assert not (cache / "tiny.download").exists()


def test_a_cache_that_cannot_be_written(cache):
    cache.parent.write_text("a file")
    with pytest.raises(LipwrightError, match="LIPWRIGHT_CACHE"):
        models.fetch(model(giving(b"weights")))


def test_supplied_models_are_checked_and_nothing_is_downloaded(tmp_path, cache, monkeypatch):
    monkeypatch.setenv("LIPWRIGHT_MODELS", str(tmp_path))
    with pytest.raises(LipwrightError, match=r"tiny\.bin: missing from LIPWRIGHT_MODELS"):
        models.fetch(model(giving(b"weights")))
    (path := tmp_path / "tiny.bin").write_bytes(b"other")
    with pytest.raises(LipwrightError, match="SHA-256 differs"):
        models.fetch(model(offline))
    path.write_bytes(b"weights")
    assert models.fetch(model(offline)) == path and not cache.parent.exists()

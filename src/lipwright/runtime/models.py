"""Pretrained models: fetched once into the user's cache and checked by hash, or read from LIPWRIGHT_MODELS."""

import logging
import os
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import atomic_output, digest, file_errors

log = logging.getLogger("lipwright")


class Model(NamedTuple):
    name: str
    sha256: str
    origin: str
    download: Callable[[str, Path], Path]


def _from_mediapipe_wheel(name: str, folder: Path) -> Path:
    # The last wheel that carries the models. It is never installed, so its platform does not matter.
    command = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary", ":all:", "--dest", str(folder)]
    command += ["--python-version", "3.11", "--platform", "manylinux_2_28_x86_64", "--retries", "1"]
    subprocess.run([*command, "mediapipe==0.10.21"], check=True, capture_output=True, cwd=folder)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        return Path(wheel.extract(next(n for n in wheel.namelist() if n.endswith(f"/{name}")), folder))


def _from_hub(name: str, folder: Path) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download("openai/whisper-tiny", "model.safetensors", local_dir=folder, token=False))


FACE_MESH = Model(
    "face_landmark_with_attention.tflite",
    "e06a804e0144f9929eda782122916b35d60c697c3c9344013ca2bbe76a6ce2b4",
    "it is in the mediapipe 0.10.21 wheel",
    _from_mediapipe_wheel,
)
FACE_DETECTOR = Model(
    "face_detection_full_range_sparse.tflite",
    "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1",
    "it is in the mediapipe 0.10.21 wheel",
    _from_mediapipe_wheel,
)
SPEECH_ENCODER = Model(
    "whisper-tiny.safetensors",
    "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
    "it is model.safetensors of openai/whisper-tiny on huggingface.co",
    _from_hub,
)


def cache_folder() -> Path:
    return Path(os.environ.get("LIPWRIGHT_CACHE") or user_cache_path("lipwright")).absolute()


def fetch(model: Model) -> Path:
    """The model's file on this machine, downloaded if need be."""
    if folder := os.environ.get("LIPWRIGHT_MODELS"):
        if not (path := Path(folder) / model.name).is_file():
            raise LipwrightError(f"{path}: missing from LIPWRIGHT_MODELS; {model.origin}")
        if digest(path) != model.sha256:
            raise LipwrightError(f"{path}: not the expected model (its SHA-256 differs); {model.origin}")
        return path
    path = cache_folder() / "models" / model.name
    with file_errors(path, "cannot be cached (LIPWRIGHT_CACHE names another place)"):
        if not path.exists():
            _download(model, path)
    return path


def _download(model: Model, path: Path) -> None:
    from filelock import FileLock

    scratch = path.with_suffix(".download")
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if path.exists():  # another run fetched it while this one waited
            return
        log.info("Downloading %s (once)", model.name)
        shutil.rmtree(scratch, ignore_errors=True)  # what a killed run left
        scratch.mkdir(exist_ok=True)
        try:
            with atomic_output(path) as partial:
                _downloaded(model, scratch).replace(partial)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _downloaded(model: Model, folder: Path) -> Path:
    try:
        if digest(path := model.download(model.name, folder)) == model.sha256:
            return path
        cause = "what arrived has another SHA-256"
    except Exception as error:  # pip and the hub client fail in many ways, and the remedy is the same
        cause = getattr(error, "strerror", None) or type(error).__name__
    raise LipwrightError(
        f"{model.name} could not be downloaded ({cause}); "
        f"put it in a folder and name that in LIPWRIGHT_MODELS: {model.origin}"
    )

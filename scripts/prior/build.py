"""Rebuild the speaker-independent articulatory model, src/lipwright/data/prior.npz.

    python scripts/prior/build.py WORK_FOLDER [--grid GRID_TRAINING_FOLDER...] [-o FILE]

Needs torch, piper-tts and mido from PyPI, and Debian's espeak-ng, flite, fluidsynth and fluid-soundfont-gm.
Each stage is kept in the work folder, and is made again only if its file is deleted.
"""

import argparse
import pickle
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from examples import Sentence, filmed, in_step, joined, truth, windows
from gestures import UNITS, Gestures
from network import train
from scipy.linalg import block_diag
from surroundings import music
from voices import corpus

from lipwright.motion.open_vocabulary import UnitBigram
from lipwright.motion.prior import REDUCED, Prior
from lipwright.motion.prior_file import SHIPPED, prior_to_arrays
from lipwright.speech.encoder import SPECTRUM

Stage = TypeVar("Stage")
WINDOWS = {"ljspeech": 800, "john": 900, "cori": 600, "awb": 150, "rms": 200, "slt": 150, "kal16": 200, "espeak": 400}
GRID_WINDOWS = 2000


def kept(path: Path, make: Callable[[], Stage]) -> Stage:
    if not path.exists():
        path.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


def principal_components(features: np.ndarray) -> dict[str, np.ndarray]:
    variances, directions = np.linalg.eigh(np.cov(features[:, :-SPECTRUM].T))
    # Half whitened: the weak components are heard, but do not shout.
    components = (directions * np.abs(variances) ** -0.25)[:, ::-1][:, : REDUCED - SPECTRUM]
    components = block_diag(components, np.eye(SPECTRUM))
    return {"mean": features.mean(axis=0).astype(np.float16), "components": components.astype(np.float16)}


def build(work: Path, grid: list[Path], steps: int) -> Prior:
    voices = {name: [Sentence.unseen(s) for s in spoken] for name, spoken in corpus(work).items()}
    backing = music(work, np.random.default_rng(0))

    def draw(name: str, count: int) -> islice:
        rng = np.random.default_rng(list(name.encode()))
        return islice(windows(voices[name], backing, rng, plain=0.4 if name == "grid" else 0.05), count)

    def encoded(name: str, count: int) -> list[tuple[np.ndarray, Sentence, np.ndarray]]:
        mean, components = pca["mean"].astype(np.float32), pca["components"].astype(np.float32)
        return [(np.float16((f - mean) @ components), s._replace(samples=None), at) for f, s, at in draw(name, count)]

    def first_windows() -> np.ndarray:
        return np.concatenate([features for name, n in WINDOWS.items() for features, *_ in draw(name, n // 20)])

    pca = kept(work / "components.pickle", lambda: principal_components(first_windows()))
    gestures, counts = Gestures(), dict(WINDOWS)
    if grid:
        voices["grid"], counts["grid"] = kept(work / "filmed.pickle", lambda: filmed(grid)), GRID_WINDOWS
        gestures.fit(*joined(voices["grid"][::3])[1:])
        voices["grid"] = in_step(voices["grid"], gestures)
        gestures.fit(*joined(voices["grid"])[1:])
    examples = [
        {"reduced": reduced, **truth(whole, at, gestures)}
        for name, count in counts.items()
        for reduced, whole, at in kept(work / f"{name}.pickle", lambda name=name, count=count: encoded(name, count))
    ]
    pairs = np.full((len(UNITS), len(UNITS)), 0.1)
    for example in examples:
        np.add.at(pairs, (example["units"][:-1], example["units"][1:]), 1)
    transitions = pairs / pairs.sum(axis=1, keepdims=True)
    # Two networks trained in different ways err in different ways, and their mean is better than either.
    seen = [example for example in examples if np.isfinite(example["real"]).any()]
    networks = train(examples, steps, seed=0, dropout=0) | train(
        examples + 2 * seen, steps * 2 // 5, seed=1, dropout=0.25
    )
    weights = {name: value.astype(np.float16) for name, value in (pca | networks).items()}
    return Prior(UnitBigram(UNITS, np.log(transitions).astype(np.float16)), weights)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--grid", type=Path, nargs="*", default=[])
    parser.add_argument("--steps", type=int, default=14000)
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED)
    given = parser.parse_args()
    made = build(given.work, given.grid, given.steps)
    np.savez(given.output, **prior_to_arrays(made))

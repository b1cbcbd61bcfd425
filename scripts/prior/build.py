"""Build the speaker-independent articulatory model, by default into src/lipwright/data/prior.npz.

    python scripts/prior/build.py WORK_FOLDER VIDEO_FOLDER... [--shares 0.8 0.2] [--hold-out PERSON...] [-o FILE]

In a video folder, each subfolder is one person, and so is each loose video. No transcripts are needed.
Needs torch, transformers, piper-tts and mido from PyPI, and Debian's espeak-ng, flite, fluidsynth and
fluid-soundfont-gm. Each stage is kept in the work folder, and is made again only if its file is deleted.
Use a new work folder for other videos.
"""

import argparse
import copy
import pickle
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from examples import Draw, Example, example
from network import Network, Pool, Schedule, train
from numpy.lib.stride_tricks import sliding_window_view
from people import FROM_NONE, Filmed, film, standardise, synchronise, videos_by_person
from projections import clipping_change, principal_components, voice_discriminants
from recordings import STEP_S, UNITS, UNLABELLED, Recording
from scipy.ndimage import maximum_filter1d
from singing import sung
from surroundings import instrumental, music
from voices import corpus

from lipwright.motion.open_vocabulary import UnitBigram
from lipwright.motion.prior import MOUTH, Prior
from lipwright.motion.prior_file import SHIPPED, prior_to_arrays
from lipwright.motion.series import at_times, correlation
from lipwright.runtime.threads import cores, single_threaded_blas
from lipwright.speech import encoder
from lipwright.speech.units import SILENT_UNIT

Stage = TypeVar("Stage")
EXAMPLES = {"ljspeech": 600, "john": 700, "cori": 450, "awb": 150, "rms": 150, "slt": 150, "kal16": 150, "espeak": 300}
SUNG_EXAMPLES, INSTRUMENTAL_EXAMPLES = 500, 400
"""Held notes are taught beside held vowels, or the one would be taken for the other."""
PERSON_EXAMPLES, PERSON_EXPONENT = 10, 0.7
"""A person gives this many examples for their seconds of video to this power, so that nobody dominates."""
LONGEST_PART_S = 6
RESTING_S, HELD_S = (0.15, 0.35), 0.3
"""The mouth is taught to rest this long after speech and before it. A unit that lasts this long is held."""
PHONES = Schedule(steps=6000)
"""On synthesized speech."""
REAL_PHONES = Schedule(steps=800, learning_rate=1.5e-3, dropout=0.2, mouth_weight=0.5)
MOUTHS = Schedule(
    steps=600, weight_decay=0.5, dropout=0.3, feature_noise=2, phone_weight=0.025, mouth_weight=1.5, mixup=True
)
"""These two each go on from the first, with real people: to the network for phones, and to the one for mouths."""
SUNG_SHARE, SYNTHESIZED_SHARE, SILENCES_SHARE = 0.08, 0.4, 0.25
"""Of a batch. Synthesized speech keeps the phone network general, and shows the mouth network more silence."""


def kept(path: Path, make: Callable[[], Stage]) -> Stage:
    if not path.exists():
        print(f"Making {path.stem}", flush=True)
        path.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


def in_parallel(work: Callable[..., Stage], *arguments: list) -> list[Stage]:
    with single_threaded_blas(), ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(work, *arguments))


def any_part(recordings: list[Recording], rng: np.random.Generator) -> Recording:
    lengths = np.array([len(recording.units) for recording in recordings])
    chosen, steps = rng.choice(len(recordings), p=lengths / lengths.sum()), round(LONGEST_PART_S / STEP_S)
    first = rng.integers(lengths[chosen]) - steps // 2
    return recordings[chosen].part(int(np.clip(first, 0, max(lengths[chosen] - steps, 0))), steps)


def with_usual_mouths(made: Example, usual: np.ndarray) -> Example:
    """Where no mouth was seen, held vowels take the one that real people have for them, and silence the resting one."""
    speech, (after, before) = made.units != SILENT_UNIT, (round(time_s * encoder.RATE) for time_s in RESTING_S)
    resting = ~sliding_window_view(np.pad(speech, (after, before)), after + before + 1).any(axis=1)
    changing = maximum_filter1d(np.diff(made.units, prepend=made.units[0]) != 0, round(HELD_S * encoder.RATE))
    known = (resting | (speech & ~changing & (made.units != UNLABELLED))) & np.isnan(made.mouth[:, 0])
    return made._replace(mouth=np.where(known[:, None], usual[made.units], made.mouth).astype(np.float32))


def usual_mouths(recordings: list[Recording]) -> np.ndarray:
    """(units, MOUTH): the mean mouth of each unit. For silence it is that of the more nearly shut half, shut."""
    _, units, mouth = Recording.joined(recordings)
    silent_opening = np.nanmedian(mouth[units == SILENT_UNIT, 0])
    kept = np.isfinite(mouth[:, 0]) & (units != UNLABELLED) & ((units != SILENT_UNIT) | (mouth[:, 0] <= silent_opening))
    members = units[kept] == np.arange(len(UNITS))[:, None]
    usual = (members @ mouth[kept] + np.nanmean(mouth, axis=0)) / (members.sum(axis=1, keepdims=True) + 1)
    usual[SILENT_UNIT, FROM_NONE] = 0
    return usual


def unit_bigram(examples: list[Example]) -> UnitBigram:
    counts = np.full((len(UNITS), len(UNITS)), 0.1)
    for one in examples:
        np.add.at(counts, (one.units[:-1], one.units[1:]), 1)
    return UnitBigram(UNITS, np.log(counts / counts.sum(axis=1, keepdims=True)).astype(np.float16))


def build(work: Path, folders: list[Path], shares: list[float], held_out: list[str]) -> tuple[Prior, list[Filmed]]:
    """The prior, and the clips of the people who were held out of its networks' training."""
    voices = {name: [Recording.of(spoken) for spoken in sentences] for name, sentences in corpus(work).items()}
    backing = music(work, np.random.default_rng(0))
    videos = {f"{n}/{who}": paths for n, one in enumerate(folders) for who, paths in videos_by_person(one).items()}
    people, paths = zip(*((person, path) for person in videos for path in videos[person]), strict=True)
    clips = [clip for clip in kept(work / "videos.pickle", lambda: in_parallel(film, people, paths)) if clip]

    def drawn(name: str, draw: Draw, count: int, plain: float, reduce: Callable = np.asarray) -> list[Example]:
        def one(number: int) -> Example:
            made = example(draw, backing, np.random.default_rng([*name.encode(), number]), plain=plain)
            return made._replace(features=reduce(made.features))

        return in_parallel(one, range(count))

    def first_features() -> np.ndarray:
        few = (drawn(name, partial(any_part, voices[name]), count // 40, 0.05) for name, count in EXAMPLES.items())
        return np.concatenate([one.features for some in (*few, clips) for one in some])

    pca = kept(work / "components.pickle", lambda: principal_components(first_features()))

    def reduce(features: np.ndarray) -> np.ndarray:
        return ((features - pca["mean"].astype(np.float32)) @ pca["components"].astype(np.float32)).astype(np.float16)

    def examples(name: str, draw: Draw, count: int, plain: float) -> list[Example]:
        return kept(work / f"{name.replace('/', '-')}.pickle", lambda: drawn(name, draw, count, plain, reduce))

    standardise(clips)
    synchronise(clips, [reduce(clip.features).astype(np.float32) for clip in clips])
    trained_on = [clip for clip in clips if clip.person.partition("/")[2] not in held_out]
    real: list[list[Example]] = [[] for _ in folders]
    for person in dict.fromkeys(clip.person for clip in trained_on):
        own = [clip.labelled() for clip in trained_on if clip.person == person]
        count = round(PERSON_EXAMPLES * (STEP_S * sum(len(one.units) for one in own)) ** PERSON_EXPONENT)
        real[int(person.partition("/")[0])] += examples(person, partial(any_part, own), count, 0.2)
    synthesized = [
        one for v, count in EXAMPLES.items() for one in examples(v, partial(any_part, voices[v]), count, 0.05)
    ]
    singable = [sentence for name in voices if name != "espeak" for sentence in voices[name]]
    usual = usual_mouths([clip.labelled() for clip in trained_on])
    songs = examples("sung", lambda rng: sung(any_part(singable, rng), rng), SUNG_EXAMPLES, 0.3)
    tunes = examples("instrumental", partial(instrumental, backing), INSTRUMENTAL_EXAMPLES, 0.5)
    synthesized, songs, tunes, *real = (
        [with_usual_mouths(one, usual) for one in some] for some in (synthesized, songs, tunes, *real)
    )
    weights = pca | _networks(work, synthesized, songs, tunes, real, shares)
    overdriven = [clip.recording.part(0, round(LONGEST_PART_S / STEP_S)) for clip in trained_on[::3]]
    nuisances = (
        np.array(in_parallel(clipping_change, overdriven, np.geomspace(2, 30, len(overdriven)))) @ pca["components"]
    )
    weights["voice"] = voice_discriminants((one for some in (synthesized, *real) for one in some), nuisances)
    prior = Prior(unit_bigram(synthesized), {name: value.astype(np.float16) for name, value in weights.items()})
    return prior, [clip for clip in clips if clip.person.partition("/")[2] in held_out]


def _networks(
    work: Path,
    synthesized: list[Example],
    songs: list[Example],
    tunes: list[Example],
    real: list[list[Example]],
    shares: list[float],
) -> dict[str, np.ndarray]:
    torch.set_num_threads(cores())
    torch.manual_seed(0)
    speech, singing = Pool(synthesized), (Pool(songs), SUNG_SHARE)
    playing = Pool(tunes), SUNG_SHARE
    people = [(Pool(some), share / sum(shares)) for some, share in zip(real, shares, strict=True) if some]
    pretrained = kept(work / "pretrained.pickle", lambda: train(Network(), [(speech, 1 - SUNG_SHARE), singing], PHONES))
    torch.manual_seed(1)
    mouths = train(copy.deepcopy(pretrained), [*people, singing, playing, (speech, SILENCES_SHARE)], MOUTHS)
    fewer = [(pool, share * (1 - SYNTHESIZED_SHARE)) for pool, share in people]
    phones = train(pretrained, [*fewer, (speech, SYNTHESIZED_SHARE), singing, playing], REAL_PHONES)
    return mouths.arrays(0, np.s_[-len(MOUTH) :]) | phones.arrays(1, np.s_[: -len(MOUTH)])


def report(prior: Prior, clips: list[Filmed]) -> None:
    scores = []
    for clip in clips:
        predicted = at_times(prior.forward(prior.reduce(clip.features)).mouth, clip.times_s[clip.seen] + clip.offset_s)
        scores.append(list(map(correlation, predicted.T, clip.mouth[clip.seen].T)))
    print(f"Mean correlation in {len(clips)} held-out clips:")
    print(*(f"{name:16}{score:.3f}" for name, score in zip(MOUTH, np.mean(scores, axis=0), strict=True)), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--shares", type=float, nargs="+", help="each folder's weight in training; equal by default")
    parser.add_argument(
        "--hold-out", nargs="+", default=[], metavar="PERSON", help="score these, and train on the rest"
    )
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED)
    given = parser.parse_args()
    if given.shares and len(given.shares) != len(given.folders):
        parser.error("give one share for each folder")
    torch.set_num_threads(1)
    made, unseen = build(given.work, given.folders, given.shares or [1] * len(given.folders), given.hold_out)
    np.savez(given.output, **prior_to_arrays(made))
    if unseen:
        report(made, unseen)

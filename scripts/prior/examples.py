"""Training examples for the prior: windows of augmented speech, encoded, with what the mouth does in them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from gestures import STEP_S, Gestures, lip_track, loudness, unit_track
from scipy.signal import resample_poly
from surroundings import recorded
from voices import RATE, Spoken, align

from lipwright.face.geometry import LIP_OPENING, MEASURES
from lipwright.face.normalisation import Normaliser
from lipwright.face.track import DRAWING_LIMITS
from lipwright.face.tracker import track_faces
from lipwright.media.sound import read_speech
from lipwright.speech import encoder
from lipwright.speech.transcripts import read_transcript
from lipwright.speech.units import SILENT_UNIT


class Sentence(NamedTuple):
    """All but the samples are at steps of 10 ms."""

    samples: np.ndarray
    units: np.ndarray
    level: np.ndarray
    real: np.ndarray
    """The measures seen in footage, standardised, or NaN."""

    @classmethod
    def unseen(cls, spoken: Spoken) -> "Sentence":
        units = unit_track(spoken)
        unknown = np.full((len(units), len(MEASURES)), np.nan, np.float32)
        return cls(spoken.samples, units, loudness(spoken.samples, len(units)), unknown)


def joined(sentences: list[Sentence]) -> Sentence:
    whole = [s._replace(samples=np.pad(s.samples, (0, 160))[: 160 * len(s.units)]) for s in sentences]
    return Sentence(*map(np.concatenate, zip(*whole, strict=True)))


def filmed(folders: list[Path]) -> list[Sentence]:
    """GRID's sentences, with the talker's measured mouth."""
    found = []
    for path in sorted(path for folder in folders for path in folder.glob("*.mp4")):
        words = ["zed" if word == "z" else word for word in read_transcript(path.with_suffix(".align")).words]
        spoken = align(np.concatenate(list(read_speech(path))), " ".join(words))
        if spoken and len(tracks := track_faces(path).tracks) == 1:
            found.append((Sentence.unseen(spoken), tracks[0]))
    normaliser = Normaliser.fit([(track, track.within(DRAWING_LIMITS)) for _, track in found])
    for sentence, track in found:
        for column, values in zip(
            sentence.real.T, normaliser.split(track, track.within(DRAWING_LIMITS))[0].measures.T, strict=False
        ):
            column[:] = np.interp(np.arange(len(column)) * STEP_S, track.times_s, values, np.nan, np.nan)
    real = np.concatenate([sentence.real for sentence, _ in found])
    zero, spread = np.nanmean(real, axis=0), np.nanstd(real, axis=0)
    zero[LIP_OPENING] = np.nanpercentile(real[:, LIP_OPENING], 10)
    return [sentence._replace(real=(sentence.real - zero) / spread) for sentence, _ in found]


def in_step(sentences: list[Sentence], gestures: Gestures) -> list[Sentence]:
    """Each clip's picture is a few milliseconds off its sound, in its own way, which would blur what is learned."""
    shifts, steps = np.arange(-5, 6), []
    for sentence in sentences:
        expected = np.gradient(gestures(sentence.units, sentence.level).detach().numpy()[:, LIP_OPENING])
        seen = np.nan_to_num(np.gradient(sentence.real[:, LIP_OPENING])) * (sentence.units != SILENT_UNIT)
        steps.append(shifts[np.argmax([expected @ np.roll(seen, shift) for shift in shifts])])
    steps = np.round(0.8 * (steps - np.median(steps))).astype(int)
    return [s._replace(real=np.roll(s.real, step, axis=0)) for s, step in zip(sentences, steps, strict=True)]


def windows(
    sentences: list[Sentence], backing: np.ndarray, rng: np.random.Generator, *, plain: float
) -> Iterator[tuple[np.ndarray, Sentence, np.ndarray]]:
    """Without end: up to 9 s of features, their sentences, and the step of each frame. A share is left `plain`."""
    while True:
        parts = []
        for i in rng.integers(len(sentences), size=4):
            pause_s = rng.choice([0, 0.3, 1.5, 12], p=[0.6, 0.22, 0.15, 0.03]) * rng.random()
            pause = Spoken(np.zeros(int(pause_s * RATE) + 800, np.float32), np.array(["SIL"]), np.zeros(1))
            parts += [sentences[i], Sentence.unseen(pause)]
        whole = joined(parts)
        untouched = rng.random() < plain
        # Played faster or slower, which moves pitch and formants as another speaker would.
        speed = 20 if untouched else rng.integers(17, 26)
        steps = min(int(rng.uniform(1, 8.9) / STEP_S * speed / 20), len(whole.units))
        first = rng.integers(len(whole.units) - steps + 1)
        samples = resample_poly(whole.samples[160 * first : 160 * (first + steps)], 20, speed)
        samples = samples if untouched else recorded(samples, backing, rng)
        earlier_peak = encoder.log_mel(samples).max() + rng.exponential(0.4) * (rng.random() < 0.5)
        listening = encoder.Encoder(level=earlier_peak)
        features = np.concatenate([e.features[: e.settled] for e in (*listening.push(samples), *listening.finish())])
        yield features, whole, np.minimum(first + np.arange(len(features)) * 2 * speed // 20, len(whole.units) - 1)


def truth(whole: Sentence, steps: np.ndarray, gestures: Gestures) -> dict[str, np.ndarray]:
    with torch.no_grad():
        modelled = gestures(whole.units, whole.level).numpy()
    tracks = {"units": whole.units, "lips": lip_track(whole.units), "modelled": modelled, "real": whole.real}
    return {name: track[steps] for name, track in tracks.items()}

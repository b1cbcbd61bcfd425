"""Real people: their speech with its phones, and their measured mouths, brought into step with it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from examples import encoded
from recordings import STEP_S, Recording
from transcription import transcribed

from lipwright.corpus.clip import Clip, clip_speech
from lipwright.corpus.training_set import build_training_set
from lipwright.motion import sync
from lipwright.motion.prior import MOUTH, REDUCED
from lipwright.motion.series import around
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import VIDEO_SUFFIXES
from lipwright.speech import encoder
from lipwright.speech.envelope import Envelope, envelope
from lipwright.speech.units import SILENT_UNIT

FROM_NONE = [MOUTH.index(name) for name in ("lip_opening", "teeth", "tongue")]
"""These are scaled by half their root mean square, which is about their standard deviation, and are not centred."""
SYNC_CONTEXT_S, SYNC_RIDGE, SYNC_FOLDS, SYNC_ROUNDS = np.array([-0.08, 0, 0.06, 0.14]), 1e4, 5, 4


@dataclass
class Filmed:
    """One clip."""

    person: str
    recording: Recording
    features: np.ndarray
    """The encoder's, for the sound as it is."""
    times_s: np.ndarray
    mouth: np.ndarray
    """(frames, MOUTH) at those times in the picture, and NaN where the face is not seen well."""
    offset_s: float

    @property
    def seen(self) -> np.ndarray:
        return np.isfinite(self.mouth[:, 0])

    @property
    def speaking(self) -> np.ndarray:
        steps = np.round((self.times_s + self.offset_s) / STEP_S).astype(int)
        return self.seen & (self.recording.units.take(steps, mode="clip") != SILENT_UNIT)

    def labelled(self) -> Recording:
        steps_s = np.arange(len(self.recording.units)) * STEP_S - self.offset_s
        columns = [np.interp(steps_s, self.times_s, column, np.nan, np.nan) for column in self.mouth.T]
        return self.recording._replace(mouth=np.column_stack(columns).astype(np.float32))


class _Loudness:
    """A front end that needs no prior, since there is none yet."""

    needs_transcripts = False

    def analyse(self, chunks: Iterable[np.ndarray]) -> Envelope:
        return envelope(chunks)


def videos_by_person(folder: Path) -> dict[str, list[Path]]:
    """Each subfolder is one person, and so is each video that lies in the folder itself."""
    people: dict[str, list[Path]] = {}
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in VIDEO_SUFFIXES and path.name[0] != ".":
            people.setdefault(path.relative_to(folder).parts[0], []).append(path)
    return people


def film(person: str, video: Path) -> Filmed | None:
    try:
        training = build_training_set([Clip(video)], _Loudness())
    except LipwrightError as error:
        print(f"Skipped {error}", flush=True)
        return None
    [analysis], samples = training.clips, clip_speech(Clip(video))
    mouth = np.full((len(analysis.faces.times_s), len(MOUTH)), np.nan)
    for one in training.tracks:
        mouth[np.array(one.track.frames)[one.usable]] = one.targets.vectors[one.usable, : len(MOUTH)]
    recording = Recording.of(transcribed(samples))
    return Filmed(person, recording, encoded(samples), analysis.faces.times_s, mouth, training.offset_s)


def standardise(clips: list[Filmed]) -> None:
    """Put each person's mouth in units of their own range in speech."""
    for person in {clip.person for clip in clips}:
        own = [clip for clip in clips if clip.person == person]
        speaking = np.concatenate([clip.mouth[clip.speaking] for clip in own])
        zero, unit = speaking.mean(axis=0), speaking.std(axis=0)
        zero[FROM_NONE], unit[FROM_NONE] = 0, np.sqrt((speaking[:, FROM_NONE] ** 2).mean(axis=0)) / 2
        for clip in own:
            clip.mouth = (clip.mouth - zero) / (unit + 1e-4)


def synchronise(clips: list[Filmed], reduced: list[np.ndarray]) -> None:
    """Refine each clip's offset, by a ridge regression from sound to lip opening that is fitted to other people.

    The median offset stays where the loudness put it, since the regression could learn any common shift.
    """
    people = sorted({clip.person for clip in clips})
    folds, first_s = [people.index(clip.person) % SYNC_FOLDS for clip in clips], np.array([c.offset_s for c in clips])

    def inputs(features: np.ndarray, times_s: np.ndarray) -> np.ndarray:
        rows = around(features[:, : REDUCED - encoder.SPECTRUM], times_s, SYNC_CONTEXT_S)
        return np.column_stack([rows, np.full(len(rows), SYNC_RIDGE**0.5)])  # so large that it is not penalised

    for _ in range(SYNC_ROUNDS):
        sums = dict.fromkeys(range(SYNC_FOLDS), 0)
        for clip, features, fold in zip(clips, reduced, folds, strict=True):
            rows = inputs(features, clip.times_s[clip.seen] + clip.offset_s)
            sums[fold] += rows.T @ np.column_stack([rows, clip.mouth[clip.seen, 0]])
        others = [sum(sums.values()) - own for own in sums.values()]
        weights = [np.linalg.solve(one[:, :-1] + SYNC_RIDGE * np.eye(len(one)), one[:, -1]) for one in others]
        found_s = []
        for clip, features, fold in zip(clips, reduced, folds, strict=True):
            expected, seen = inputs(features, np.arange(len(features)) / encoder.RATE) @ weights[fold], clip.seen
            seen_s = np.ptp(clip.times_s[seen])
            evidence = seen_s * sync.cross_correlation(expected, clip.times_s[seen], clip.mouth[seen, 0])
            found_s += sync.offsets_s(evidence[None], np.array([seen_s]))
        for clip, offset_s in zip(clips, found_s - np.median(found_s - first_s), strict=True):
            clip.offset_s = offset_s

"""The training set: the speaker's tracks in all the footage, measured, with the frames that are fit to learn from."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic

import numpy as np

from lipwright.corpus.active_speaker import active_speaker
from lipwright.corpus.analysis import ClipAnalysis, FrontEnd, Heard, analyse_clip
from lipwright.corpus.clip import Clip, check_clip
from lipwright.corpus.repeats import repeated_frames
from lipwright.corpus.speaker import Speaker, SpeakerTrack, VisualStream, usable_frames
from lipwright.face.features import LUMA_FEATURES
from lipwright.face.normalisation import Normaliser
from lipwright.face.occlusion import median_face
from lipwright.face.track import LEARNING_LIMITS, SHORTEST_TRACK, Track
from lipwright.media.container import MAX_HOURS
from lipwright.motion import sync
from lipwright.motion.targets import APPEARANCE_COMPONENTS, MouthTargets
from lipwright.runtime.batch import require_any, run_each
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.progress import Advance, Meter, Progress
from lipwright.speech import encoder
from lipwright.speech.lexicon import Lexicon
from lipwright.words.utterances import Utterance

log = logging.getLogger("lipwright")
SHORTEST_S, LEAST_USABLE_S, LEAST_SPEECH_S = 2.0, 1.5, 0.4
"""The least footage, the least of it in which the face is seen well, and the least speech."""
DURATION_TOLERANCE_S = 0.02
MOST_DESCRIPTORS = 48
_APPEARANCE_BAND = slice(3, LUMA_FEATURES)
"""The luma features without the three lowest, which are mostly light."""


@dataclass(frozen=True, eq=False)
class TrainingTrack(SpeakerTrack, Generic[Heard]):
    clip: ClipAnalysis[Heard]
    targets: MouthTargets
    repeated: np.ndarray
    """The frames that only repeat earlier footage."""


@dataclass(frozen=True, eq=False)
class TrainingSet(Generic[Heard]):
    clips: list[ClipAnalysis[Heard]]
    speaker: Speaker
    tracks: list[TrainingTrack[Heard]]
    sightings: list[Track]
    """All the speaker's tracks, including those with nothing to learn from."""

    @property
    def usable_s(self) -> float:
        """Without repeats."""
        return float(sum((one.usable & ~one.repeated).sum() * one.track.frame_s for one in self.tracks))

    @property
    def offset_s(self) -> float:
        """How late the sound typically is."""
        return float(np.median([track.offset_s for track in self.tracks]))

    def visual_streams(self) -> dict[ClipAnalysis[Heard], VisualStream]:
        """For each clip in which the speaker is seen."""
        by_clip = defaultdict(list)
        for track in self.tracks:
            by_clip[track.clip].append(track)
        return {clip: VisualStream.of(tracks, clip.faces.duration_s) for clip, tracks in by_clip.items()}

    def utterances(self) -> dict[ClipAnalysis[Heard], Utterance]:
        """For each transcribed clip in which the speaker is seen."""
        if not any(analysis.clip.transcript for analysis in self.clips):
            return {}
        return {
            analysis: Utterance(str(analysis.clip.video), analysis.word_features, seen.features, transcript)
            for analysis, seen in self.visual_streams().items()
            if (transcript := analysis.clip.transcript) and analysis.word_features is not None
        }


def build_training_set(
    clips: Sequence[Clip],
    front_end: FrontEnd[Heard],
    *,
    lexicon: Lexicon | None = None,
    face: int | None = None,
    progress: Progress = lambda stage, done: None,
    scheduler: str | None = None,
) -> TrainingSet[Heard]:
    """Analyse footage, and measure whoever speaks in it, or the person numbered `face`."""
    name = str(clips[0].video) + (f" and {len(clips) - 1} more" if len(clips) > 1 else "")
    durations_s = dict(require_any(run_each(partial(_duration_s, front_end.needs_transcripts), list(enumerate(clips)))))
    if (total_s := sum(durations_s.values())) < SHORTEST_S - DURATION_TOLERANCE_S:
        raise LipwrightError(f"{name}: {total_s:.1f} s is too short; training needs at least {SHORTEST_S:.0f} s")
    if total_s > MAX_HOURS * 3600:
        raise LipwrightError(f"{name}: {total_s / 3600:.1f} hours is past the limit of {MAX_HOURS} hours")
    analyse = partial(analyse_clip, front_end, lexicon or Lexicon(), threaded=len(durations_s) == 1)
    meter = Meter(progress, "Studying the footage", total_s)
    analyses = require_any(run_each(analyse, [clips[number] for number in durations_s], meter, scheduler))
    if sum(analysis.heard.speech.sum() for analysis in analyses) < LEAST_SPEECH_S * encoder.RATE:
        raise LipwrightError(f"{name}: no speech was heard")
    sightings = active_speaker(analyses, face, name)
    appears_in = {analysis for analysis, _ in sightings}
    for analysis in analyses:
        if analysis not in appears_in:
            log.warning(f"Skipped {analysis.clip.video}: the speaker was not recognised in it")
    return _measured(analyses, sightings, name)


def _duration_s(needs_transcript: bool, numbered: tuple[int, Clip], _: Advance) -> tuple[int, float]:
    number, clip = numbered
    duration_s = check_clip(clip).duration_s
    if needs_transcript and not clip.transcript:
        raise LipwrightError(f"{clip.video}: has no transcript beside it, which the paper's method needs")
    return number, duration_s


def _measured(
    analyses: list[ClipAnalysis[Heard]], sightings: list[tuple[ClipAnalysis[Heard], Track]], name: str
) -> TrainingSet[Heard]:
    usual = median_face([track for _, track in sightings])
    usable = {track: usable_frames(track, usual) for _, track in sightings}
    kept = [(clip, track) for clip, track in sightings if usable[track].sum() >= SHORTEST_TRACK]
    if sum(usable[track].sum() * track.frame_s for _, track in kept) < LEAST_USABLE_S:
        raise LipwrightError(
            f"{name}: the face is seen well for under {SHORTEST_S:.0f} s; it must be uncovered, turned less than "
            "{:.0f} degrees aside and {:.0f} up or down, and {:.0f} pixels across the eyes".format(*LEARNING_LIMITS)
        )
    normaliser, offsets_s = Normaliser.fit([(track, usable[track]) for _, track in kept]), _offsets_s(kept)
    parts = {track: normaliser.split(track, usable[track]) for _, track in kept}
    pictures = np.concatenate([mouth.features[usable[track], _APPEARANCE_BAND] for track, (mouth, _) in parts.items()])
    mean, axes = pictures.mean(axis=0), np.linalg.eigh(np.cov(pictures.T))[1][:, ::-1][:, :APPEARANCE_COMPONENTS]
    tracks = []
    for (clip, track), repeated in zip(kept, repeated_frames([track for _, track in kept]), strict=True):
        mouth, baseline = parts[track]
        appearance = (mouth.features[:, _APPEARANCE_BAND] - mean) @ axes.astype(np.float32)
        targets = MouthTargets(mouth.measures, np.sqrt(track.interior), appearance)
        tracks.append(TrainingTrack(track, usable[track], mouth, baseline, offsets_s[clip], clip, targets, repeated))
    descriptors = np.array([track.descriptor for _, track in kept[:: len(kept) // MOST_DESCRIPTORS + 1]])
    return TrainingSet(analyses, Speaker(descriptors, usual, normaliser), tracks, list(usable))


def _offsets_s(sightings: Sequence[tuple[ClipAnalysis, Track]]) -> dict[ClipAnalysis, float]:
    """How late each clip's sound is."""
    evidence = defaultdict[ClipAnalysis, np.ndarray](lambda: np.zeros(len(sync.OFFSETS_S)))
    seen_s = defaultdict[ClipAnalysis, float](float)
    for clip, track in sightings:
        evidence[clip] += clip.sync_evidence(track)
        seen_s[clip] += track.duration_s
    return dict(
        zip(evidence, sync.offsets_s(np.array([*evidence.values()]), np.array([*seen_s.values()])), strict=True)
    )

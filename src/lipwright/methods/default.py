"""The default method: a speaker-independent acoustic model, speaker adaptation, and unit selection."""

import logging
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from lipwright.corpus.training_set import TrainingSet
from lipwright.face.crop import crop
from lipwright.face.features import MOUTH_SIDE
from lipwright.face.geometry import mouth_region
from lipwright.methods.interface import Trained, WordOptions
from lipwright.methods.segments import SegmentOptions, sync_score, training_segments
from lipwright.motion.acoustic_model import AcousticModel, Articulation, ArticulationStream, Window
from lipwright.motion.articulators import ARTICULATORS
from lipwright.motion.mouth_model import MouthModel, MouthOptions, fit_mouth_model
from lipwright.motion.open_vocabulary import GraphOptions, Hint
from lipwright.motion.own_voice import feature_count
from lipwright.motion.prior import Prior
from lipwright.motion.prior_file import SHIPPED, load_prior
from lipwright.motion.series import at_times
from lipwright.motion.sync import own_lead_s
from lipwright.motion.targets import ArticulatedTargets
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import StrPath
from lipwright.runtime.progress import Progress
from lipwright.speech.encoder import RATE, Chunking
from lipwright.synthesis.bank import Bank
from lipwright.synthesis.bank_builder import FrameLabels
from lipwright.synthesis.base_faces import BaseFaces
from lipwright.synthesis.compositor import Compositor, CompositorOptions
from lipwright.synthesis.extraction import extract_pictures
from lipwright.synthesis.unit_selection import SelectionOptions, UnitSelector
from lipwright.words.model import WordModel

log = logging.getLogger("lipwright")
WORD_FEATURES = 128
"""How many of the prior's inputs the word model hears."""
LEAST_TRAINING_FRAMES = 15
"""Three for each fold of the cross-validation."""


@dataclass(frozen=True)
class DefaultOptions:
    """Every stage's options. An avatar does not save them, so it gains from a later release's."""

    graph: GraphOptions | None = GraphOptions()
    """None leaves out the DBN."""
    phonetic_share: float = AcousticModel.phonetic_share
    segments: SegmentOptions = SegmentOptions()
    mouth: MouthOptions = MouthOptions()
    selection: SelectionOptions = SelectionOptions()
    compositor: CompositorOptions = CompositorOptions()


@dataclass(frozen=True)
class DefaultMethod:
    prior: Prior
    options: DefaultOptions = DefaultOptions()
    name: ClassVar[str] = "default"
    needs_transcripts: ClassVar[bool] = False

    @classmethod
    def with_prior(cls, path: StrPath | None = None) -> "DefaultMethod":
        return cls(load_prior(Path(path or SHIPPED)))

    @property
    def acoustic_model(self) -> AcousticModel:
        return AcousticModel(self.prior, self.options.graph, self.options.phonetic_share)

    def analyse(self, chunks: Iterable[np.ndarray]) -> Articulation:
        return Articulation.concatenate(self.acoustic_model.pieces(chunks))

    def word_features(self, samples: np.ndarray, heard: Articulation | None = None) -> np.ndarray:
        return (heard or self.analyse([samples])).reduced[:, :WORD_FEATURES]

    def train(
        self, training: TrainingSet[Articulation], words: WordOptions, progress: Progress, scheduler: str | None = None
    ) -> Trained:
        word_model = None
        if any(track.clip.word_features is not None for track in training.tracks):
            try:
                word_model = words.fit(training, progress, rate_hz=RATE, strict=False)
            except LipwrightError as error:
                log.warning(f"{error}; the avatar will have no word model")
        segments = training_segments(training, self.options.segments)
        if sum(len(segment.times_s) for segment in segments) < LEAST_TRAINING_FRAMES:
            raise LipwrightError(f"{training.clips[0].clip.video}: the face is never seen while there is sound")
        lead_s = own_lead_s(training.offset_s, float(training.tracks[0].clip.faces.format.rate))
        heard = {one: at_times(one.clip.heard.articulators, one.sound_times_s) for one in training.tracks}
        with ThreadPoolExecutor(1) as pool:
            fitting = pool.submit(fit_mouth_model, segments, lead_s, self.options.mouth)
            bank, loop = extract_pictures(training, FrameLabels(articulators=heard), progress, scheduler)
        model = DefaultModel(self.prior, fitting.result(), word_model, self.options)
        return Trained(model, bank, loop, sync_score(training, self.options.segments))


@dataclass(frozen=True, eq=False)
class DefaultModel:
    prior: Prior
    mouth: MouthModel
    words: WordModel | None
    options: DefaultOptions = DefaultOptions()
    method: ClassVar[str] = DefaultMethod.name

    def __post_init__(self) -> None:
        if self.mouth.own_voice.regression.inducing_points.shape[1] != feature_count(self.prior):
            raise ValueError("the mouth model is for another prior")

    def word_features(self, samples: np.ndarray) -> np.ndarray:
        return DefaultMethod(self.prior, self.options).word_features(samples)

    def rest(self, bank: Bank) -> ArticulatedTargets:
        return ArticulatedTargets.from_vectors(np.pad(self.mouth.rest, (0, len(ARTICULATORS)))[None])

    def stream(self, chunking: Chunking, hint: Hint) -> "_Stream":
        return _Stream(self, ArticulationStream(DefaultMethod(self.prior, self.options).acoustic_model, chunking, hint))

    def synthesizer(self, bank: Bank, frame_s: float, *, compensation: bool = True) -> "_Synthesizer":
        """Exemplars are drawn whole, so there is nothing to compensate for."""
        return _Synthesizer(
            UnitSelector(bank, frame_s, self.options.selection), Compositor(bank, self.options.compositor)
        )

    def estimate_features(self, samples: np.ndarray, times_s: np.ndarray, bank: Bank) -> None:
        return None


@dataclass
class _Stream:
    model: DefaultModel
    articulation: ArticulationStream
    rate: int = RATE

    def push(self, samples: np.ndarray) -> Iterator[ArticulatedTargets]:
        return map(self._targets, self.articulation.push(samples))

    def finish(self) -> Iterator[ArticulatedTargets]:
        return map(self._targets, self.articulation.finish())

    def _targets(self, window: Window) -> ArticulatedTargets:
        return self.model.mouth.predict(window.articulation, window.settled, self.model.options.mouth)


@dataclass(frozen=True)
class _Synthesizer:
    selector: UnitSelector
    compositor: Compositor

    def faces(
        self, targets: ArticulatedTargets, faces: BaseFaces, frames: Iterable[np.ndarray]
    ) -> Iterator[np.ndarray]:
        return self.compositor.draw(self.selector.choose(targets, faces.conditions), targets.measures, faces, frames)

    def mouths(
        self, targets: ArticulatedTargets, faces: BaseFaces, frames: Iterable[np.ndarray]
    ) -> Iterator[np.ndarray]:
        for pixels, shape, camera in zip(self.faces(targets, faces, frames), faces.shapes, faces.cameras, strict=True):
            yield crop(pixels, mouth_region(shape, camera), MOUTH_SIDE)

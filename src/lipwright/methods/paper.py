"""The paper's method: visual features estimated by the word model (equation 7), with detail from real mouths."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from lipwright.corpus.training_set import TrainingSet
from lipwright.face.crop import crop, paste
from lipwright.face.features import FEATURES, MOUTH_SIDE, mouth_features, mouth_picture
from lipwright.face.geometry import mouth_region
from lipwright.face.normalisation import exposure
from lipwright.methods.interface import Trained, WordOptions
from lipwright.motion.conversion import Converter
from lipwright.motion.open_vocabulary import Hint
from lipwright.motion.targets import NO_STATE, FeatureTargets
from lipwright.motion.trajectory import Trajectory
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.progress import Progress
from lipwright.speech import plp
from lipwright.speech.encoder import OFFLINE, Chunking
from lipwright.speech.envelope import Envelope, EnvelopeOptions, envelope
from lipwright.synthesis.bank import Bank
from lipwright.synthesis.bank_builder import FrameLabels
from lipwright.synthesis.base_faces import BaseFaces
from lipwright.synthesis.compositor import Compositor, CompositorOptions
from lipwright.synthesis.extraction import extract_pictures
from lipwright.synthesis.unit_selection import nearest_in_state
from lipwright.words.model import WordModel
from lipwright.words.utterances import VIDEO_RATE_HZ


@dataclass(frozen=True)
class PaperOptions:
    paths: int | None = 50
    iterations: int = 2
    posterior_weights: bool = False
    """These three are as for `Converter`."""
    rest_quantile: float = 0.2
    """The mouth rests as the median of the exemplars whose lip opening is within this quantile."""
    envelope: EnvelopeOptions = EnvelopeOptions()
    """The speaker and the sync are found by loudness, so that this method needs no speech network."""
    compositor: CompositorOptions = CompositorOptions()


@dataclass(frozen=True)
class PaperMethod:
    options: PaperOptions = PaperOptions()
    name: ClassVar[str] = "paper"
    needs_transcripts: ClassVar[bool] = True

    def analyse(self, chunks: Iterable[np.ndarray]) -> Envelope:
        return envelope(chunks, self.options.envelope)

    def word_features(self, samples: np.ndarray, heard: Envelope | None = None) -> np.ndarray:
        return plp.plp(samples)

    def train(
        self, training: TrainingSet[Envelope], words: WordOptions, progress: Progress, scheduler: str | None = None
    ) -> Trained:
        model = words.fit(training, progress, rate_hz=plp.RATE_HZ, strict=True)
        aligned = {clip: model.align(utterance) for clip, utterance in training.utterances().items()}
        states = {
            track: aligned[track.clip].take(np.round(track.sound_times_s * VIDEO_RATE_HZ).astype(int), mode="clip")
            for track in training.tracks
        }
        return Trained(
            PaperModel(model, self.options),
            *extract_pictures(training, FrameLabels(states=states), progress, scheduler),
            None,
        )


@dataclass(frozen=True, eq=False)
class PaperModel:
    words: WordModel
    options: PaperOptions = PaperOptions()
    method: ClassVar[str] = PaperMethod.name

    def __post_init__(self) -> None:
        if (len(self.words.audio.centre), len(self.words.visual.centre)) != (plp.DIMENSIONS, FEATURES):
            raise ValueError("the word model is not of the paper's features")

    def word_features(self, samples: np.ndarray) -> np.ndarray:
        return plp.plp(samples)

    def rest(self, bank: Bank) -> FeatureTargets:
        shut = bank.targets.lip_opening <= np.quantile(bank.targets.lip_opening, self.options.rest_quantile)
        return FeatureTargets(np.median(bank.features[shut], axis=0)[None].astype(float), np.array([NO_STATE]))

    def stream(self, chunking: Chunking, hint: Hint) -> "_Stream":
        """The word loop is the avatar's own vocabulary, so a hint is not used."""
        if chunking != OFFLINE:
            raise LipwrightError("the paper's method waits for whole words, so live use needs a default-method avatar")
        paths, iterations, weights = self.options.paths, self.options.iterations, self.options.posterior_weights
        return _Stream(Converter(self.words, paths=paths, iterations=iterations, posterior_weights=weights))

    def synthesizer(self, bank: Bank, frame_s: float, *, compensation: bool = True) -> "_Synthesizer":
        return _Synthesizer(bank, Compositor(bank, self.options.compositor), compensation)

    def estimate_features(self, samples: np.ndarray, times_s: np.ndarray, bank: Bank) -> np.ndarray:
        return Trajectory(self.stream(OFFLINE, ()), self.rest(bank)).of_whole(samples, times_s).features


@dataclass
class _Stream:
    converter: Converter
    rate: int = VIDEO_RATE_HZ

    def push(self, samples: np.ndarray) -> list[FeatureTargets]:
        return [FeatureTargets(*self.converter.push(samples))]

    def finish(self) -> list[FeatureTargets]:
        return [FeatureTargets(*self.converter.finish())]


@dataclass(frozen=True)
class _Synthesizer:
    """Section IV.B of the paper."""

    bank: Bank
    compositor: Compositor
    compensation: bool

    def faces(self, targets: FeatureTargets, faces: BaseFaces, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        chosen = nearest_in_state(self.bank, targets)
        patches = map(self._patch, chosen.tolist(), targets.features)
        return self.compositor.draw(chosen, self.bank.targets.measures[chosen], faces, frames, patches)

    def mouths(self, targets: FeatureTargets, faces: BaseFaces, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        return map(self._mouth, nearest_in_state(self.bank, targets).tolist(), targets.features)

    def _region(self, exemplar: int) -> np.ndarray:
        return mouth_region(self.bank.shapes[exemplar], self.bank.cameras[exemplar])

    def _mouth(self, exemplar: int, features: np.ndarray) -> np.ndarray:
        """The exemplar's mouth with its low band replaced by the estimate, in the exemplar's own light."""
        real = crop(self.compositor.patch(exemplar), self._region(exemplar), MOUTH_SIDE)
        change = (features - self.bank.features[exemplar]) / exposure(self.bank.skin_lumas[exemplar])
        return mouth_picture(mouth_features(real) + change, real if self.compensation else None)

    def _patch(self, exemplar: int, features: np.ndarray) -> np.ndarray:
        return paste(self.compositor.patch(exemplar), self._mouth(exemplar, features), self._region(exemplar))

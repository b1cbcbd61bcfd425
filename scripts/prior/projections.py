"""The prior's two linear maps: principal components of the encoder's features, and discriminants of the voice."""

from collections.abc import Iterable

import numpy as np
from examples import Example, encoded
from recordings import Recording
from scipy.linalg import block_diag, eigh

from lipwright.motion.prior import REDUCED, VOICE
from lipwright.speech.encoder import SPECTRUM
from lipwright.speech.units import SILENT_UNIT

VOICE_FRAMES = 40
"""Of speech, over which a voice is averaged."""


def principal_components(features: np.ndarray) -> dict[str, np.ndarray]:
    variances, directions = np.linalg.eigh(np.cov(features[:, :-SPECTRUM].T))
    # Half whitened: the weak components are heard, but do not dominate.
    components = (directions * np.abs(variances) ** -0.25)[:, ::-1][:, : REDUCED - SPECTRUM]
    components = block_diag(components, np.eye(SPECTRUM))
    return {"mean": features.mean(axis=0).astype(np.float16), "components": components.astype(np.float16)}


def clipping_change(recording: Recording, gain: float) -> np.ndarray:
    """What overdriving a recording, by a gain past full scale, does to the mean features of its speech."""
    samples = recording.samples / np.abs(recording.samples).max()
    change = encoded(np.clip(gain * samples, -1, 1)) - encoded(samples)
    return change[recording.units[::2][: len(change)] != SILENT_UNIT].mean(axis=0)


def voice_discriminants(examples: Iterable[Example], nuisances: np.ndarray) -> np.ndarray:
    """Linear discriminant analysis, with each example as a class, since each has its own pitch and room.

    `nuisances` are changes of the mean features that are no change of voice.
    """
    means, deviations = [], []
    for example in examples:
        speech = example.features[example.units != SILENT_UNIT].astype(np.float32)
        if (count := len(speech) // VOICE_FRAMES) >= 3:
            parts = speech[: count * VOICE_FRAMES].reshape(count, VOICE_FRAMES, -1).mean(axis=1)
            means.append(parts.mean(axis=0))
            deviations.append((parts - means[-1]) * np.sqrt(count / (count - 1)))
    within = np.cov(np.concatenate(deviations).T) + nuisances.T @ nuisances / len(nuisances)
    return eigh(np.cov(np.array(means).T), within)[1][:, ::-1][:, :VOICE]

"""The loudness envelope of speech, which rises and falls with the lip opening and needs no trained model."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from lipwright.speech import encoder


@dataclass(frozen=True)
class EnvelopeOptions:
    """Levels are base-10 logarithms of power."""

    lowest_band: int = 15
    """Of 80 mel bands; about 600 Hz. Below it, voicing is loud even with the lips shut."""
    loud_quantile: float = 0.95
    dynamic_range: float = 3.0
    """The envelope is 0 at this far below that quantile of the level."""
    smoothing_s: float = 0.03
    """The width of a Gaussian."""


class Envelope(NamedTuple):
    """Rows at `encoder.RATE` a second. Their peaks are in step with the lips', to about 20 ms in a short clip."""

    lip_opening: np.ndarray
    speech: np.ndarray


def envelope(chunks: Iterable[np.ndarray], options: EnvelopeOptions = EnvelopeOptions()) -> Envelope:
    """Of 16 kHz sound, in chunks that each hold a whole number of the encoder's frames, but for the last."""
    spectra = (encoder.log_mel(np.pad(chunk, encoder.AFTER))[:-1:2, options.lowest_band :] for chunk in chunks)
    levels = np.concatenate([*(np.log10((10**mel).sum(axis=1)) for mel in spectra), [encoder.QUIETEST]])
    floor = max(np.quantile(levels, options.loud_quantile) - options.dynamic_range, encoder.QUIETEST)
    above = np.maximum(levels - floor, 0)
    return Envelope(
        cv2.GaussianBlur(above[:, None], (1, 0), 0, sigmaY=options.smoothing_s * encoder.RATE)[:, 0], above > 0
    )

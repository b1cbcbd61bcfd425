"""Training examples for the prior: windows of augmented speech, encoded, with their labels."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from recordings import STEP_S, Recording
from scipy.signal import resample_poly
from surroundings import recorded

from lipwright.speech import encoder

Draw = Callable[[np.random.Generator], Recording]
"""Gives a recording at random."""
WINDOW_S = (1, 8.9)
"""Up to the most that the encoder hears at once."""
SPEEDS, NATURAL_SPEED = (17, 25), 20
"""Sound is played at a whole number of twentieths of its speed, which moves its pitch and formants too."""
PAUSES_S, PAUSE_CHANCES = (0, 0.3, 1.5, 12), (0.6, 0.22, 0.15, 0.03)
"""The longest pause of each kind that may follow a recording."""


class Example(NamedTuple):
    """Rows at `encoder.RATE` a second."""

    features: np.ndarray
    units: np.ndarray
    lips: np.ndarray
    mouth: np.ndarray


def encoded(samples: np.ndarray, level: float = encoder.QUIETEST) -> np.ndarray:
    stream = encoder.Encoder(level=level)
    return np.concatenate([step.features[: step.settled] for step in (*stream.push(samples), *stream.finish())])


def example(draw: Draw, backing: np.ndarray, rng: np.random.Generator, *, plain: float) -> Example:
    """A window of some recordings and pauses. With the chance `plain`, its sound is left as it is."""
    pauses = (Recording.silence(0.05 + rng.choice(PAUSES_S, p=PAUSE_CHANCES) * rng.random()) for _ in range(3))
    whole = Recording.joined([part for pause in pauses for part in (draw(rng), pause)])
    untouched = rng.random() < plain
    speed = NATURAL_SPEED if untouched else rng.integers(SPEEDS[0], SPEEDS[1] + 1)
    steps = min(int(rng.uniform(*WINDOW_S) / STEP_S * speed / NATURAL_SPEED), len(whole.units))
    first = rng.integers(len(whole.units) - steps + 1)
    samples = resample_poly(whole.part(first, steps).samples, NATURAL_SPEED, speed)
    samples = samples if untouched else recorded(samples, backing, rng)
    earlier_peak = encoder.log_mel(samples).max() + rng.exponential(0.4) * (rng.random() < 0.5)
    features = encoded(samples, earlier_peak)
    rows = first + np.arange(len(features)) * speed / NATURAL_SPEED / encoder.RATE / STEP_S
    rows = np.minimum(rows.round().astype(int), len(whole.units) - 1)
    return Example(features, whole.units[rows], whole.lips()[rows], whole.mouth[rows])

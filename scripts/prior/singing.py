"""Held and sung vowels, which ordinary speech lacks, by pitch-synchronous overlap-add."""

import numpy as np
from recordings import RATE, STEP, UNITS, Recording

from lipwright.runtime.rows import runs

VOWELS = [unit for unit, phone in enumerate(UNITS.phones) if phone[0] in "AEIOU"]
SHORTEST_STEPS = 6
PITCH_HZ = (70, 400)
HELD_S = (0.3, 4.0)


def _period(vowel: np.ndarray) -> int:
    shortest, longest = RATE // PITCH_HZ[1], RATE // PITCH_HZ[0]
    return shortest + int(np.correlate(vowel, vowel, "full")[len(vowel) - 1 :][shortest:longest].argmax())


def _melody(length: int, rng: np.random.Generator) -> np.ndarray:
    """Semitones from the spoken pitch, at each sample: a flat tone, or notes with glides and vibrato."""
    time_s = np.arange(length) / RATE
    if rng.random() < 0.3:
        return 0 * time_s
    notes = rng.integers(-3, 10) + np.cumsum(rng.integers(-2, 3, 12))
    glides_s = np.cumsum(rng.uniform(0.25, 1.5, 11))[:, None] + (0, 0.06)
    vibrato = rng.uniform(0, 0.8) * np.sin(2 * np.pi * rng.uniform(4.5, 7) * time_s)
    return np.interp(time_s, glides_s.ravel(), notes.repeat(2)[1:-1]) + vibrato


def _held(vowel: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    """One grain of two periods for each new period, taken slowly through the vowel."""
    period, melody, jitter = _period(vowel), _melody(length, rng), rng.uniform(0, 0.01)
    sound, window, at = np.zeros(length + 2 * period), np.hanning(2 * period), 0.0
    while at < length:
        near = int(np.interp(at, [0, length], [period, len(vowel) - 2 * period]))
        pulse = near + int(vowel[near : near + period].argmax())
        sound[int(at) : int(at) + 2 * period] += window * vowel[pulse - period : pulse + period]
        at += period / 2 ** (melody[int(at)] / 12) * (1 + rng.normal(0, jitter))
    swell = np.interp(np.arange(length), np.linspace(0, length, 5), rng.uniform(0.6, 1.3, 5))
    return (sound[period : period + length] * swell).astype(np.float32)


def sung(sentence: Recording, rng: np.random.Generator) -> Recording:
    """The sentence with some of its vowels held or, one time in four, one held vowel alone."""
    spans = sorted(
        tuple(run) for unit in VOWELS for run in runs(sentence.units == unit) if np.ptp(run) >= SHORTEST_STEPS
    )
    parts, held, done = [], [], 0
    for start, end in (span for span in spans if rng.random() < 0.4):
        steps, middle = int(np.exp(rng.uniform(*np.log(HELD_S))) * RATE / STEP), (start + end) // 2
        vowel = sentence.part(start, end - start)
        held.append(
            Recording(_held(vowel.samples, steps * STEP, rng), *(np.repeat(x[:1], steps, 0) for x in vowel[1:]))
        )
        parts += [sentence.part(done, middle - done), held[-1]]
        done = middle
    if held and rng.random() < 0.25:
        return max(held, key=lambda one: len(one.units))
    return Recording.joined([*parts, sentence.part(done, len(sentence.units))])

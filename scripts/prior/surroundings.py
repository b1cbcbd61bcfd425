"""What real recordings add to speech: rooms, microphones, noise, music and applause."""

import subprocess
from pathlib import Path

import mido
import numpy as np
from recordings import RATE, Recording
from scipy.io import wavfile
from scipy.signal import fftconvolve

SOUNDFONT = "/usr/share/sounds/sf2/FluidR3_GM.sf2"
SINGING, APPLAUSE, DRUMS = (52, 53, 54, 85, 91), 126, 9


def music(work: Path, rng: np.random.Generator, pieces: int = 300) -> np.ndarray:
    """Improvisations of four seconds on General MIDI instruments, sound effects and applause."""
    if not (path := work / "music.wav").exists():
        events = []
        for piece in range(pieces):
            beat, key = rng.uniform(0.1, 0.4), rng.integers(12)
            for channel in rng.choice([0, 1, 2, 3, DRUMS], rng.integers(1, 6), replace=False):
                program = APPLAUSE if piece % 10 == 0 else int(rng.choice(np.setdiff1d(range(128), SINGING)))
                change = mido.Message("program_change", channel=channel, program=program * (channel != DRUMS))
                events.append((4.0 * piece, change))
                length, low = beat * rng.choice([1, 1, 2, 4]), rng.choice([36, 48, 60, 72])
                for start in np.arange(0, 4 - length, length) + 4 * piece + 0.001:
                    for step in rng.choice([0, 2, 4, 5, 7, 9, 12, 16], rng.integers(1, 4), replace=False):
                        note = {"channel": channel, "note": int(step + (35 if channel == DRUMS else low + key))}
                        events.append((start, mido.Message("note_on", velocity=int(rng.integers(60, 120)), **note)))
                        events.append((start + 0.95 * length, mido.Message("note_off", **note)))
        events.sort(key=lambda event: event[0])
        waits = np.diff([0] + [round(time_s * 960) for time_s, _ in events])
        track = mido.MidiTrack(message.copy(time=int(wait)) for (_, message), wait in zip(events, waits, strict=True))
        mido.MidiFile(tracks=[track]).save(work / "music.mid")
        subprocess.run(["fluidsynth", "-qni", "-r", str(RATE), "-F", path, SOUNDFONT, work / "music.mid"], check=True)
    return wavfile.read(path)[1].mean(axis=1).astype(np.float32)


def instrumental(backing: np.ndarray, rng: np.random.Generator, seconds: int = 4) -> Recording:
    """Music with no voice in it: some of the `backing`, or the plain tones and chords of a synthesizer."""
    time_s = np.arange(seconds * RATE) / RATE
    sound = backing[rng.integers(len(backing) - len(time_s)) :][: len(time_s)]
    if rng.random() < 0.5:
        pitches_hz = rng.uniform(80, 500) * 2 ** (rng.choice([0, 3, 4, 7, 10, 12], rng.integers(1, 5)) / 12)
        harmonics, slope = np.arange(1, rng.integers(2, 8)), rng.uniform(0.5, 2)
        sound = sum(np.sin(2 * np.pi * pitch * k * time_s) / k**slope for pitch in pitches_hz for k in harmonics)
        sound *= np.exp(-rng.uniform(0, 8) * (time_s % rng.uniform(0.2, 2)))
    return Recording.silence(seconds)._replace(samples=np.float32(sound / (np.abs(sound).max() + 1e-6) / 4))


def _filtered(samples: np.ndarray, rng: np.random.Generator, spread_db: float, tilt_db: float = 0) -> np.ndarray:
    """Through a random smooth equaliser."""
    knots_hz = np.array([0, 100, 200, 400, 800, 1400, 2200, 3400, 4200, 6000, 8000])
    gains_db = rng.normal(0, spread_db, len(knots_hz)) + tilt_db * np.arange(len(knots_hz))
    if rng.random() < 0.15:
        gains_db[rng.integers(8, 11) :] -= 50
    response = np.fft.irfft(10 ** (np.interp(np.linspace(0, 8000, 257), knots_hz, gains_db) / 20))
    return fftconvolve(samples, np.fft.fftshift(response) * np.hanning(512))[256 : 256 + len(samples)]


def recorded(speech: np.ndarray, backing: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Speech as some microphone in some place would have caught it."""
    if rng.random() < 0.5:
        time_s = np.arange(RATE // 2) / RATE
        echo = _filtered(rng.normal(size=len(time_s)), rng, 3, -1) * 10 ** (-3 * time_s / rng.uniform(0.1, 0.8))
        echo *= 10 ** (-rng.uniform(0, 18) / 20) / np.linalg.norm(echo) * (time_s > 0.003)
        speech = speech + fftconvolve(speech, echo)[: len(speech)]
    speech = _filtered(speech, rng, 4)
    mixed = speech / (np.percentile(np.abs(speech), 97) + 1e-5) * 2
    start = rng.integers(len(backing) - len(speech))
    noise = _filtered(rng.normal(size=len(speech)), rng, 5, rng.uniform(-5, 1))
    for sound, chance, snr_db in ((noise, 0.85, (8, 50)), (backing[start : start + len(speech)], 0.35, (3, 25))):
        if rng.random() < chance:
            mixed += sound / (sound.std() + 1e-9) * 10 ** (-rng.uniform(*snr_db) / 20)
    for _ in range(rng.poisson(len(speech) / RATE / 4)):  # breaths, knocks and clicks
        burst = _filtered(rng.normal(size=int(RATE * 10 ** rng.uniform(-2, -0.4))), rng, 6)
        place = mixed[rng.integers(len(mixed)) :][: len(burst)]
        place += (burst * np.hanning(len(burst)) / burst.std() * 10 ** rng.uniform(-2, -0.8))[: len(place)]
    if rng.random() < 0.1:
        mixed = np.clip(mixed, -1.5, 1.5)
    return (mixed / 20).astype(np.float32)

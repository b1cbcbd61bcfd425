"""The encoder of Whisper tiny (Radford et al., 2022) in NumPy, over a stream of sound."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from safetensors import safe_open

from lipwright.runtime import models

RATE = 50
"""Feature frames a second. Frame k is centred on time k / RATE."""
HOP, WIDTH, HEADS = 320, 384, 6
LAYERS, FIRST_KEPT = 4, 1
SPECTRUM = 40
"""The last features are a coarse spectrum of each half of the frame, which keeps faint breaths and lip smacks."""
FEATURES = (LAYERS - FIRST_KEPT) * WIDTH + SPECTRUM
BEFORE, AFTER = 520, 200
"""The samples needed before the first frame's centre, and after the centre of the frame past the last."""
LONGEST, CONTEXT = 500, 50
"""The most frames that attend to each other, and how many are encoded again to begin a new run."""
QUIETEST, USUAL = -4.5, 1.0
"""Levels, as the peak of `log_mel`: the lowest that is made up for, and that of ordinary recorded speech."""
LEVEL_DECAY_PER_S = 0.05
"""How fast the level falls after a loud sound."""
SETTLING, SETTLING_HEADROOM = 100, 3
"""In a stream's first frames, the level may be taken as higher than its peak so far: by this much at the start."""
DYNAMIC_RANGE, WHISPER_OFFSET, WHISPER_SCALE = 7, 5.3, 4
"""Log-mel is cut off this far below the level, then shifted and scaled to the range that Whisper was trained on."""
SPECTRUM_RANGE = 8
"""The same cut-off for the coarse spectrum, which is then centred in its range."""


class Chunking(NamedTuple):
    """Frames are settled `step` at a time, once `look_ahead` more have been heard."""

    step: int
    look_ahead: int


OFFLINE = Chunking(400, 50)


class _Layer(NamedTuple):
    attend: tuple[np.ndarray, np.ndarray]
    merge: tuple[np.ndarray, np.ndarray]
    expand: tuple[np.ndarray, np.ndarray]
    contract: tuple[np.ndarray, np.ndarray]


@cache
def _weights() -> tuple[list[tuple[np.ndarray, np.ndarray]], np.ndarray, list[_Layer]]:
    with safe_open(models.fetch(models.SPEECH_ENCODER), "np") as file:

        def affine(name: str) -> tuple[np.ndarray, np.ndarray]:
            weight = file.get_tensor(f"model.encoder.{name}.weight")
            bias = 0 * weight[0] if "k_proj" in name else file.get_tensor(f"model.encoder.{name}.bias")
            return weight.reshape(len(weight), -1).T, bias

        def after_norm(norm: str, name: str, scale: float = 1) -> tuple[np.ndarray, np.ndarray]:
            (gain, shift), (weight, bias) = affine(norm), affine(name)
            return weight * (gain.T * scale), (shift @ weight + bias) * scale

        layers = []
        for at in (f"layers.{i}." for i in range(LAYERS)):
            scales = {"q": (WIDTH // HEADS) ** -0.5, "k": 1, "v": 1}
            qkv = [after_norm(f"{at}self_attn_layer_norm", f"{at}self_attn.{p}_proj", s) for p, s in scales.items()]
            attend = np.hstack([weight for weight, _ in qkv]), np.hstack([bias for _, bias in qkv])
            expand = after_norm(f"{at}final_layer_norm", f"{at}fc1")
            layers.append(_Layer(attend, affine(f"{at}self_attn.out_proj"), expand, affine(f"{at}fc2")))
        return [affine("conv1"), affine("conv2")], file.get_tensor("model.encoder.embed_positions.weight"), layers


@cache
def _mel_filters() -> np.ndarray:
    """Slaney's 80 triangles of equal area: linear to 1 kHz, logarithmic above."""
    mels = np.linspace(0, 15 + 27 * np.log(8) / np.log(6.4), 82)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * 6.4 ** ((mels - 15) / 27))
    triangles = [
        np.interp(np.arange(201) * 40, edges[i : i + 3], [0, 2 / (edges[i + 2] - edges[i]), 0]) for i in range(80)
    ]
    return np.array(triangles, np.float32).T


def log_mel(samples: np.ndarray) -> np.ndarray:
    """(frames, 80) base-10 logarithms of power, for 25 ms windows every 10 ms from the first sample."""
    windows = np.lib.stride_tricks.sliding_window_view(samples, 400)[::160] * np.hanning(401)[:-1].astype(np.float32)
    spectrum = np.fft.rfft(windows)
    return np.log10((spectrum.real**2 + spectrum.imag**2) @ _mel_filters() + 1e-14)


def _apply(x: np.ndarray, affine: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    y = x @ affine[0]
    y += affine[1]
    return y


def _gelu(x: np.ndarray) -> np.ndarray:
    gate = x * x
    gate *= 0.0356774
    gate += 0.7978846
    gate *= x
    np.tanh(gate, out=gate)
    gate += 1
    gate *= x
    gate *= 0.5
    return gate


def _norm(x: np.ndarray) -> np.ndarray:
    x = x - x.mean(axis=1, keepdims=True)
    x /= np.sqrt(np.einsum("ij,ij->i", x, x)[:, None] / WIDTH + 1e-5)
    return x


def encode(mel: np.ndarray, memory: np.ndarray | None = None, position: int = 0) -> np.ndarray:
    """n rows of the normalised outputs of the kept layers, for 2n + 3 frames of Whisper's scaled log-mel.

    `memory` holds the keys and values of the `position` frames before these, and receives theirs.
    """
    convolutions, positions, layers = _weights()
    x = mel
    for stride, convolution in enumerate(convolutions, 1):
        taps = np.lib.stride_tricks.sliding_window_view(x, 3, axis=0)[::stride]
        x = _gelu(_apply(taps.reshape(len(taps), -1), convolution))
    end = position + len(x)
    x += positions[position:end]
    memory = new_memory(end) if memory is None else memory
    outputs, normed = [], _norm(x)
    for layer, (keys, values) in zip(layers, memory, strict=True):
        projected = _apply(normed, layer.attend).reshape(len(x), 3, HEADS, -1).transpose(1, 2, 0, 3)
        queries, keys[:, position:end], values[:, position:end] = projected
        heard = np.empty((len(x), HEADS, WIDTH // HEADS), np.float32)
        for head in range(HEADS):  # one at a time, so that the scores stay in cache
            scores = keys[head, :end] @ queries[head].T
            scores -= scores.max(axis=0)
            np.exp(np.maximum(scores, -30, out=scores), out=scores)
            heard[:, head] = scores.T @ values[head, :end] / scores.sum(axis=0)[:, None]
        x += _apply(heard.reshape(len(x), WIDTH), layer.merge)
        x += _apply(_gelu(_apply(_norm(x), layer.expand)), layer.contract)
        outputs.append(normed := _norm(x))
    return np.hstack(outputs[FIRST_KEPT:])


def new_memory(frames: int) -> np.ndarray:
    return np.empty((LAYERS, 2, HEADS, frames, WIDTH // HEADS), np.float32)


class Encoded(NamedTuple):
    features: np.ndarray
    """(frames, FEATURES): the settled frames, then provisional ones from the look-ahead."""
    settled: int


def _encoded(mel: np.ndarray, memory: np.ndarray, position: int, again: int, settled: int) -> Encoded:
    """`mel` is relative to the level, and its first `again` frames are only context."""
    features = encode((np.maximum(mel, -DYNAMIC_RANGE) + WHISPER_OFFSET) / WHISPER_SCALE, memory, position)[again:]
    bands = np.log10((10 ** mel[2 * again + 2 : -1]).reshape(len(features), SPECTRUM, -1).sum(axis=2))
    return Encoded(np.hstack([features, np.maximum(bands, -SPECTRUM_RANGE) + SPECTRUM_RANGE // 2]), settled)


class Encoder:
    """Turns 16 kHz sound, in chunks of any size, into features that do not depend on those sizes.

    Each step encodes the new frames and their look-ahead together, attending to the remembered keys and values of
    earlier frames. The level follows the loudest recent sound, so a quiet recording is heard like a loud one.
    """

    def __init__(self, chunking: Chunking = OFFLINE, level: float = QUIETEST) -> None:
        self._chunking, self._level = chunking, level
        self._memory, self._remembered, self._settled = new_memory(LONGEST), 0, 0
        self._samples = np.zeros(CONTEXT * HOP + BEFORE, np.float32)

    def _waiting(self) -> int:
        return len(self._samples) - CONTEXT * HOP - BEFORE

    def push(self, samples: np.ndarray) -> Iterator[Encoded]:
        return (step() for step in self.steps(samples))

    def steps(self, samples: np.ndarray) -> Iterator[Callable[[], Encoded]]:
        """The work of `push`, yet to be done. At the `OFFLINE` chunking each step begins a run, so they may overlap."""
        self._samples = np.concatenate([self._samples, samples], dtype=np.float32)
        while self._waiting() >= sum(self._chunking) * HOP + AFTER:
            yield self._step(self._chunking.step, sum(self._chunking))

    def finish(self) -> Iterator[Encoded]:
        """Settle the frames up to the end of the sound."""
        return (step() for step in self.last_steps())

    def last_steps(self) -> Iterator[Callable[[], Encoded]]:
        if frames := -(-self._waiting() // HOP):
            self._samples = np.pad(self._samples, (0, frames * HOP + AFTER - self._waiting()))
            yield self._step(frames, frames)

    def _step(self, settle: int, frames: int) -> Callable[[], Encoded]:
        again = 0
        if self._remembered + max(frames, sum(self._chunking)) > LONGEST:
            self._memory, self._remembered, again = new_memory(LONGEST), 0, min(CONTEXT, LONGEST - frames)
        mel = log_mel(self._samples[(CONTEXT - again) * HOP : (CONTEXT + frames) * HOP + BEFORE + AFTER])
        self._level = max(self._level - LEVEL_DECAY_PER_S * settle / RATE, float(mel.max()), QUIETEST)
        # A stream's first moments may be only room noise, which must not be turned up as loud as speech.
        headroom = SETTLING_HEADROOM * max(1 - (self._settled + frames) / SETTLING, 0)
        level = np.float32(np.clip(USUAL, self._level, self._level + headroom))
        work = partial(_encoded, mel - level, self._memory, self._remembered, again, settle)
        self._remembered += again + settle
        self._settled += settle
        self._samples = self._samples[settle * HOP :]
        return work

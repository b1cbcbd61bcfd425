"""The NumPy encoder: against what the reference implementation gave, and on several threads."""

from pathlib import Path

import numpy as np
from scenes import speech

from lipwright.motion.acoustic_model import AcousticModel, Articulation
from lipwright.motion.prior_file import load_prior
from lipwright.runtime.threads import single_threaded_blas
from lipwright.speech import encoder


def test_the_encoder_agrees_with_transformers(sample):
    reference = np.load(Path(__file__).with_name("references") / "encoder.npz")  # scripts/make_encoder_reference.py
    samples, rows = np.resize(speech(sample / "new.flac"), 480_000), reference["rows"]
    mel = encoder.log_mel(np.pad(samples, 200, "reflect"))[:3000]
    mel = (np.maximum(mel, mel.max() - 8) + 4) / 4
    np.testing.assert_allclose(mel[2 * rows], reference["mel"], atol=1e-3)

    ours, theirs = encoder.encode(np.pad(mel, ((2, 1), (0, 0))))[rows], reference["features"].astype(np.float32)
    for layer, expected in zip(np.hsplit(ours, 3), np.hsplit(theirs, 3), strict=True):
        assert np.abs(layer - expected).mean() < 0.01 * np.abs(expected).mean()


def test_threads_change_nothing(sample):
    sound = np.concatenate([speech(path) for path in sorted((sample / "footage").glob("*.mp4"))])[: 16000 * 26]
    model, chunks = AcousticModel(load_prior()), np.array_split(sound, 9)
    with single_threaded_blas():
        one, several = (Articulation.concatenate(model.pieces(chunks, threads=n)) for n in (1, 3))
    assert len(one) == 26 * 50
    assert all(map(np.array_equal, one.columns(), several.columns()))

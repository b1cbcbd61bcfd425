"""Write tests/references/encoder.npz: what Hugging Face's Whisper tiny makes of the sample's test sentence.

    python scripts/make_encoder_reference.py

Needs torch and transformers. The tests compare the NumPy encoder with this file, and so need neither.
"""

from pathlib import Path

import numpy as np
import torch
import transformers

from lipwright.api.demonstration import SAMPLE
from lipwright.media.sound import SPEECH_RATE, read_speech

WINDOW_S = 30
"""The only length that the reference implementation takes."""
KEPT_ROWS = 12

if __name__ == "__main__":
    samples = np.resize(np.concatenate(list(read_speech(SAMPLE / "new.flac"))), WINDOW_S * SPEECH_RATE)
    mel = transformers.WhisperFeatureExtractor()(samples, sampling_rate=SPEECH_RATE, return_tensors="pt").input_features
    model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    model.layer_norm = torch.nn.Identity()  # so that the last layer's output is taken as the others' are
    # Our convolutions do not pad, since a stream has sound on both sides. Give these the same margins of zeros.
    model.conv1.padding = model.conv2.padding = (0,)
    model.conv1.register_forward_pre_hook(lambda _, inputs: torch.nn.functional.pad(inputs[0], (2, 1)))
    with torch.no_grad():
        layers = model(mel, output_hidden_states=True).hidden_states[2:]
    features = torch.hstack([torch.nn.functional.layer_norm(layer[0], layer.shape[-1:]) for layer in layers]).numpy()
    rows = np.linspace(20, len(features) - 20, KEPT_ROWS).astype(int)
    path = Path(__file__).parents[1] / "tests" / "references" / "encoder.npz"
    np.savez(path, rows=rows, mel=mel[0].T.numpy()[2 * rows], features=features[rows].astype(np.float16))

"""Phone times for real speech, model-labelled: Whisper finds the words, and pocketsphinx aligns them."""

import threading
from functools import cache
from itertools import pairwise

import numpy as np
import torch
import transformers
from recordings import RATE, Spoken
from voices import align

from lipwright.speech.lexicon import Lexicon
from lipwright.speech.text import words_of

MODEL = "openai/whisper-base"
PIECE_S = (6, 10)
"""Speech is cut at its quietest moment between these lengths, so that one bad word spoils little."""
MARGIN, DITHER = RATE // 5, 2e-4
"""The aligner needs some samples of near silence at each end, and clips are often cut in mid-sentence."""
UNKNOWN = "?"
_one_at_a_time = threading.Lock()


@cache
def _whisper() -> tuple[transformers.WhisperProcessor, transformers.WhisperForConditionalGeneration]:
    transformers.logging.set_verbosity_error()
    model = transformers.WhisperForConditionalGeneration.from_pretrained(MODEL, dtype=torch.bfloat16)
    return transformers.WhisperProcessor.from_pretrained(MODEL), model


def _english_words(samples: np.ndarray) -> list[str]:
    with _one_at_a_time:
        processor, model = _whisper()
    mel = processor(samples, sampling_rate=RATE, return_tensors="pt").input_features.bfloat16()
    with torch.no_grad():
        tokens = model.generate(mel, task="transcribe", max_new_tokens=80, return_dict_in_generate=True).sequences[0]
    return list(words_of(processor.decode(tokens, skip_special_tokens=True))) * ("<|en|>" in processor.decode(tokens))


def transcribed(samples: np.ndarray) -> Spoken:
    """With the phone UNKNOWN where the speech is not English, or has a word that the dictionary lacks."""
    cuts, (shortest, longest), lexicon = [0], (RATE * length_s for length_s in PIECE_S), Lexicon()
    power = np.convolve(samples**2, np.ones(RATE // 10), "same")
    while len(samples) - cuts[-1] > longest + RATE:
        cuts.append(cuts[-1] + shortest + int(power[cuts[-1] + shortest : cuts[-1] + longest].argmin()))
    phones, starts_s, rng = [], [], np.random.default_rng(0)
    for start, end in pairwise([*cuts, len(samples)]):
        piece = samples[start:end] / (np.abs(samples[start:end]).max() + 1e-6) / 2
        words = _english_words(piece)
        padded = np.pad(piece, MARGIN) + rng.normal(0, DITHER, len(piece) + 2 * MARGIN)
        with _one_at_a_time:  # there is one aligner
            spoken = align(padded, " ".join(words)) if words and all(map(lexicon.pronunciations, words)) else None
        phones += list(spoken.phones) if spoken else [UNKNOWN]
        starts_s += list(start / RATE + (np.maximum(spoken.starts_s - MARGIN / RATE, 0) if spoken else np.zeros(1)))
    return Spoken(samples, np.array(phones), np.array(starts_s))

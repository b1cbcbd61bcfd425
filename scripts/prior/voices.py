"""Synthesized speech with phone times: varied sentences in every voice to be had."""

import ctypes
import ctypes.util
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pocketsphinx
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig
from recordings import RATE, Spoken
from scipy.io import wavfile
from scipy.signal import resample_poly

# espeak-ng's IPA, by first letter, as the English phone whose mouth is nearest.
NEAREST = {
    "AA": "aɑä", "AE": "æ", "AH": "əʌɐɜ", "AO": "ɔɒœ", "EH": "ɛe", "ER": "ɚ", "IH": "ɪᵻɨɯ", "IY": "i",
    "UH": "ʊʏoøɵ", "UW": "uyʉ", "B": "bβ", "P": "p", "M": "m", "F": "f", "V": "vʋ", "W": "wɥ", "D": "dɾrɖ",
    "T": "tʈ", "N": "nɲɳ", "NG": "ŋ", "G": "gɡɣɟʁʀ", "K": "kcq", "HH": "hxçχʔ", "L": "lɫʎɭɬ", "R": "ɹɻ", "S": "s",
    "Z": "z", "SH": "ʃɕʂ", "ZH": "ʒʑʐ", "TH": "θ", "DH": "ð", "Y": "jʝ",
}  # fmt: skip
IPA = {letter: phone for phone, letters in NEAREST.items() for letter in letters}
IPA_PAIRS = {"aɪ": "AY", "aʊ": "AW", "eɪ": "EY", "oʊ": "OW", "əʊ": "OW", "ɔɪ": "OY", "tʃ": "CH", "dʒ": "JH"}


Voice = Callable[[str, np.random.Generator], Spoken | None]


@cache
def _aligner() -> pocketsphinx.Decoder:
    return pocketsphinx.Decoder(lm=None, bestpath=False, loglevel="FATAL", beam=1e-80, wbeam=1e-60, pbeam=1e-80)


def align(samples: np.ndarray, text: str) -> Spoken | None:
    """Phone times by forced alignment, or None where the words cannot be fitted to the sound."""
    decoder, pcm = _aligner(), (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()
    try:
        for begin in (lambda: decoder.set_align_text(text), decoder.set_alignment):
            begin()
            decoder.start_utt()
            decoder.process_raw(pcm, full_utt=True)
            decoder.end_utt()
    except RuntimeError:
        _aligner.cache_clear()
        return None
    found = [(p.name if p.name.isalpha() else "SIL", p.start) for p in decoder.get_alignment().phones()]
    # A frame's 25.6 ms window is centred later than its 10 ms step.
    return Spoken(samples, np.array([p for p, _ in found]), np.array([t / 100 + 0.008 for _, t in found]))


def sentences(rng: np.random.Generator) -> Iterator[str]:
    """Word sequences in which common words are common, and rare sounds still turn up."""
    model = pocketsphinx.NGramModel.readfile(pocketsphinx.get_model_path("en-us/en-us.lm.bin"))
    lines = Path(pocketsphinx.get_model_path("en-us/cmudict-en-us.dict")).read_text().splitlines()
    words = [word for line in lines if (word := line.split()[0]).isalpha()]
    weight = np.cumsum(1.0001 ** (0.95 * np.array([model.prob([word]) for word in words])))
    while True:
        chosen = [words[i] for i in np.searchsorted(weight, rng.random(rng.integers(4, 18)) * weight[-1])]
        yield " ".join(word + "," * (rng.random() < 0.08) for word in chosen).rstrip(",") + rng.choice(list("...?!"))


def _aligned(samples: np.ndarray, rate: int, text: str, rng: np.random.Generator) -> Spoken | None:
    samples = np.pad(resample_poly(samples / np.abs(samples).max() / 2, RATE, rate), RATE // 5)
    dithered = (samples + rng.normal(0, 2e-4, len(samples))).astype(np.float32)
    return align(dithered, text[:-1].replace(",", ""))


def piper(name: str) -> Voice:
    hf_hub_download("rhasspy/piper-voices", f"{name}.onnx.json")
    voice = PiperVoice.load(hf_hub_download("rhasspy/piper-voices", f"{name}.onnx"))

    def speak(text: str, rng: np.random.Generator) -> Spoken | None:
        style = SynthesisConfig(length_scale=rng.uniform(0.7, 1.15), noise_scale=rng.uniform(0.4, 0.9))
        samples = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text, style)])
        return _aligned(samples, voice.config.sample_rate, text, rng)

    return speak


def flite(name: str) -> Voice:
    def speak(text: str, rng: np.random.Generator) -> Spoken | None:
        with tempfile.TemporaryDirectory() as folder:
            pace = f"duration_stretch={rng.uniform(0.75, 1.2)}"
            subprocess.run(["flite", "-voice", name, "--setf", pace, "-t", text, "-o", f"{folder}/a.wav"], check=True)
            rate, samples = wavfile.read(f"{folder}/a.wav")
        return _aligned(samples.astype(float), rate, text, rng)

    return speak


class _Event(ctypes.Structure):
    _fields_ = (("kind", ctypes.c_int), ("text", ctypes.c_int * 3), ("ms", ctypes.c_int), ("sample", ctypes.c_int),
                ("user", ctypes.c_void_p), ("name", ctypes.c_char * 8))  # fmt: skip


def espeak(languages: str) -> Voice:
    """Reads the words by another language's rules, which brings in sounds that English lacks."""
    library = ctypes.CDLL(ctypes.util.find_library("espeak-ng"))
    synchronous, ipa_events, phoneme_event, words_a_minute, pitch = 2, 3, 7, 1, 3
    rate = library.espeak_Initialize(synchronous, 0, None, ipa_events)

    def speak(text: str, rng: np.random.Generator) -> Spoken | None:
        pieces, marks = [], [("", 0.0)]

        @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.POINTER(_Event))
        def collect(samples, count, events):
            pieces.append(np.array(samples[:count], np.float32))
            for event in events:
                if not event.kind:
                    return 0
                if event.kind == phoneme_event:
                    marks.append((event.name.decode(errors="ignore"), event.ms / 1000))

        variant = rng.choice(["m1", "m2", "m3", "m7", "f1", "f2", "f4", "f5", "klatt", "klatt3", "whisper"])
        library.espeak_SetSynthCallback(collect)
        library.espeak_SetVoiceByName(f"{rng.choice(languages.split())}+{variant}".encode())
        library.espeak_SetParameter(words_a_minute, int(rng.integers(130, 200)), 0)
        library.espeak_SetParameter(pitch, int(rng.integers(25, 75)), 0)
        library.espeak_Synth(text.encode(), len(text) + 1, 0, 0, 0, 0, None, None)
        samples = resample_poly(np.concatenate(pieces) / 40000, RATE, rate).astype(np.float32)
        marks.append(("", len(samples) / RATE))
        phones = [IPA_PAIRS.get(ipa[:2]) or IPA.get(ipa[:1], "SIL") for ipa, _ in marks]
        starts_s = np.array([start for _, start in marks])
        for i in np.flatnonzero(np.isin(phones, ["P", "T", "K", "CH"])):
            # A stop is marked at its burst; its closure is the silence before.
            before = samples[: int(starts_s[i] * RATE)][-RATE // 14 :]
            silent = np.cumprod(np.abs(before[::-1]) < 0.01).sum()
            starts_s[i] = max(starts_s[i] - silent / RATE, starts_s[i - 1])
        return Spoken(np.pad(samples, (0, RATE // 5)), np.array(phones), starts_s)

    return speak


# Each voice, and how many minutes of it to make.
VOICES: dict[str, tuple[Callable[[], Voice], float]] = {
    "espeak": (lambda: espeak("fr fr fr de es it pt nl sv pl tr en-us en"), 20),
    **{name: (lambda name=name: flite(name), 8) for name in ("awb", "rms", "slt", "kal16")},
    "ljspeech": (lambda: piper("en/en_US/ljspeech/medium/en_US-ljspeech-medium"), 25),
    "john": (lambda: piper("en/en_US/john/medium/en_US-john-medium"), 25),
    "cori": (lambda: piper("en/en_GB/cori/high/en_GB-cori-high"), 12),
}


def corpus(work: Path) -> dict[str, list[Spoken]]:
    """Every voice's sentences. Each is kept under `work`, and made only where it is missing."""
    spoken = {}
    for seed, (name, (load, minutes)) in enumerate(VOICES.items()):
        folder = work / name
        if not (folder / "done").exists():
            folder.mkdir(parents=True, exist_ok=True)
            rng, speak, made_s = np.random.default_rng(seed), load(), 0.0
            for number, text in enumerate(sentences(rng)):
                if made_s > 60 * minutes:
                    break
                if sentence := speak(text, rng):
                    np.savez(folder / f"{number:04}.npz", **sentence._asdict())
                    made_s += len(sentence.samples) / RATE
            (folder / "done").touch()
        spoken[name] = [Spoken(**np.load(path)) for path in sorted(folder.glob("*.npz"))]
    return spoken

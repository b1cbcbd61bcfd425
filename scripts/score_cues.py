"""Score `lipwright cues` on GRID clips, each with its .align file beside it.

    python scripts/score_cues.py FOLDER

The word times are GRID's own. The phone times are model-labelled, by forced alignment with pocketsphinx.
"""

import argparse
from pathlib import Path

import numpy as np
import pocketsphinx

import lipwright
from lipwright.media.sound import read_speech
from lipwright.mouth_cues.tracks import Cues
from lipwright.runtime.files import VIDEO_SUFFIXES, find_inputs
from lipwright.speech.transcripts import read_transcript

STEPS_PER_S = 100
NEAR, AWAY = 4, 20
"""In steps: how near to a p, b or m its shape A must come, and how far from any word silence is counted."""


def bilabials(decoder: pocketsphinx.Decoder, clip: Path, words: list[str]) -> list[tuple[int, int]]:
    """The first step of each p, b and m, and the step after its last."""
    samples = np.concatenate(list(read_speech(clip)))
    pcm = (samples * (30_000 / np.abs(samples).max())).astype(np.int16).tobytes()

    def decode() -> None:
        decoder.start_utt()
        decoder.process_raw(pcm, full_utt=True)
        decoder.end_utt()

    decoder.set_align_text(" ".join("zed" if word == "z" else word for word in words))
    decode()
    decoder.set_alignment()
    decode()
    phones = decoder.get_alignment().phones()
    return [(phone.start, phone.start + phone.duration) for phone in phones if phone.name in ("P", "B", "M")]


def widened(steps: int, spans: list[tuple[int, int]], margin: int) -> np.ndarray:
    """Which steps lie within `margin` of a span."""
    inside = np.zeros(steps, bool)
    for start, end in spans:
        inside[max(start - margin, 0) : end + margin] = True
    return inside


def step(time_s: float) -> int:
    return round(time_s * STEPS_PER_S)


def score(folder: Path) -> None:
    decoder = pocketsphinx.Decoder(lm=None, loglevel="FATAL", bestpath=False, beam=1e-80, wbeam=1e-60, pbeam=1e-80)
    found, justified, resting, unaligned = [], [], [], []
    for clip in find_inputs(folder, VIDEO_SUFFIXES):
        transcript = read_transcript(clip.with_suffix(".align"))
        track = lipwright.cues(clip)
        assert isinstance(track, Cues)
        cues = track.cues
        shapes = np.array([cue.value for cue in cues for _ in range(step(cue.start_s), step(cue.end_s))])
        words = [(step(word.start_s), step(word.end_s)) for word in transcript.phrases]
        resting += list(shapes[~widened(len(shapes), words, AWAY)] == "X")
        try:
            sounds = bilabials(decoder, clip, transcript.words)
        except RuntimeError:
            unaligned.append(clip.stem)
            continue
        found += ["A" in shapes[widened(len(shapes), [sound], NEAR)] for sound in sounds]
        near = widened(len(shapes), sounds, NEAR)
        justified += [near[step(cue.start_s) : step(cue.end_s)].any() for cue in cues if cue.value == "A"]
    print(f"p, b, m with A within 40 ms      {np.mean(found):6.1%} of {len(found)} sounds (target 90%)")
    print(
        f"silence 200 ms from speech as X  {np.mean(resting):6.1%} of {len(resting) / STEPS_PER_S:.0f} s (target 95%)"
    )
    print(f"A within 40 ms of a p, b or m    {np.mean(justified):6.1%} of {len(justified)} cues")
    if unaligned:
        print(f"not aligned, so scored for silence only: {' '.join(unaligned)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    score(parser.parse_args().folder)

"""Forced alignment of a long transcript, on the sample's clips joined with known pauses."""

import numpy as np
import pytest

from lipwright.media.sound import read_speech
from lipwright.runtime.errors import LipwrightError
from lipwright.speech.lexicon import Lexicon
from lipwright.speech.timing import time_words
from lipwright.speech.transcripts import Phrase, Transcript, read_transcript


@pytest.fixture(scope="module")
def joined(sample):
    """The sound, longer than two windows, and a phrase for each clip."""
    sound, phrases = np.empty(0, np.float32), []
    for number, pause_s in enumerate([0, 1, 0, 25, 0, 0], 1):
        clip = sample / "footage" / f"{number:02}.mp4"
        start_s = len(sound) / 16_000 + pause_s
        hiss = np.random.default_rng(number).normal(0, 1e-4, 16_000 * pause_s)
        sound = np.concatenate([sound, hiss, *read_speech(clip)], dtype=np.float32)
        phrases.append(Phrase(tuple(read_transcript(clip.with_suffix(".txt")).words), start_s, len(sound) / 16_000))
    return sound, Transcript(tuple(phrases))


@pytest.mark.parametrize("subtitled", [False, True])
def test_each_word_falls_in_its_own_clip(joined, subtitled):
    sound, truth = joined
    words = truth.words
    words[2] = "thrree"  # not in the dictionary
    timed = time_words(truth if subtitled else Transcript.from_text(" ".join(words)), sound, Lexicon())
    assert timed.words == (truth.words if subtitled else words)
    for word, clip in zip(timed.phrases, [phrase for phrase in truth.phrases for _ in phrase.words], strict=True):
        assert clip.start_s <= word.start_s < word.end_s <= clip.end_s
    assert time_words(timed, sound, Lexicon()) is timed


def test_too_many_words_are_an_error_only_if_strict(joined):
    sound, words = joined[0][:16_000], Transcript.from_text("seventeen " * 40)
    with pytest.raises(LipwrightError, match="do not match the sound"):
        time_words(words, sound, Lexicon())
    assert len(time_words(words, sound, Lexicon(), strict=False).words) < 40

"""Giving each word of a transcript its own times, by forced alignment with pocketsphinx."""

import re
from collections.abc import Sequence

import numpy as np
import pocketsphinx

from lipwright.runtime.errors import LipwrightError
from lipwright.speech.lexicon import Lexicon
from lipwright.speech.plp import SAMPLE_RATE
from lipwright.speech.transcripts import Phrase, Transcript

_FRAMES_PER_S = 100
_WINDOW_S = 20.0
_UNSURE_S = 4.0  # words this near the end of a window are aligned again in the next
_MOST_WORDS = 120  # in a window
_SLACK_S = 1.0  # how far a subtitle may be from its speech


def time_words(transcript: Transcript, samples: np.ndarray, lexicon: Lexicon, *, strict: bool = True) -> Transcript:
    """The transcript with one phrase for each word, given its clip's 16 kHz mono sound.

    One that is already so is returned as it is. Long clips are aligned a window at a time, in linear time.
    Words that are left over when the sound ends are an error if `strict`, and are otherwise left out.
    """
    if all(len(phrase.words) == 1 and np.isfinite(phrase.end_s) for phrase in transcript.phrases):
        return transcript
    aligner, length_s = _Aligner(transcript.words, lexicon), len(samples) / SAMPLE_RATE
    words = transcript.words
    earliest_s = [phrase.start_s - _SLACK_S for phrase in transcript.phrases for _ in phrase.words]
    timed: list[Phrase] = []
    now_s = 0.0
    while len(timed) < len(words):
        now_s = max(now_s, earliest_s[len(timed)])
        last = now_s + _WINDOW_S >= length_s
        sound = samples[round(now_s * SAMPLE_RATE) : round((now_s + _WINDOW_S) * SAMPLE_RATE)]
        found = aligner.align(words[len(timed) : len(timed) + _MOST_WORDS], sound, whole=last)
        sure = [word for word in found if last or word.end_s < _WINDOW_S - _UNSURE_S]
        timed += [Phrase(word, now_s + start_s, now_s + end_s) for word, start_s, end_s in sure]
        if last and strict and len(timed) < len(words):
            raise LipwrightError(
                f"{transcript.path or 'the transcript'}: the words do not match the sound after {now_s:.0f} s"
            )
        if last:
            break
        now_s += sure[-1].end_s if sure else _WINDOW_S / 2
    return transcript._replace(phrases=tuple(timed))


class _Aligner:
    def __init__(self, words: Sequence[str], lexicon: Lexicon) -> None:
        self._decoder = pocketsphinx.Decoder(
            lm=None, dict=None, loglevel="FATAL", bestpath=False, beam=1e-80, wbeam=1e-60, pbeam=1e-80
        )
        # pocketsphinx knows each word by a number, so that no spelling can upset it.
        self._names = {word: f"w{number}" for number, word in enumerate(dict.fromkeys(words))}
        for word, name in self._names.items():
            added = 0
            for phones in lexicon.pronunciations(word):
                try:
                    self._decoder.add_word(f"{name}({added + 1})" if added else name, " ".join(phones), False)
                except RuntimeError:  # a phone that English lacks
                    continue
                added += 1
            if not added:
                self._decoder.add_word(name, "+SPN+", False)

    def align(self, words: Sequence[str], sound: np.ndarray, *, whole: bool) -> list[Phrase]:
        """The times of all the words, or unless `whole` of as many of the first as the sound holds."""
        if len(sound) < SAMPLE_RATE // 10:
            return []
        arcs: list[tuple] = [(n, n + 1, 1.0, self._names[word]) for n, word in enumerate(words)]
        arcs += [] if whole else [(n, len(words), 1.0) for n in range(len(words))]
        self._decoder.add_fsg("words", self._decoder.create_fsg("words", 0, len(words), arcs))
        self._decoder.activate_search("words")
        self._decoder.start_utt()
        pcm = (sound * (30_000 / max(np.abs(sound).max(), 1e-6))).astype(np.int16)
        self._decoder.process_raw(pcm.tobytes(), full_utt=True)
        self._decoder.end_utt()
        said = [segment for segment in self._decoder.seg() or () if re.match(r"w\d", segment.word)]
        return [
            Phrase((word,), segment.start_frame / _FRAMES_PER_S, (segment.end_frame + 1) / _FRAMES_PER_S)
            for word, segment in zip(words, said, strict=False)
        ]

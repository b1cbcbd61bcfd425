"""Training, alignment and recognition, on features made from known articulator tracks."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from lipwright.dbn.chains import MODELS, Coupling
from lipwright.dbn.em import Example, Parameters, expect, maximise, start_streams
from lipwright.motion.words import Utterance, fit_words
from lipwright.runtime.errors import LipwrightError
from lipwright.speech.grammar import WordNetwork
from lipwright.speech.lexicon import Lexicon
from lipwright.speech.phones import read_phone_table
from lipwright.speech.transcripts import Phrase, Transcript
from lipwright.words.first_alignment import even_sums
from lipwright.words.inventory import Inventory
from lipwright.words.utterances import cut

RATE_HZ = 50
POSITION = 9  # frames; odd, so that changes fall both on and between video frames
WORDS = ["mash", "foam", "shove", "wash", "sawing", "thief", "move", "some"]
INVENTORY = Inventory.from_table(read_phone_table())
VOCABULARY = {word: Lexicon().pronunciations(word)[:1] for word in [*WORDS, "sham"]}
SOUNDS, LOOKS = np.random.default_rng(0).normal(size=(2, len(INVENTORY.values), 8))
REST = np.array([INVENTORY.values.index("rest") + n for n in range(3)])


def say(words, seed, lead=0, pause=20):
    """An utterance and its (frames, 3) true values. Inside each word, the lips are `lead` frames early."""
    tracks, phrases = [REST] * pause, []
    for word in words:
        values = INVENTORY.table[INVENTORY.spell(VOCABULARY[word][0])].repeat(POSITION, axis=0)
        values[:, 0] = values[:, 0].take(np.arange(len(values)) + lead, mode="clip")
        phrases.append(Phrase((word,), len(tracks) / RATE_HZ, (len(tracks) + len(values)) / RATE_HZ))
        tracks += list(values)
    tracks, rng = np.array(tracks + [REST] * pause), np.random.default_rng(seed)
    audio, visual = rng.normal(SOUNDS[tracks[:, 1:]].sum(axis=1), 0.4), rng.normal(LOOKS[tracks[::2, 0]], 0.4)
    return Utterance(f"clip{seed}", audio, visual, Transcript(tuple(phrases), Path(f"clip{seed}.txt"))), tracks


def corpus(lead=0, size=12):
    return [say(np.random.default_rng(seed).choice(WORDS, 5).tolist(), seed, lead)[0] for seed in range(size)]


@pytest.fixture(scope="module")
def model():
    return fit_words(corpus(), rate_hz=RATE_HZ)


@pytest.mark.parametrize("kind", MODELS)
def test_em_never_falls(kind):
    utterances, coupling = corpus(lead=3, size=4), Coupling.named(kind, 1)
    utterances[0].visual[10:20] = np.nan
    pieces = [piece for utterance in utterances for piece in cut(utterance, RATE_HZ)]
    networks = [INVENTORY.compile(WordNetwork.sentence(piece.words), VOCABULARY, coupling)[0] for piece in pieces]
    examples = [Example(network, piece.observed) for network, piece in zip(networks, pieces, strict=True)]
    sums = even_sums(pieces, VOCABULARY, INVENTORY, RATE_HZ)
    streams = start_streams(sums, examples, values=len(INVENTORY.values), dims=(8, 5))
    streams = [replace(stream, mixtures=stream.mixtures.split()) for stream in streams]
    parameters, objectives = Parameters(streams, np.zeros((coupling.chains, len(INVENTORY.phones)))), []
    for _ in range(12):
        expectations = expect(parameters, examples)
        objectives.append(expectations.objective)
        parameters = maximise(parameters, expectations)
    assert np.diff(objectives).min() > -1e-6
    assert objectives[-1] > objectives[0] + 100


@pytest.mark.parametrize(("kind", "lead"), [("af-avdbn", 4), ("af-avdbn", 0), ("af-avdbn", -4), ("sa-dbn", 4)])
def test_training_recovers_a_planted_asynchrony(kind, lead):
    trained = fit_words(corpus(lead), model=kind, asynchrony=1, rate_hz=RATE_HZ)
    utterance, _ = say(WORDS, 99, lead)
    heard = trained.recognize(utterance.audio, utterance.visual)
    assert heard.text.split() == WORDS
    leads_s = []
    for word in heard.words:
        lips, tongue = ([i.start_s for i in tier if word.start_s < i.start_s < word.end_s] for tier in heard[1:3])
        leads_s += list(np.subtract(tongue, lips)) if len(lips) == len(tongue) else []
    assert len(leads_s) > 10
    # The video has half the chain's rate, and EM leaves a few boundaries in a local optimum.
    assert np.mean(np.abs(np.array(leads_s) * RATE_HZ - lead) < 1.5) > 2 / 3


def test_recognition_from_either_stream_with_times(model):
    utterance, _ = say(["foam", "foam", "thief"], 99)
    for audio, visual in [(utterance.audio, None), (None, utterance.visual), (utterance.audio, utterance.visual[:-9])]:
        heard = model.recognize(audio, visual)
        assert heard.text == "foam foam thief"
        np.testing.assert_allclose(
            [w[1:] for w in heard.words], [p[1:] for p in utterance.transcript.phrases], atol=0.06
        )
    assert [i.label for i in heard.lips if 0.35 < i.start_s < 0.8][-3:] == ["labiodental", "round-mid", "round-narrow"]


def test_the_weights_decide_between_streams_that_disagree(model):
    audio, visual = say(["mash"], 1)[0].audio, say(["thief"], 2)[0].visual
    assert model.recognize(audio, visual, weights=(2, 0)).text == "mash"
    assert model.recognize(audio, visual, weights=(0, 2)).text == "thief"
    with pytest.raises(ValueError, match="weight"):
        model.recognize(audio, None, weights=(0, 2))


def test_a_grammar_may_use_words_that_were_never_trained(model):
    audio, visual = say(["sham", "mash"], 1)[0][1:3]
    assert model.recognize(audio, visual, grammar=WordNetwork.loop(["sham", "mash", "some"])).text == "sham mash"
    with pytest.raises(LipwrightError, match="'blorpt' has no pronunciation"):
        model.recognize(audio, visual, grammar=WordNetwork.loop(["blorpt"]))
    with pytest.raises(LipwrightError, match="too short"):
        model.recognize(audio[:3], None, grammar=WordNetwork.sentence(["sham", "mash"]))


def test_a_long_clip_is_aligned_in_pieces(model):
    utterance, tracks = say(WORDS * 8, 5, pause=200)
    utterance.visual[300:312] = np.nan
    pieces = list(cut(utterance, RATE_HZ))
    assert [word for piece in pieces for word in piece.words] == WORDS * 8
    assert max(piece.frames for piece in pieces) <= 5 * RATE_HZ
    correct = model.align(utterance) == model.visual.number(tracks[::2])
    assert correct[:70].all()
    assert correct[100:-100].mean() > 0.85


def test_training_without_times_is_good_and_deterministic():
    untimed = [u._replace(transcript=Transcript.from_text(" ".join(u.transcript.words))) for u in corpus()]
    first, second = (fit_words(untimed, model="ss-dbn", rate_hz=RATE_HZ) for _ in range(2))
    np.testing.assert_array_equal(first.audio.mixtures.means, second.audio.mixtures.means)
    assert first.recognize(*say(WORDS, 99)[0][1:3]).text.split() == WORDS


@pytest.mark.parametrize(
    ("text", "message"),
    [("mash blorpt", r"odd\.txt: the word 'blorpt'"), ("mash " * 99, r"odd\.txt: too little sound")],
)
def test_bad_words_stop_only_strict_training(text, message):
    odd = say(["mash", "sham"], 3)[0]._replace(transcript=Transcript.from_text(text)._replace(path=Path("odd.txt")))
    with pytest.raises(LipwrightError, match=message):
        fit_words([*corpus(size=3), odd], rate_hz=RATE_HZ)
    lenient = fit_words([*corpus(size=3), odd], rate_hz=RATE_HZ, strict=False)
    assert "blorpt" not in lenient.words
    assert lenient.align(odd).shape == (len(odd.visual),)


def test_unusable_footage_is_refused():
    utterance, _ = say(WORDS * 8, 0)
    for change, message in [
        ({"visual": utterance.visual * np.nan}, "face"),
        ({"transcript": Transcript(())}, "no transcribed speech"),
        ({"audio": utterance.audio[:100]}, "after the sound has ended"),
        ({"transcript": Transcript.from_text("mash")}, "need times"),
    ]:
        with pytest.raises(LipwrightError, match=message):
            fit_words([utterance._replace(**change)], rate_hz=RATE_HZ)


def test_an_inconsistent_model_is_refused(model):
    stream, mixtures, inventory = model.audio, model.audio.mixtures, model.inventory
    for part, change in [
        (model, {"kind": "other"}),
        (model, {"asynchrony": -1}),
        (model, {"rate_hz": 10**9}),
        (model, {"words": model.words[1:]}),
        (model, {"words": ["x"], "pronunciations": ["QQ"]}),
        (model, {"words": ["x"], "pronunciations": [""]}),
        (model, {"words": ["x"], "pronunciations": ["AA " * 5000]}),
        (model, {"advance": model.advance[:1]}),
        (model, {"advance": model.advance * np.nan}),
        (inventory, {"table": inventory.table + 1}),
        (inventory, {"table": inventory.table * 1.0}),
        (inventory, {"phones": ["SIL"] * len(inventory.phones)}),
        (stream, {"units": stream.units[::-1]}),
        (stream, {"units": stream.units - 99}),
        (stream, {"projection": stream.projection[1:]}),
        (stream, {"centre": stream.centre.astype(str)}),
        (stream, {"mixtures": mixtures.split().split().split().split()}),
        (mixtures, {"variances": mixtures.variances * 0}),
        (mixtures, {"weights": mixtures.weights[:1]}),
    ]:
        with pytest.raises(ValueError):
            replace(part, **change)

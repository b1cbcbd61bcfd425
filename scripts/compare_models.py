"""Rebuild the paper's Table I and its synthesis comparison, in clean sound and in noise, as Markdown tables.

    python scripts/compare_models.py corpus.csv             a manifest with the splits "train" and "test"
    python scripts/compare_models.py grid/s1                a GRID talker: 100 sentences to train on and 80 to test
    python scripts/compare_models.py train/ --test dev/     folders of GRID sentences

The test sentences play no part in any choice. docs/research.md explains the tables.
"""

import argparse
import hashlib
import pickle
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lipwright.corpus.clip import Clip, clip_speech
from lipwright.corpus.discovery import find_clips
from lipwright.corpus.manifest import MANIFEST_SUFFIXES, read_manifest
from lipwright.corpus.speaker import VisualStream
from lipwright.corpus.training_set import build_training_set
from lipwright.evaluation import metrics
from lipwright.media.sound import SPEECH_RATE
from lipwright.methods import method_named
from lipwright.motion.conversion import Converter
from lipwright.motion.words import Utterance, WordModel, fit_words
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import atomic_output, digest
from lipwright.runtime.progress import shown
from lipwright.runtime.threads import single_threaded_blas
from lipwright.speech import encoder
from lipwright.speech.grammar import WordNetwork, read_grammar
from lipwright.speech.lexicon import Lexicon
from lipwright.speech.phones import BUILT_IN, read_phone_table
from lipwright.speech.plp import RATE_HZ, plp
from lipwright.speech.transcripts import Transcript

MODELS = {
    "MSHMM": ("ss-dbn", 0),
    "S_A_DBN(1)": ("sa-dbn", 1),
    "S_A_DBN(2)": ("sa-dbn", 2),
    "AF_AVDBN(1)": ("af-avdbn", 1),
    "AF_AVDBN(3)": ("af-avdbn", 3),
    "AF_DBN": ("af-dbn", 0),
}
BEST = "AF_AVDBN(3)"
CLAIMS = [(BEST, rival) for rival in ("MSHMM", "S_A_DBN(1)", "AF_AVDBN(1)", "AF_DBN")] + [("S_A_DBN(1)", "MSHMM")]
AUDIO_WEIGHTS = (1.0, 0.7, 1.5, 0.4, 0.2, 0.1, 0.03)
"""The visual weight is 2 less this. Of weights that do equally well, the first is taken."""
CONVERSIONS: dict[str, dict[str, Any]] = {"50 best paths": {}, "all paths": {"paths": None}}
VARIANTS: dict[str, dict[str, Any]] = {
    "50 best paths, no iterations": {"iterations": 0},
    "best path, no iterations": {"paths": 1, "iterations": 0},
    "50 best paths, posterior weights": {"posterior_weights": True},
    "all paths, no iterations": {"paths": None, "iterations": 0},
}
BASELINES = {"frozen mouth": 1, "all zeros": 0}
"""Constant estimates, as multiples of the mean training features."""
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "oh")
GRID_TRAIN, GRID_TEST = 100, 80


class Sentence(NamedTuple):
    name: str
    samples: np.ndarray
    mouth: VisualStream
    transcript: Transcript


def grid_words(name: str) -> Transcript | None:
    """GRID's file names spell their sentences: bbaf2n is "bin blue at f two now"."""
    slots = ("bin lay place set", "blue green red white", "at by in with", " ".join("abcdefghijklmnopqrstuvxyz"))
    codes = [{word[0]: word for word in slot.split()} for slot in (*slots, "again now please soon")]
    codes.insert(4, dict(zip("z123456789", DIGITS, strict=False)))
    words = [code.get(letter, "") for code, letter in zip(codes, name, strict=False)]
    return Transcript.from_text(" ".join(words)) if len(name) == len(codes) and all(words) else None


def choose_clips(corpus: list[Path], test: Path | None) -> tuple[list[Clip], list[Clip]]:
    def listed(paths: list[Path], split: str) -> list[Clip]:
        if paths[0].suffix.lower() in MANIFEST_SUFFIXES:
            return [clip for path in paths for clip in read_manifest(path, split)]
        clips = find_clips(paths, transcripts=True)
        return [clip._replace(transcript=clip.transcript or grid_words(clip.video.stem)) for clip in clips]

    training = listed(corpus, "train")
    if test or corpus[0].suffix.lower() in MANIFEST_SUFFIXES:
        testing = listed([test] if test else corpus, "test")
    elif len(training) < GRID_TRAIN + GRID_TEST:
        raise LipwrightError(f"{corpus[0]}: has fewer than {GRID_TRAIN + GRID_TEST} clips; name others with --test")
    else:
        drawn = [training[i] for i in np.random.default_rng(0).permutation(len(training))]
        training, testing = drawn[:GRID_TRAIN], drawn[-GRID_TEST:]
    trained = {digest(clip.video) for clip in training}
    for clip in training + testing:
        if not clip.transcript:
            raise LipwrightError(f"{clip.video}: has no words")
    if both := [clip.video for clip in testing if digest(clip.video) in trained]:
        raise LipwrightError(f"{both[0]}: is among both the training and the test clips")
    return training, testing


def measure(training: list[Clip], testing: list[Clip], lexicon: Lexicon) -> tuple[list[Sentence], list[Sentence]]:
    """The training clips as `train` sees them, and the test clips as `recognize` does."""
    with shown(None) as progress:
        corpus = build_training_set(training, method_named("paper"), lexicon=lexicon, progress=progress)
        seen = ((analysis.clip, mouth) for analysis, mouth in corpus.visual_streams().items())
        learned, tested = [Sentence(c.video.name, clip_speech(c), mouth, c.transcript) for c, mouth in seen], []
        for number, clip in enumerate(testing):
            progress("Studying the test clips", number / len(testing))
            try:
                mouth = corpus.speaker.measure_video(clip.video, corpus.offset_s, None, lambda _: None)[1]
                tested.append(Sentence(clip.video.name, clip_speech(clip), mouth, clip.transcript or Transcript(())))
            except LipwrightError as error:
                print(f"Skipped {error}", file=sys.stderr)
    if len(learned) < 2 or not tested:
        raise LipwrightError("the comparison needs two usable training clips and a usable test clip")
    return learned, tested


def cached(folder: Path | None, key: object, compute: Callable[[], Any]) -> Any:
    if folder is None:
        return compute()
    path = folder / f"{hashlib.sha256(repr(key).encode()).hexdigest()}.pickle"
    if not path.exists():
        with atomic_output(path) as partial_path:
            partial_path.write_bytes(pickle.dumps(compute()))
    return pickle.loads(path.read_bytes())


def in_noise(sentence: Sentence, snr_db: float) -> Sentence:
    """With white noise that far below the whole clip's power. Each clip has noise of its own, the same in each run."""
    samples = sentence.samples
    noise = np.random.default_rng(list(sentence.name.encode(errors="replace"))).standard_normal(len(samples))
    return sentence._replace(samples=(samples + noise * samples.std() * 10 ** (-snr_db / 20)).astype(np.float32))


class Table:
    """Rows of conditions and columns of models. A cell holds a metric's sums for each test sentence."""

    def __init__(self, title: str, metric: metrics.Metric, decimals: int) -> None:
        self.title, self.metric, self.decimals = title, metric, decimals
        self.rows: dict[str, dict[str, np.ndarray]] = defaultdict(dict)

    def show(self, models: Sequence[str]) -> None:
        def value(sums: np.ndarray | None) -> str:
            return "" if sums is None else f"{self.metric(sums.sum(axis=0)):.{self.decimals}f}"

        show(self.title, models, {name: [value(row.get(m)) for m in models] for name, row in self.rows.items()})

    def difference(self, first: np.ndarray, second: np.ndarray) -> str:
        """In bold if the interval excludes zero."""
        values = metrics.paired_difference(self.metric, first, second)
        text = "{} ({}, {})".format(*(f"{value:+.{self.decimals}f}" for value in values))
        return f"**{text}**" if values[1] > 0 or values[2] < 0 else text

    def show_differences(self, models: Sequence[str]) -> None:
        pairs = [pair for pair in CLAIMS if set(pair) <= set(models)]
        whole = {name: row for name, row in self.rows.items() if len(row) == len(models) and name not in BASELINES}
        rows = {name: [self.difference(row[a], row[b]) for a, b in pairs] for name, row in whole.items()}
        if pairs:
            show(f"{self.title}: differences, with 95% intervals", [f"{a} - {b}" for a, b in pairs], rows)


def show(title: str, columns: Sequence[str], rows: dict[str, list[str]]) -> None:
    lines = [["", *columns], ["---"] * (len(columns) + 1), *([name, *cells] for name, cells in rows.items())]
    if rows:
        print(f"\n## {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n")


@dataclass
class Recognizer:
    grammar: WordNetwork | None
    lexicon: Lexicon

    def hear(self, model: WordModel, spoken: Iterable[Utterance], audio_weight: float) -> list[list[str]]:
        recognize = partial(model.recognize, grammar=self.grammar, lexicon=self.lexicon)
        return [recognize(u.audio, u.visual, weights=(audio_weight, 2 - audio_weight)).text.split() for u in spoken]

    def tune(self, halves: Sequence[WordModel], training: Sequence[Utterance]) -> float:
        """The audio weight with the fewest errors, each half of the training data being heard by the other's model."""

        def errors(weight: float) -> int:
            pairs = zip(halves, (training[1::2], training[::2]), strict=True)
            return sum(word_sums(rest, self.hear(model, rest, weight))[:, 0].sum() for model, rest in pairs)

        return min(AUDIO_WEIGHTS, key=errors)


def word_sums(spoken: Sequence[Utterance], heard: Sequence[list[str]], only: Sequence[str] = ()) -> np.ndarray:
    def kept(words: list[str]) -> list[str]:
        return [word for word in words if word in only or not only]

    return np.array([metrics.word_sums(kept(u.transcript.words), kept(h)) for u, h in zip(spoken, heard, strict=True)])


class Synthesis:
    """Scores converted features. Lip opening is read from them by a ridge regression fitted to the training clips."""

    def __init__(self, training: Sequence[Sentence]) -> None:
        opening, features = map(np.concatenate, zip(*(sentence.mouth for sentence in training), strict=True))
        opening, features = opening[np.isfinite(opening)], features[np.isfinite(opening)].astype(float)
        self.frozen = features.mean(axis=0)
        scatter = (features - self.frozen).T @ (features - self.frozen)
        self._read_out = np.linalg.solve(scatter + 1e-2 * np.diag(np.diag(scatter)), opening @ (features - self.frozen))
        self.tables = (
            Table("Lip opening (correlation)", metrics.correlation, 3),
            Table("Feature error (RMS)", metrics.root_mean, 2),
            Table("MRD", metrics.mean, 2),
        )

    def add(self, row: str, column: str, testing: Sequence[Sentence], estimates: Iterable[np.ndarray]) -> None:
        sums = []
        for (opening, real), estimate in zip((sentence.mouth for sentence in testing), estimates, strict=True):
            seen = np.flatnonzero(np.isfinite(opening[: len(estimate)]))
            sums.append(
                (
                    metrics.correlation_sums(opening[seen], (estimate[seen] - self.frozen) @ self._read_out),
                    metrics.square_error_sums(real[seen], estimate[seen]),
                    metrics.relative_distance_sums(real[seen], estimate[seen]),
                )
            )
        for table, cell in zip(self.tables, zip(*sums, strict=True), strict=True):
            table.rows[row][column] = np.array(cell)


def convert(model: WordModel, options: dict[str, Any], sentence: Sentence) -> np.ndarray:
    converter = Converter(model, **options)
    return np.concatenate([converter.push(sentence.samples)[0], converter.finish()[0]])


def compare(arguments: argparse.Namespace) -> None:
    from_grid = arguments.corpus[0].suffix.lower() not in MANIFEST_SUFFIXES
    grammar_file = arguments.grammar or (from_grid and Path(__file__).with_name("grid.jsgf"))
    lexicon, on_plp = Lexicon(arguments.lexicon), arguments.features == "plp"
    recognizer = Recognizer(read_grammar(grammar_file) if grammar_file and not arguments.loop else None, lexicon)
    rate_hz, phone_table = arguments.rate if on_plp else encoder.RATE, read_phone_table(arguments.phones)
    chosen = choose_clips(arguments.corpus, arguments.test)
    key: list[list] = [
        [(digest(c.video), c.sound and digest(c.sound), c.transcript) for c in clips] for clips in chosen
    ]
    key.append([arguments.lexicon and digest(arguments.lexicon)])
    training, testing = cached(arguments.cache, key, lambda: measure(*chosen, lexicon))

    def spoken(sentences: Sequence[Sentence]) -> list[Utterance]:
        hear = partial(plp, rate_hz=rate_hz) if on_plp else method_named("default").word_features
        return [Utterance(s.name, hear(s.samples), s.mouth.features, s.transcript) for s in sentences]

    levels = {"clean": (training, testing)} | {
        f"{snr_db:g} dB": ([in_noise(s, snr_db) for s in training], [in_noise(s, snr_db) for s in testing])
        for snr_db in arguments.noise
    }
    streams = {level: (spoken(learned), spoken(tested)) for level, (learned, tested) in levels.items()}
    titles = ("Words (%)", "Digits (%)", "Words from audio alone (%)", "Words from video alone (%)")
    words, digits, audio, video = (Table(title, metrics.word_accuracy, 1) for title in titles)
    weights, synthesis = defaultdict[str, list[str]](list), Synthesis(training)
    for name in arguments.models:
        kind, bound = MODELS[name]
        fit = partial(
            fit_words, model=kind, asynchrony=bound, rate_hz=rate_hz, lexicon=lexicon, phone_table=phone_table
        )
        for level, (learned, _) in streams.items():
            print(f"{name}, {level}", file=sys.stderr)
            model, halves = fit(learned), [fit(learned[::2]), fit(learned[1::2])]
            for heard_in in levels if level == "clean" else [level]:
                row = level if heard_in == level else f"{heard_in}, trained clean"
                weight, tested = recognizer.tune(halves, streams[heard_in][0]), streams[heard_in][1]
                weights[row].append(f"{weight:g}")
                heard = recognizer.hear(model, tested, weight)
                words.rows[row][name] = word_sums(tested, heard)
                audio.rows[row][name] = word_sums(tested, recognizer.hear(model, tested, 2))
                if row == "clean":
                    words.rows["clean, equal weights"][name] = word_sums(tested, recognizer.hear(model, tested, 1))
                    digits.rows[row][name] = word_sums(tested, heard, DIGITS)
                    video.rows[row][name] = word_sums(tested, recognizer.hear(model, tested, 0))
            ways = CONVERSIONS | (VARIANTS if (name, level) == (BEST, "clean") else {})
            for way, options in ways.items() if on_plp else ():
                synthesis.add(f"{level}, {way}", name, testing, map(partial(convert, model, options), levels[level][1]))
        for row, scale in BASELINES.items() if on_plp else ():
            stills = (np.tile(scale * synthesis.frozen, (len(s.mouth.opening), 1)) for s in testing)
            synthesis.add(row, name, testing, stills)

    minutes = sum(len(sentence.samples) for sentence in training) / SPEECH_RATE / 60
    print(f"# {len(training)} training sentences ({minutes:.1f} minutes), {len(testing)} test sentences")
    for table in (words, digits, audio, video, *synthesis.tables):
        table.show(arguments.models)
    show("Tuned audio weight, out of 2", arguments.models, weights)
    for table in (words, *synthesis.tables):
        table.show_differences(arguments.models)
    gains = {row: [words.difference(words.rows[row][m], a[m]) for m in a] for row, a in audio.rows.items()}
    show("Words (%): both streams less audio alone, with 95% intervals", arguments.models, gains)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("corpus", type=Path, nargs="+", help="manifests, or folders of one GRID talker")
    add("--test", type=Path, help="a folder of test clips")
    add("--grammar", type=Path, help="a JSGF file; by default GRID's for a folder, and a word loop for a manifest")
    add("--loop", action="store_true", help="use a word loop, as the paper does, even for a folder")
    add("--lexicon", type=Path, help="extra pronunciations")
    add("--phone-table", dest="phones", type=Path, default=BUILT_IN, help="articulator values")
    add("--models", nargs="+", choices=MODELS, default=list(MODELS), metavar="NAME", help=", ".join(MODELS))
    add("--noise", type=float, nargs="*", default=[10, 0], metavar="DB", help="signal-to-noise ratios (10 0)")
    add("--features", choices=("plp", "encoder"), default="plp", help="with the encoder's, only words are compared")
    add("--rate", type=int, choices=(25, 50, 100), default=RATE_HZ, help="PLP frames a second; the paper has 25")
    add("--cache", type=Path, metavar="FOLDER", help="a private folder that keeps the tracked mouths between runs")
    try:
        with single_threaded_blas():
            compare(parser.parse_args(argv))
    except LipwrightError as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()

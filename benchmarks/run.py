"""Time Lipwright against baselines in the same run, and print the ratios as a Markdown table.

    python benchmarks/run.py RECORDINGS WORK_FOLDER [--runs 3] [--only NAME...]

Runs on Linux and macOS, with the benchmark extra. The groups "large" and "memory" take long, and run only when named.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import repeat
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
from material import Material
from scipy import sparse

import lipwright
from lipwright.dbn.inference import forward_backward
from lipwright.media.sound import read_speech
from lipwright.media.soundtrack import Passage
from lipwright.renderer.passages import render_passages
from lipwright.runtime.threads import single_threaded_blas
from lipwright.speech.grammar import read_grammar
from lipwright.speech.lexicon import Lexicon
from lipwright.speech.plp import plp
from lipwright.synthesis.base_video import IdleLoop
from lipwright.words.utterances import observe_audio

HERE = Path(__file__).parent
GRAMMAR = HERE.parent / "scripts" / "grid.jsgf"


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float | None = None


Task = Callable[[], Cost]


class Race(NamedTuple):
    what: str
    ours: Task
    against: str
    baseline: Task
    measure: str = "wall_s"
    target: float | None = None


def process(*arguments: object) -> Task:
    def run() -> Cost:
        # Started through a small parent, because a child's peak memory begins at its parent's.
        relay = "import subprocess as s,sys,resource as r;s.run(sys.argv[1:],check=True,capture_output=True);"
        relay += "u=r.getrusage(r.RUSAGE_CHILDREN);print(u.ru_utime+u.ru_stime,u.ru_maxrss,time.perf_counter()-t)"
        command = [sys.executable, "-Sc", f"import time;t=time.perf_counter();{relay}", sys.executable]
        cpu_s, peak, wall_s = map(float, subprocess.check_output([*command, *map(str, arguments)]).split())
        return Cost(wall_s, cpu_s, peak / (1e6 if sys.platform == "darwin" else 1e3))

    return run


def command(*arguments: object) -> Task:
    return process("-m", "lipwright", *arguments)


def baseline(*arguments: object) -> Task:
    return process(HERE / "baselines.py", *arguments)


def call(function: Callable[[], object]) -> Task:
    def run() -> Cost:
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        function()
        return Cost(time.perf_counter() - wall_s, time.process_time() - cpu_s)

    return run


def rendering(m: Material) -> Iterator[Race]:
    sound, out = m.sound(60), m.work / "out.mp4"
    codec = "decoding and encoding the same frames", baseline("transcode", out, m.work / "again.mp4"), "cpu_s"
    for size, target in (("1080p", 1.3), ("720p", 1.3), ("360x288", 2)):
        yield Race(
            f"`render`, 60 s, {size}", command("render", m.avatar(size), sound, "-o", out, "--force"), *codec, target
        )
    avatar = lipwright.Avatar.load(m.avatar("360x288"))
    yield Race(
        "`lipwright.render`, 60 s, 360x288", call(lambda: lipwright.render(avatar, sound, out, force=True)), *codec, 2
    )

    class Undecoded(IdleLoop):
        def pixels(self) -> Iterator[np.ndarray]:
            return map(np.copy, repeat(next(super().pixels())))

    def draw() -> None:
        loop = Undecoded(avatar.loop.video, avatar.loop.faces)
        with single_threaded_blas():
            sum(1 for _ in render_passages(avatar, loop, [Passage(0, sound)]))

    yield Race("sound to composited frame, 360x288", call(draw), *codec, 0.8)
    yield Race(
        "`render`, paper's method, 60 s", command("render", m.avatar("paper"), sound, "-o", out, "--force"), *codec
    )


def starting(m: Material) -> Iterator[Race]:
    short = command("render", m.avatar("360x288"), m.sound(3), "-o", m.work / "out.mp4", "--force")
    yield Race(
        "`render`, 3 s",
        short,
        "importing numpy, av, cv2, numba",
        process("-c", "import numpy, av, cv2, numba"),
        target=3,
    )
    yield Race("`--help`", command("--help"), "importing typer", process("-c", "import typer"), target=2)


def _training(m: Material, what: str, clips: list[Path], *options: str, target: float | None = None) -> Race:
    ours = command("train", *clips, "-o", m.work / "timed.avatar", "--force", *options)
    return Race(
        f"`train`, {what}", ours, "decoding and landmarks on one core", baseline("landmarks", *clips), target=target
    )


def training(m: Material) -> Iterator[Race]:
    clips = sorted(m.grid.glob("train-100/*.mp4"))
    yield _training(m, "100 sentences (5 min)", clips, "--no-transcripts", target=1)
    yield _training(m, "100 sentences with transcripts", clips, target=1)
    yield _training(m, "20 sentences", clips[::5], "--no-transcripts")


def inference(m: Material) -> Iterator[Race]:
    from hmmlearn.base import BaseHMM

    words = lipwright.Avatar.load(m.avatar("paper")).model.words
    grammar, lexicon = read_grammar(GRAMMAR), Lexicon()
    vocabulary = {word: words.vocabulary.get(word) or lexicon.pronunciations(word) for word, _ in grammar.slots}
    decoder = words.decoder(grammar, vocabulary)
    graph, heard = decoder.graph, plp(np.concatenate(list(read_speech(m.sentences()[0]))))
    scores, arcs = 0.2 * decoder.log_likelihood(0, observe_audio(heard)), graph.outgoing
    matrix = sparse.csr_array(
        (arcs.probability, arcs.neighbour.astype(np.int32), arcs.offsets.astype(np.int32)), [len(arcs.offsets) - 1] * 2
    )
    vector, states = np.ones(matrix.shape[0]), len(graph.emission)
    ours = call(lambda: [forward_backward(graph, scores) for _ in range(20)])
    products = call(lambda: [matrix @ vector for _ in range(2 * 20 * len(scores))])
    yield Race(f"forward-backward, {states} states", ours, "two SciPy CSR products a frame", products, target=2)

    class Dense(BaseHMM):
        def _compute_log_likelihood(self, frames: np.ndarray) -> np.ndarray:
            return frames[:, graph.emission]

        def _check(self) -> None:
            """The rows of this graph need not sum to one."""

    peer, few = Dense(states, implementation="log"), scores[:40]
    peer.startprob_ = graph.start
    peer.transmat_ = (matrix[:states, :states] + matrix[:states, states:] @ matrix[states:, :states]).toarray()
    unended = graph._replace(end=np.ones(states))
    expected = peer.score_samples(few)[1] @ np.eye(few.shape[1])[graph.emission]
    np.testing.assert_allclose(forward_backward(unended, few).occupancy, expected, atol=1e-6)
    yield Race(
        "the same, 40 frames",
        call(lambda: forward_backward(unended, few)),
        "hmmlearn, with equal answers",
        call(lambda: peer.score_samples(few)),
    )


def listening(m: Material) -> Iterator[Race]:
    sentences, minute = m.sentences(), m.sound(60)
    avatar, words = m.avatar("paper"), ("pocketsphinx, same grammar", baseline("sphinx", GRAMMAR, *sentences))
    ours = command("recognize", avatar, *sentences, "--streams", "audio", "--grammar", GRAMMAR)
    yield Race("`recognize`, PLP, 100 sentences", ours, *words, target=0.5)
    ours = call(lambda: lipwright.recognize(avatar, sentences, streams="audio", grammar=GRAMMAR))
    yield Race("`lipwright.recognize`, the same", ours, *words, target=0.5)
    phones = "pocketsphinx's phone recognizer", baseline("sphinx", "phones", minute)
    yield Race("`cues`, 60 s", command("cues", minute), *phones, target=0.5)
    yield Race("`lipwright.cues`, 60 s", call(lambda: lipwright.cues(minute)), *phones, target=0.5)


def large(m: Material) -> Iterator[Race]:
    out = m.work / "out.mp4"
    codec = "decoding and encoding the same frames", baseline("transcode", out, m.work / "again.mp4"), "cpu_s"
    yield Race(
        "`render`, 10 min, 360x288",
        command("render", m.avatar("360x288"), m.sound(600), "-o", out, "--force"),
        *codec,
        2,
    )
    video = m.long_footage("720p", 1)
    yield Race("`dub`, 1 min, 720p", command("dub", video, m.sound(55), "-o", out, "--force"), *codec)
    yield _training(m, "one file of 5 min, 720p", [m.long_footage("720p", 5)], target=1)
    yield _training(m, "600 sentences", sorted(m.grid.glob("train-*/*.mp4")), "--no-transcripts")


def memory(m: Material) -> Iterator[Race]:
    options = "-o", m.work / "draft.mp4", "--force", "--quality", "draft"
    long, short = (command("render", m.avatar("1080p"), m.sound(s), *options) for s in (600, 60))
    yield Race("`render --quality draft`, 10 min, 1080p", long, "the same for 1 min", short, "peak_mb", 1.2)
    long, short = (
        command("train", m.long_footage("1080p", n), "-o", m.work / f"{n}min.avatar", "--force") for n in (30, 3)
    )
    yield Race("`train`, 30 min, 1080p", long, "the same for 3 min", short, "cpu_s", 10)


def row(race: Race, runs: int) -> str:
    """The median leaves out a first run on cold caches."""
    pairs = [(race.ours(), race.baseline()) for _ in range(runs)]
    ratio = median(getattr(ours, race.measure) / getattr(theirs, race.measure) for ours, theirs in pairs)
    wall_s, busy = median(ours.wall_s for ours, _ in pairs), median(ours.cpu_s / ours.wall_s for ours, _ in pairs)
    measure = {"wall_s": "wall", "cpu_s": "CPU", "peak_mb": "memory"}[race.measure]
    peak = f"{max(ours.peak_mb for ours, _ in pairs):.0f}" if pairs[0][0].peak_mb else ""
    cells = race.what, race.against, measure, f"{ratio:.3g}", race.target or "", f"{wall_s:.3g}", f"{busy:.1f}", peak
    return "| " + " | ".join(map(str, cells)) + " |"


if __name__ == "__main__":
    groups = {group.__name__: group for group in (rendering, starting, training, inference, listening, large, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=groups, default=list(groups)[:-2])
    given = parser.parse_args()
    print("| What | Baseline | By | Ratio | Target | Wall s | Cores busy | Peak MB |\n|" + " --- |" * 8)
    for name in given.only:
        for race in groups[name](Material(given.recordings, given.work)):
            print(row(race, given.runs), flush=True)

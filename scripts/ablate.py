"""What each part of the default method adds: change its options, train again, and measure the drawn mouth.

    python scripts/ablate.py TRAINING_FOLDER TEST_FOLDER OTHER_VOICES_FOLDER

The first two folders are of one talker. Figures come from Lipwright's own tracker.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import lipwright
from lipwright.corpus.discovery import find_clips
from lipwright.corpus.training_set import build_training_set
from lipwright.face.geometry import LIP_OPENING, LIP_WIDTH, measure
from lipwright.face.track import Track
from lipwright.face.tracker import track_faces
from lipwright.methods.default import DefaultMethod, DefaultOptions
from lipwright.methods.interface import WordOptions
from lipwright.motion.mouth_model import DynamicsOptions
from lipwright.motion.open_vocabulary import GraphOptions
from lipwright.motion.prior_file import load_prior
from lipwright.motion.series import correlation
from lipwright.synthesis.unit_selection import SelectionOptions

WITHOUT = {
    "Nothing": DefaultOptions(),
    "The DBN": DefaultOptions(graph=None),
    "Asynchrony": DefaultOptions(graph=GraphOptions(lips_first=0)),
    "Dynamics": DefaultOptions(dynamics=DynamicsOptions(match_quantiles=False, closure_depth=0, sharpening=0)),
    "Join costs": DefaultOptions(selection=SelectionOptions(join_weight=0, join_cost=0)),
}


def face(video: Path) -> Track:
    return max(track_faces(video).tracks, key=len)


def pooled_r(made: list[Track], real: list[Track], column: int) -> float:
    pairs = [
        [measure(track.posed.shapes)[: min(map(len, two)), column] for track in two]
        for two in zip(made, real, strict=True)
    ]
    return correlation(*(np.concatenate([pair[side] - pair[side].mean() for pair in pairs]) for side in (0, 1)))


def jerk(tracks: list[Track]) -> float:
    return float(np.mean([np.abs(np.diff(track.thumbnails[:, 0].astype(float), 2, axis=0)).mean() for track in tracks]))


def main(footage: Path, test: Path, others: Path) -> None:
    tests = [[clip.video for clip in find_clips(folder, transcripts=False)] for folder in (test, others)]
    own, strangers = ([face(video) for video in videos] for videos in tests)
    print("| Without | Opening r | Width r | Jerk | Other voices |\n|" + " --- |" * 5)
    for name, options in WITHOUT.items():
        method = DefaultMethod(load_prior(), options)
        training = build_training_set(find_clips(footage, transcripts=False), method)
        avatar = lipwright.Avatar.of(training, method.train(training, WordOptions(), lambda *_: None))
        with tempfile.TemporaryDirectory() as folder:
            made, dubbed = ([face(one.path) for one in lipwright.render(avatar, v, folder, force=True)] for v in tests)
        figures = [pooled_r(made, own, LIP_OPENING), pooled_r(made, own, LIP_WIDTH), jerk(made) / jerk(own)]
        figures.append(pooled_r(dubbed, strangers, LIP_OPENING))
        print(f"| {name} | " + " | ".join(f"{figure:.3f}" for figure in figures) + " |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))

"""What each part of the default method adds: take it away by its options, and score the drawn mouth.

    python scripts/ablate.py FOOTAGE TEST_FOLDER

An avatar of the footage says the sound of each test clip. The figures are those of score_sync.py.
"""

import sys
import tempfile
from pathlib import Path

from score_sync import FIGURES, faces, score

import lipwright
from lipwright.corpus.discovery import find_clips
from lipwright.corpus.training_set import build_training_set
from lipwright.methods.default import DefaultMethod, DefaultOptions
from lipwright.methods.interface import WordOptions
from lipwright.motion.adaptation import AdaptationOptions
from lipwright.motion.articulators import ARTICULATORS
from lipwright.motion.dynamics import DynamicsOptions
from lipwright.motion.mouth_model import MouthOptions
from lipwright.motion.open_vocabulary import GraphOptions
from lipwright.motion.own_voice import OwnVoiceOptions
from lipwright.motion.prior_file import load_prior
from lipwright.synthesis.unit_selection import SelectionOptions

# With no posteriors to go by, the bias is raised so that closures are still made.
_BY_OPENING_ALONE = DynamicsOptions(
    closure_bias=1.4, bilabial_weight=0, labiodental_weight=0, rounded_weight=0, labiodental_ramp=(1, 2)
)
VARIANTS = {
    "As shipped": DefaultOptions(),
    "No articulator posteriors": DefaultOptions(
        phonetic_share=0,
        mouth=MouthOptions(adaptation=AdaptationOptions(rounding=(0, 0)), dynamics=_BY_OPENING_ALONE),
        selection=SelectionOptions(articulator_weights=(0,) * len(ARTICULATORS)),
    ),
    "Posteriors frame by frame, with no DBN": DefaultOptions(graph=None),
    "A DBN with no asynchrony": DefaultOptions(graph=GraphOptions(lips_first=0)),
    "Every voice taken for their own": DefaultOptions(
        mouth=MouthOptions(own_voice=OwnVoiceOptions(voice_distances=(2e6, 1e6)))
    ),
    "No sharpening or closures": DefaultOptions(mouth=MouthOptions(dynamics=None)),
    "No join costs": DefaultOptions(selection=SelectionOptions(join_weight=0, join_cost=0)),
}


def main(footage: Path, tests: Path) -> None:
    clips, videos = find_clips(footage, transcripts=False), [c.video for c in find_clips(tests, transcripts=False)]
    real, graphs = faces(videos), {options.graph for options in VARIANTS.values()}
    sets = {graph: build_training_set(clips, DefaultMethod(load_prior(), DefaultOptions(graph))) for graph in graphs}
    print("| Variant | " + " | ".join(FIGURES) + " |\n|" + " --- |" * (len(FIGURES) + 1))
    for name, options in VARIANTS.items():
        method, training = DefaultMethod(load_prior(), options), sets[options.graph]
        avatar = lipwright.Avatar.of(training, method.train(training, WordOptions(), lambda *_: None))
        with tempfile.TemporaryDirectory() as folder:
            figures = score(faces([made.path for made in lipwright.render(avatar, videos, folder)]), real)
        print(f"| {name} | " + " | ".join(f"{figure:.3f}" for figure in figures) + " |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))

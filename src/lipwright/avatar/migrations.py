"""Bringing the content of an older avatar file up to date, one version at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

Tree = dict[str, Any]


def _renamed(tree: Tree, **old_names: str) -> Tree:
    """With each keyword as the new name of a field."""
    new_names = {old: new for new, old in old_names.items()}
    return {new_names.get(name, name): value for name, value in tree.items()}


def _with_interior(vectors: np.ndarray) -> np.ndarray:
    """Version 1 had 5 measures and then the appearance. Version 2 has teeth and tongue between them."""
    return np.insert(vectors, [5, 5], 0, axis=-1)


def _mouth_from_version_1(old: Tree, exemplars: np.ndarray) -> Tree:
    """It used its kernel regression for every voice. Its prior puts all voices at zero, so it still does."""
    regression = _renamed(old["habits"], inducing_points="moments", bandwidth="reach")
    regression["weights"] = _with_interior(regression["weights"])
    own_voice = {"voices": np.zeros((1, 64)), "regression": regression, "opening_curve": old["opening_curve"]}
    own_voice |= {name: _with_interior(old[name]) for name in ("centre", "gain")}
    weights = np.zeros((14, 15))
    weights[0, 0] = exemplars[:, 0].std()  # of this map, only the opening's unit is then read
    adaptation, rest = {"weights": weights}, _with_interior(old["rest"])
    return {"adaptation": adaptation, "own_voice": own_voice, "lead_s": old["lead_s"], "rest": rest}


def _from_version_1(old: Tree) -> Tree:
    model: Tree = {"method": "paper", "words": old["words"]}  # whose copy of the prior was never used
    if old["mapping"] is not None:
        mouth = _mouth_from_version_1(old["mapping"], old["bank"]["targets"])
        model |= {"method": "default", "prior": old["prior"]["stored"], "mouth": mouth}
    bank = _renamed(
        old["bank"], cameras="into_patch", rim_colours="colours", conditions="settings", quality_costs="flaws"
    )
    bank["targets"] = dict(
        zip(("measures", "interior", "appearance"), np.hsplit(_with_interior(bank["targets"]), [5, 7]), strict=True)
    )
    bank["articulators"] = np.zeros((len(bank["ends"]), 6), np.float32)
    faces = _renamed(old["faces"], opacities="strengths", conditions="settings", occlusions="covers")
    return {
        "training": old["training"],
        "model": model,
        "speaker": {"descriptors": old["likenesses"], "median_face": old["usual_look"], "normaliser": old["posture"]},
        "bank": bank,
        "loop": {"video": old["reel"], "faces": faces},
    }


_MIGRATIONS: list[Callable[[Tree], Tree]] = [_from_version_1]
FORMAT_VERSION = len(_MIGRATIONS) + 1


def migrated(content: Tree, version: int) -> Tree:
    for migrate in _MIGRATIONS[version - 1 :]:
        content = migrate(content)
    return content

"""Bringing the content of an older avatar file up to date, one version at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

Tree = dict[str, Any]


def _renamed(tree: Tree, **old_names: str) -> Tree:
    """With each keyword as the new name of a field."""
    new_names = {old: new for new, old in old_names.items()}
    return {new_names.get(name, name): value for name, value in tree.items()}


def _from_version_1(old: Tree) -> Tree:
    model: Tree = {"method": "paper", "words": old["words"]}  # whose copy of the prior was never used
    if old["mapping"] is not None:
        mouth = _renamed(old["mapping"], adaptation="habits")
        mouth["adaptation"] = _renamed(mouth["adaptation"], inducing_points="moments", bandwidth="reach")
        model |= {"method": "default", "prior": old["prior"]["stored"], "mouth": mouth}
    bank = _renamed(
        old["bank"], cameras="into_patch", rim_colours="colours", conditions="settings", quality_costs="flaws"
    )
    bank["targets"] = dict(zip(("measures", "appearance"), np.hsplit(bank["targets"], [5]), strict=True))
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

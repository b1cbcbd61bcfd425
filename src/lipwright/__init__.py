"""Learn a mouth from video and lip-sync it to any speech."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lipwright.runtime.errors import LipwrightError

if TYPE_CHECKING:
    from lipwright.api.demonstration import demo
    from lipwright.api.description import info
    from lipwright.api.dubbing import dub
    from lipwright.api.recognition import recognize
    from lipwright.api.rendering import render
    from lipwright.api.session import Session
    from lipwright.api.training import train
    from lipwright.avatar.avatar import Avatar
    from lipwright.corpus.clip import Clip
    from lipwright.evaluation.api import evaluate
    from lipwright.mouth_cues.api import cues
    from lipwright.server.api import serve

# Each name is imported when it is first used, so that a command loads only what it needs.
_HOMES = {
    "Avatar": "avatar.avatar",
    "Clip": "corpus.clip",
    "Session": "api.session",
    "cues": "mouth_cues.api",
    "demo": "api.demonstration",
    "dub": "api.dubbing",
    "evaluate": "evaluation.api",
    "info": "api.description",
    "recognize": "api.recognition",
    "render": "api.rendering",
    "serve": "server.api",
    "train": "api.training",
}
__all__ = [
    "Avatar",
    "Clip",
    "LipwrightError",
    "Session",
    "cues",
    "demo",
    "dub",
    "evaluate",
    "info",
    "recognize",
    "render",
    "serve",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lipwright' has no attribute {name!r}")
    return getattr(import_module(f"lipwright.{_HOMES[name]}"), name)

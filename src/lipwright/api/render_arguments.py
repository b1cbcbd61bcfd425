"""What `render` and `dub` both check before the work, and both tell the user after it."""

import logging
from collections.abc import Sequence
from pathlib import Path

from lipwright.media.container import probe
from lipwright.media.frame import VideoFormat
from lipwright.media.video import read_format
from lipwright.motion.open_vocabulary import hint_from
from lipwright.renderer.output import Rendered
from lipwright.renderer.passages import WHOLE, PassageOptions
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import StrPath, read_text
from lipwright.runtime.times import SHORTEST_SPAN_S, Span, check_spans, clock

log = logging.getLogger("lipwright")


def passage_options(text: StrPath | None, only: Sequence[Span], preview: Span | None) -> PassageOptions:
    check_spans([*only, *([preview] if preview else [])])
    hint = hint_from(read_text(Path(text))) if text else ()
    return PassageOptions(hint=hint, only_s=list(only), range_s=preview or WHOLE)


def previewed_s(duration_s: float, range_s: Span) -> float:
    """How much of an output is within a range."""
    first_s, last_s = range_s
    if first_s and first_s >= duration_s - SHORTEST_SPAN_S:
        raise LipwrightError(f"the range starts at {clock(first_s)}, and the output would end at {clock(duration_s)}")
    return min(duration_s, last_s) - first_s


def sound_duration_s(path: Path) -> float:
    if not (contents := probe(path)).has_sound:
        raise LipwrightError(f"{path}: has no sound")
    return contents.duration_s


def format_and_duration(path: Path) -> tuple[VideoFormat, float]:
    duration_s = probe(path).duration_s
    return read_format(path)[0], duration_s


def warn_about(made: Sequence[Rendered]) -> None:
    for result in made:
        if result.overrun_s:
            log.warning(
                f"{result.path}: the sound outlasts the video by {result.overrun_s:.2f} s, "
                "so its last seconds play forward and back"
            )
    if untouched := next((result.untouched_s for result in made if result.untouched_s), None):
        spans = ", ".join(f"{clock(start)}-{clock(end)}" for start, end in untouched)
        log.warning(
            f"Left untouched, as the person is absent, hidden, turned away, small or not surely recognised: {spans}"
        )

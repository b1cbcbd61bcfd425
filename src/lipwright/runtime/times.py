"""Times as people write them: 75, 1:15.5, 0:01:15, and ranges such as 10-20,1:00-."""

import math
import re
from collections.abc import Iterable

from lipwright.runtime.errors import LipwrightError

Span = tuple[float, float]
"""A start and an end, in seconds."""
SHORTEST_SPAN_S = 0.1


def clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{hours}:{hundredths / 100:05.2f}"


def parse_time(text: str) -> float:
    if not re.fullmatch(r"([0-9]{1,9}:){0,2}[0-9]{1,9}(\.[0-9]*)?", text.strip()):
        raise LipwrightError(f"{text!r} is not a time; write seconds, M:SS or H:MM:SS")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


def parse_span(text: str) -> Span:
    start, dash, end = text.partition("-")
    if not dash:
        raise LipwrightError(f"{text!r} is not a range; write START-END")
    return parse_time(start.strip() or "0"), parse_time(end) if end.strip() else math.inf


def check_spans(spans: Iterable[Span]) -> None:
    for start, end in spans:
        if not 0 <= start < end - SHORTEST_SPAN_S:
            raise LipwrightError(
                f"the range {start:g}-{end:g} must start at 0 or later, and last over {SHORTEST_SPAN_S} s"
            )

"""Showing how far long work has got."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str, float], None]
"""Is told a stage's name and the share of it that is done, from any thread. It may raise, to stop the work."""
Advance = Callable[[float], None]
"""Is told of seconds of media as they are done."""


@contextmanager
def shown(progress: Progress | None) -> Iterator[Progress]:
    """The given callback or, without one, bars on standard error where that is a terminal."""
    if progress or not sys.stderr.isatty():
        yield progress or (lambda stage, done: None)
        return
    import rich.console
    import rich.progress

    with rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True) as bars:
        task = bars.add_task("Starting", total=1)
        yield lambda stage, done: bars.update(task, description=stage, completed=done)


class Meter:
    """Adds up seconds of media done by several threads."""

    def __init__(self, progress: Progress, stage: str, total_s: float) -> None:
        self._progress, self._stage, self._total_s = progress, stage, max(total_s, 1e-9)
        self._done_s, self._lock = 0.0, threading.Lock()

    def __call__(self, seconds: float) -> None:
        with self._lock:
            self._done_s += seconds
            self._progress(self._stage, min(self._done_s / self._total_s, 1.0))

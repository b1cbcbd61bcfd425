"""Running the same work on many items, and reporting those that fail."""

import logging
import threading
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from lipwright.runtime.cluster import map_on_cluster
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.progress import Advance
from lipwright.runtime.threads import cores, single_threaded_blas

Item = TypeVar("Item")
Result = TypeVar("Result")


def run_each(
    work: Callable[[Item, Advance], Result],
    items: Sequence[Item],
    advance: Advance = lambda seconds: None,
    scheduler: str | None = None,
) -> list[Result | LipwrightError]:
    """The result for each item, in order, or the error that it met: one bad item does not stop the rest."""
    attempt = partial(_attempt, work)
    if scheduler:
        return map_on_cluster(attempt, items, advance, scheduler)
    if len(items) == 1:
        return [attempt(items[0], advance)]
    stopped = threading.Event()

    def advance_unless_stopped(seconds: float) -> None:
        if stopped.is_set():
            raise CancelledError
        advance(seconds)

    with single_threaded_blas(), ThreadPoolExecutor(cores()) as pool:
        try:
            return list(pool.map(lambda item: attempt(item, advance_unless_stopped), items))
        finally:
            stopped.set()


def _attempt(work: Callable[[Item, Advance], Result], item: Item, advance: Advance) -> Result | LipwrightError:
    try:
        with single_threaded_blas():
            return work(item, advance)
    except LipwrightError as error:
        return error


def successes(
    results: Collection[Result | LipwrightError], level: int = logging.WARNING, prefix: str = "Skipped "
) -> list[Result]:
    """The results that are not errors. Each error is logged."""
    for result in results:
        if isinstance(result, LipwrightError):
            logging.getLogger("lipwright").log(level, f"{prefix}{result}")
    return [result for result in results if not isinstance(result, LipwrightError)]


def require_any(results: Sequence[Result | LipwrightError]) -> list[Result]:
    """The `successes`. If there are none, the first error is raised."""
    if isinstance(first := results[0], LipwrightError) and all(isinstance(one, LipwrightError) for one in results):
        raise first
    return successes(results)


def check_none_failed(succeeded: int, total: int, failure: str) -> None:
    """End a batch with an error such as "2 of 5 lines failed", given the `failure` "lines failed"."""
    if succeeded < total:
        raise LipwrightError(f"{total - succeeded} of {total} {failure}")

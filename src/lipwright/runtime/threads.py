"""Using both cores: the decoders, networks and kernels all release the GIL."""

import os
import queue
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import OpenBLASController, ThreadpoolController

Item = TypeVar("Item")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_controller = cache(ThreadpoolController)
_limits: list[Any] = []
_limits_lock = threading.Lock()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Keeps BLAS from fighting our own threads, and its sums in one order. The last user out lifts the limit."""
    with _limits_lock:
        # threadpoolctl heeds only the thread that set a limit first, unless told that the others keep order themselves.
        OpenBLASController.clear_controlling_thread(force=True)
        _limits.append(_limits[0] if _limits else _controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _limits_lock:
            limit = _limits.pop()
            if not _limits:
                OpenBLASController.clear_controlling_thread(force=True)
                limit.restore_original_limits()


def ahead(items: Iterable[Item], depth: int = 4) -> Generator[Item, None, None]:
    """The same items, made by another thread up to `depth` before they are wanted, or with 0, as soon as can be."""
    made: queue.Queue[list[Item] | BaseException] = queue.Queue(depth)
    abandoned = threading.Event()

    def produce() -> None:
        try:
            for item in items:
                made.put([item])
                if abandoned.is_set():
                    return
            made.put([])
        except BaseException as error:
            made.put(error)

    producer = threading.Thread(target=produce, daemon=True)
    producer.start()
    try:
        while entry := made.get():
            if isinstance(entry, BaseException):
                raise entry
            yield entry[0]
    finally:
        abandoned.set()
        while not made.empty():
            made.get()
        producer.join()


def in_order(tasks: Iterable[Callable[[], Item]], threads: int) -> Iterator[Item]:
    """The results of tasks, of which up to `threads` run at once, a few ahead of what is wanted."""
    if threads == 1:
        yield from (task() for task in tasks)
        return
    with ThreadPoolExecutor(threads) as pool, closing(ahead(map(pool.submit, tasks), 2 * threads)) as futures:
        yield from (future.result() for future in futures)

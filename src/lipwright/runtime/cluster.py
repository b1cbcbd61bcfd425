"""Running a batch on a Dask cluster."""

import pickle
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.progress import Advance

CONNECT_TIMEOUT_S = 10


def map_on_cluster(
    work: Callable[[Any, Advance], Any], items: Sequence[Any], advance: Advance, scheduler: str
) -> list[Any]:
    """The result of `work` for each item, in order. An item's progress is reported once it is done."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise LipwrightError("--scheduler needs the cluster extra: pip install '.[cluster]'") from None
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError):
        raise LipwrightError(f"{scheduler}: no Dask scheduler answers there") from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # A task rather than scattered data, so that it is sent once and survives the loss of a worker.
        shared = client.submit(bytes, pickle.dumps(work), pure=False)
        futures = [client.submit(_run_pickled, pickle.dumps(item), shared, pure=False) for item in items]
        for future in as_completed(futures, loop=client.loop):
            advance(future.result()[1])
        return [result for result, _ in client.gather(futures)]


def _run_pickled(item: bytes, work: bytes) -> tuple[Any, float]:
    """The arguments come pickled, because Dask would take dataclasses apart to search them for tasks."""
    done_s = list[float]()
    return pickle.loads(work)(pickle.loads(item), done_s.append), sum(done_s)

from concurrent.futures import ThreadPoolExecutor

import numpy as np  # noqa: F401 (loads its BLAS)
from threadpoolctl import ThreadpoolController

from lipwright.runtime.threads import single_threaded_blas


def test_any_thread_may_limit_blas_and_any_other_lift_the_limit():
    def threads():
        return min(library["num_threads"] for library in ThreadpoolController().select(user_api="blas").info())

    before = threads()
    with single_threaded_blas():
        assert threads() == 1
    limit = single_threaded_blas()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(limit.__enter__).result()
        assert threads() == 1
        limit.__exit__(None, None, None)
        assert threads() == before

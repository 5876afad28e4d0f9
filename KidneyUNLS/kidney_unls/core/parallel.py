"""Spreads work over the cores. NumPy and ONNX Runtime let threads run side by side."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

# On a cluster, a job may use only some of the machine's cores.
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our matrices are small: BLAS threads would only spin on the cores that ours need."""
    with threadpool_limits(1, "blas"):
        yield


def in_threads[Item, Outcome](
    work: Callable[[Item], Outcome], items: Iterable[Item]
) -> Iterator[Outcome]:
    """Like `map`. It runs only a little ahead, so memory stays bounded and stopping is quick."""
    with ThreadPoolExecutor(CORES) as pool:
        running: deque[Future[Outcome]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2 * CORES:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

"""Batches of simulated examples, made on all cores. Each depends only on its step and the seed."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing import get_context
from multiprocessing.pool import AsyncResult

import numpy as np

from ..core.arrays import Array
from .examples import Example
from .simulator.anatomy import Anatomy

Draw = Callable[[Anatomy, np.random.Generator], list[Example]]
Batch = tuple[Array, Array]
_KEPT_STEPS = 256  # an example may be used again for so long
_FIRST_STEPS = 16  # whose examples the first batch is drawn from
_anatomy = Anatomy()  # in a worker process


def simulate_batch(draw: Draw, anatomy: Anatomy, patients: int, seed: list[int]) -> Batch:
    """The inputs and labels of all the examples that so many patients give."""
    rng = np.random.default_rng(seed)
    inputs, labels = zip(*(one for _ in range(patients) for one in draw(anatomy, rng)), strict=True)
    return np.stack(inputs), np.stack(labels)


@contextmanager
def simulated_batches(
    draw: Draw, anatomy: Anatomy, *, size: int, patients: int, seed: int, workers: int
) -> Iterator[Callable[[int], Batch]]:
    """Yield the function from a step to its batch. Steps must follow one another.

    Simulating is slower than learning, so each step adds only a few `patients` to a pool of recent
    examples, and takes `size` of those.
    """
    recent: deque[Batch] = deque(maxlen=_KEPT_STEPS)
    ordered: deque[AsyncResult[Batch]] = deque()
    next_in_pool = 0

    def batch_for_step(step: int) -> Batch:
        nonlocal next_in_pool
        end = step + _FIRST_STEPS
        if not recent:
            next_in_pool = max(end - _KEPT_STEPS, 0)
        while next_in_pool < end:
            while len(ordered) < 8 * workers:
                task = draw, patients, [seed, 1, next_in_pool + len(ordered)]
                ordered.append(pool.apply_async(_simulate, task))
            recent.append(ordered.popleft().get())
            next_in_pool += 1
        bounds = len(recent), len(recent[0][0])
        chosen = np.random.default_rng([seed, 3, step]).integers(bounds, size=(size, 2))
        inputs, labels = (np.stack([recent[a][part][b] for a, b in chosen]) for part in (0, 1))
        return inputs, labels

    # Forked workers share the anatomy's gigabytes. Other systems cannot fork safely.
    context = get_context("fork" if sys.platform == "linux" else None)
    with context.Pool(workers, _adopt, (anatomy,)) as pool:
        yield batch_for_step
        pool.close()
        pool.join()  # a worker that is killed while it sends a batch would hang the pool


def _adopt(anatomy: Anatomy) -> None:
    global _anatomy  # noqa: PLW0603  sent to each worker once
    _anatomy = anatomy


def _simulate(draw: Draw, patients: int, seed: list[int]) -> Batch:
    return simulate_batch(draw, _anatomy, patients, seed)

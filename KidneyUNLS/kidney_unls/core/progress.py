"""How long steps say where they are."""

from collections.abc import Callable

Progress = Callable[[str, float], None]  # the step's name, and the share of the whole job done


def silent(step: str, done: float) -> None:
    """Report nothing."""


def within(progress: Progress, start: float, stop: float) -> Progress:
    """Report a sub-step's 0 to 1 as `start` to `stop`."""
    return lambda step, done: progress(step, start + (stop - start) * done)

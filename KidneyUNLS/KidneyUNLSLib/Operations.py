"""Logic operations are generators, so that the same code runs in a script and in the panel.

One yields a `Job` for heavy work and is sent its result, or yields None where the event loop may
take a turn. It changes the user's results only after its last yield, so it can be abandoned.
"""

from __future__ import annotations

from collections.abc import Callable, Generator
from functools import wraps
from typing import Any, Protocol

from kidney_unls.core.progress import Progress, silent


class Job:
    """A function of `kidney_unls.jobs` and its arguments."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.function, self.arguments = function, arguments


Steps = Generator[Job | None, Any, Any]


class Runner(Protocol):
    def run(self, steps: Steps) -> Any: ...


class InProcessRunner:
    """Runs an operation to its end and returns its result."""

    def __init__(self, progress: Progress = silent) -> None:
        self._progress = progress

    def run(self, steps: Steps) -> Any:
        value = None
        try:
            while True:
                job = steps.send(value)
                value = job and job.function(self._progress, *job.arguments)
        except StopIteration as end:
            return end.value


def operation(method: Callable[..., Steps]) -> Callable[..., Any]:
    """Make a generator method run on its object's `runner` when called."""

    @wraps(method)
    def run(self: Any, *arguments: Any, **options: Any) -> Any:
        return self.runner.run(method(self, *arguments, **options))

    return run

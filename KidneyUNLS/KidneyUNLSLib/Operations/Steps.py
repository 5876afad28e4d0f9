"""Operations are generators, so that the same code runs in a script and in the panel.

One yields a `Job` for heavy work and is sent its result, a `Question` before a doubtful step, or
None where the event loop may take a turn. It changes the user's results only between two yields,
all at once, so it can be abandoned at any of them.
"""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, Concatenate

from kidney_unls.worker.jobs import Job, Workspace


@dataclass(frozen=True)
class Question:
    """Unless the user says to go on, the operation is abandoned. A script has said so by its call."""

    text: str


type Steps[T] = Generator[Job | Question | None, Any, T]


def job[**P, T](
    function: Callable[Concatenate[Workspace, P], T], *arguments: P.args, **options: P.kwargs
) -> Steps[T]:
    """Hand a function of `kidney_unls.worker` to whoever runs the operation."""
    return (yield Job(function, arguments, options))


def run[T](steps: Steps[T]) -> T:
    """Run an operation to its end in this process."""
    workspace, value = Workspace(), None
    try:
        while True:
            step = steps.send(value)
            value = step.run(workspace) if isinstance(step, Job) else None
    except StopIteration as end:
        return end.value

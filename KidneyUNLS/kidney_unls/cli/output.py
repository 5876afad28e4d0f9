"""What the commands show in the terminal."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from ..core.errors import KidneyUNLSError, explain, safe_traceback
from ..core.progress import Progress, silent


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """On a terminal only: in a log, a bar is a line for every step."""
    if not sys.stderr.isatty():
        yield silent
        return
    from tqdm import tqdm

    # The short delay keeps the bar out of the way of an input that is refused at once.
    with tqdm(
        total=1,
        bar_format="{desc:28}{percentage:3.0f}%|{bar:30}| {elapsed}",
        miniters=0,
        delay=1e-3,
    ) as bar:

        def progress(step: str, done: float) -> None:
            bar.set_description_str(step, refresh=False)
            bar.update(done - bar.n)

        yield progress
        progress("Done", 1)


def print_error(error: BaseException, *, verbose: bool) -> None:
    if verbose:
        print(safe_traceback(error), file=sys.stderr)
    hint = "" if verbose or isinstance(error, KidneyUNLSError) else " (--verbose shows where.)"
    print(explain(error) + hint, file=sys.stderr)


def print_result(options: Namespace, content: object, rows: list[list[str]]) -> None:
    from ..io.summary import to_json

    if options.json:
        print(to_json(content), end="")
    else:
        print_table(rows)


def print_table(rows: list[list[str]]) -> None:
    """As Markdown, which reads well in a terminal and pastes into a document."""
    widths = [min(max(map(len, column)), 38) for column in zip(*rows, strict=True)]
    for row in (rows[0], ["-" * width for width in widths], *rows[1:]):
        print(
            "| "
            + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
            + " |"
        )

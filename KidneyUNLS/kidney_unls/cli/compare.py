"""`kidney-unls compare`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..core.errors import KidneyUNLSError
from ..core.methods import METHODS
from .options import (
    CASES_HELP,
    add_json,
    add_pre_contrast,
)
from .output import print_result, progress_bar


def add_options(parser: ArgumentParser) -> None:
    add_pre_contrast(parser)
    add_json(parser)
    parser.add_argument("cases", type=Path, help=CASES_HELP)
    parser.add_argument(
        "--model", action="append", type=Path, help="repeat for several (default: the bundled one)"
    )
    parser.add_argument(
        "--method",
        action="append",
        choices=(*METHODS, "largest", "chan-vese", "geodesic"),
        help="repeat for several",
    )


def run(options: Namespace) -> None:
    from ..evaluation.cases import find_cases
    from ..evaluation.comparison import as_table, compare_methods

    with progress_bar() as progress:
        scores = compare_methods(
            find_cases(options.cases),
            options.model or [None],
            options.method,
            options.pre_contrast,
            progress,
        )
    if not any(row["count"] for row in scores):
        raise KidneyUNLSError(
            "There is nothing to score: no case has a kidney on a labelled image."
        )
    print_result(options, scores, as_table(scores))

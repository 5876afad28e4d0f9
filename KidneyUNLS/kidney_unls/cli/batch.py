"""`kidney-unls batch`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import (
    add_overwrite,
    add_running,
)
from .output import progress_bar


def add_options(parser: ArgumentParser) -> None:
    add_running(parser)
    add_overwrite(parser)
    parser.add_argument(
        "input", type=Path, help="a folder with one sub-folder or file for each study"
    )
    parser.add_argument(
        "--keep-names", action="store_true", help="name results after the studies' folders"
    )
    parser.add_argument(
        "--list", action="store_true", help="only print which result belongs to which study"
    )


def run(options: Namespace) -> int:
    from ..cohort.batch import OVERVIEW, TABLE, find_studies, run_batch
    from ..core.segmentation import Settings

    studies = find_studies(options.input, options.output, keep_names=options.keep_names)
    if options.list:
        print("\n".join(f"{name}\t{path}" for name, path in studies.items()))
        return 0
    settings = Settings(method=options.method, model=options.model)
    with progress_bar() as progress:
        rows = run_batch(
            studies,
            options.output,
            settings,
            extras=options.save,
            overwrite=options.overwrite,
            progress=progress,
        )
    failed = [row for row in rows if row["status"] == "failed"]
    for row in failed:
        print(f"{row['study']} failed. {row['message']}", file=sys.stderr)
    print(
        f"{len(rows) - len(failed)} of {len(rows)} studies done. See {TABLE} and {OVERVIEW} in {options.output}."
    )
    return int(bool(failed))

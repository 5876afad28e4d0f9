"""`kidney-unls batch`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..core.errors import safe_traceback
from .inputs import add_input_options, reading_options
from .options import add_overwrite, add_running, settings_of
from .output import progress_bar


def add_options(parser: ArgumentParser) -> None:
    add_running(parser)
    add_input_options(parser)
    add_overwrite(parser)
    parser.add_argument(
        "input", type=Path, help="a folder with one sub-folder, zip or file for each study"
    )
    parser.add_argument(
        "--keep-names", action="store_true", help="name results after the studies' folders"
    )
    parser.add_argument(
        "--list", action="store_true", help="only print which result belongs to which study"
    )


def run(options: Namespace) -> int:
    from ..cohort.batch import Request, run_batch
    from ..cohort.studies import find_studies
    from ..cohort.table import OVERVIEW, TABLE

    def on_error(error: Exception) -> None:
        if options.verbose:
            print(safe_traceback(error), file=sys.stderr)

    studies = find_studies(options.input, options.output, keep_names=options.keep_names)
    if options.list:
        print("\n".join(f"{name}\t{path}" for name, path in studies.items()))
        return 0
    request = Request(
        settings=settings_of(options),
        extras=sorted({*options.save}),
        reading=reading_options(options),
    )
    with progress_bar() as progress:
        rows = run_batch(
            studies,
            options.output,
            request,
            overwrite=options.overwrite,
            progress=progress,
            on_error=on_error,
        )
    own = rows[: len(studies)]
    failed = [row for row in own if row["status"] == "failed"]
    for row in failed:
        print(f"{row['study']} failed. {row['message']}", file=sys.stderr)
    print(f"{len(own) - len(failed)} of {len(own)} studies done.")
    for what, count in {
        "With a quality flag": sum(row["status"] in ("doubtful", "no kidney") for row in own),
        "Reviewed or corrected, and so kept": sum(
            bool(row.get("reviewed") or row.get("corrected")) for row in own
        ),
        "Made by an earlier version (--overwrite makes them anew)": sum(
            row.get("of_earlier_version", False) for row in own
        ),
        "Also in the table, from earlier runs on other studies": len(rows) - len(own),
    }.items():
        if count:
            print(f"{what}: {count}.")
    print(f"See {TABLE} and {OVERVIEW} in {options.output}.")
    return int(bool(failed))

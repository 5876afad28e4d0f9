"""`kidney-unls report`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import (
    add_overwrite,
)


def add_options(parser: ArgumentParser) -> None:
    add_overwrite(parser)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--label", default="", help="the study's name, as it should be printed")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: report.html in the folder"
    )


def run(options: Namespace) -> None:
    from ..report.report import write_report

    print(
        f"Wrote {write_report(options.folder, options.label, options.output, overwrite=options.overwrite)}"
    )

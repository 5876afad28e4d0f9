"""`kidney-unls follow-up`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import add_overwrite


def add_options(parser: ArgumentParser) -> None:
    add_overwrite(parser)
    parser.add_argument(
        "folders",
        type=Path,
        nargs="+",
        metavar="DIR",
        help="results of one patient, earliest first",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE")
    parser.add_argument(
        "--label", action="append", default=[], help="a study's name; give one for each folder"
    )


def run(options: Namespace) -> None:
    from ..report.follow_up import FollowUp

    follow_up = FollowUp.of(options.folders, options.label)
    follow_up.write(options.output, overwrite=options.overwrite)
    print(*follow_up.cautions, follow_up.headline, f"Wrote {options.output}", sep="\n")

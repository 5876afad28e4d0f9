"""The options that say what to read from an input, and how."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

INPUT_HELP = "an exam as a folder, zip or DICOMDIR; a NIfTI or NRRD file; or a folder of those"


def add_series_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--series",
        action="append",
        metavar="WHICH",
        help="numbers from `inspect` (2 or 2,3), the scanner's series numbers (S9-S12), or a "
        "word or pattern in the description (vibe, '*dyn*_W')",
    )


def add_input_options(parser: ArgumentParser) -> None:
    add_series_option(parser)
    parser.add_argument(
        "--times", metavar="S", help="seconds between frames, or every frame's time: 0,2.5,5"
    )
    parser.add_argument(
        "--third-axis",
        choices=("auto", "space", "time"),
        help="what the slices of a 3D file are",
    )


def reading_options(options: Namespace) -> dict[str, Any]:
    """Those that the user gave, as keywords of `io.reading.read_input`. JSON can hold them."""
    given = {name: getattr(options, name) for name in ("series", "times", "third_axis")}
    return {name: value for name, value in given.items() if value is not None}

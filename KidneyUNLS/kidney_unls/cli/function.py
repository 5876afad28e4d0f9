"""`kidney-unls function`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import KidneyUNLSError
from ..core.labels import KEYS, RESEARCH_ONLY
from .options import (
    add_json,
    decimal,
    given,
)
from .output import print_result

if TYPE_CHECKING:
    from ..function.analysis import Acquisition


def add_options(parser: ArgumentParser) -> None:
    add_acquisition(parser)
    add_json(parser)
    parser.add_argument(
        "curves", type=Path, help="columns time_s, artery, and right, left or transplant"
    )
    for name in KEYS.values():
        parser.add_argument(f"--{name}-ml", type=decimal, metavar="V", help="parenchymal volume")
    parser.add_argument(
        "--baseline",
        type=int,
        metavar="N",
        help="unenhanced frames (default: found from the curves)",
    )


def run(options: Namespace) -> None:
    from ..function.analysis import analyse_curves
    from ..function.wording import split_text, table_of
    from ..io.curves import read_curves

    volumes = {
        name: size for name in KEYS.values() if (size := getattr(options, f"{name}_ml")) is not None
    }
    numbers = analyse_curves(
        read_curves(options.curves),
        volumes,
        baseline_frames=options.baseline,
        acquisition=acquisition_of(options),
    )
    rows = [[row[0].quantity.title, *(one.text for one in row)] for row in table_of(numbers)]
    print_result(options, numbers, [["", *numbers["kidneys"]], *rows])
    if not options.json:
        print(
            f"\nSplit function: {split_text(numbers)}\n{numbers['split_uncertainty']}\n{RESEARCH_ONLY}"
        )


def add_acquisition(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("for absolute GFR (research), from a spoiled gradient echo")
    group.add_argument("--flip-deg", type=decimal, metavar="A")
    group.add_argument("--tr-s", type=decimal, metavar="S")
    group.add_argument("--kidney-t1-s", type=decimal, metavar="S", help="before contrast")
    group.add_argument("--blood-t1-s", type=decimal, metavar="S", help="default 1.65")
    group.add_argument("--haematocrit", type=decimal, metavar="H", help="default 0.42")


def acquisition_of(options: Namespace) -> Acquisition | None:
    from ..function.analysis import Acquisition

    values = given(Acquisition, options)
    if values and not {"flip_deg", "tr_s", "kidney_t1_s"} <= set(values):
        raise KidneyUNLSError("Absolute GFR needs all of --flip-deg, --tr-s and --kidney-t1-s.")
    return Acquisition(**values) if values else None

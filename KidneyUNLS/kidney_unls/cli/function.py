"""`kidney-unls function`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.labels import KEYS, RESEARCH_ONLY
from ..function.quantities import SETTINGS
from .options import (
    add_json,
    decimal,
    given,
)
from .output import print_result

if TYPE_CHECKING:
    from ..function.acquisition import Acquisition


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
    from ..function.wording import headline, table_of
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
    rows, withheld = [["", *numbers["kidneys"]]], defaultdict(list)
    for row in table_of(numbers):
        if row[0].reason and all(one.reason == row[0].reason for one in row):
            withheld[row[0].reason].append(row[0].quantity.name)
        else:
            rows.append([row[0].quantity.title, *(one.text for one in row)])
    print_result(options, numbers, rows)
    if options.json:
        return
    print()
    for reason, names in withheld.items():
        print(f"{reason} Not given: {'; '.join(names)}.")
    print(f"\n{headline(numbers)}")
    if "reason" not in numbers["split_percent"]:
        print(numbers["split_uncertainty"])
    for flag in numbers["flags"]:
        print(f"Warning: {flag['kidney'] + ' kidney: ' if flag['kidney'] else ''}{flag['message']}")
    print(RESEARCH_ONLY)


def add_acquisition(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "for plasma flow and GFR (research), from a spoiled gradient echo",
        "Flip angle, TR and field strength come from the images' files if they are there. "
        "A T1 (before contrast) or haematocrit that is not given is taken as typical.",
    )
    for key, setting in SETTINGS.items():
        unit = f" ({setting.unit})" if setting.unit.isalpha() else ""
        group.add_argument(
            f"--{key.replace('_', '-')}", type=decimal, metavar="X", help=setting.name + unit
        )


def acquisition_of(options: Namespace) -> Acquisition | None:
    from ..function.acquisition import Acquisition

    values = given(Acquisition, options)
    return Acquisition(**values) if values else None

"""`kidney-unls evaluate`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import (
    add_json,
    add_pre_contrast,
)
from .output import print_result


def add_options(parser: ArgumentParser) -> None:
    add_pre_contrast(parser)
    add_json(parser)
    parser.add_argument("labels", type=Path)
    parser.add_argument("reference", type=Path, help="on the same grid; 255 means not labelled")


def run(options: Namespace) -> None:
    from ..evaluation import scoring
    from ..io.reading import read_series

    labels, reference = (
        read_series(path, third_axis="space") for path in (options.labels, options.reference)
    )
    scores = scoring.evaluate(labels, reference, options.pre_contrast)
    groups = {
        "All": scores,
        **scores["per_kidney"],
        f"First {options.pre_contrast} frames": scores["pre_contrast"],
    }
    rows = [
        [name.capitalize(), *scoring.as_cells(group), str(group["count"])]
        for name, group in groups.items()
    ]
    print_result(options, scores, [["", "Dice", "IoU", "HD95 (mm)", "Outlines"], *rows])

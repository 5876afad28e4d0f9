"""`kidney-unls train`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..core.errors import KidneyUNLSError
from .options import (
    CASES_HELP,
    add_overwrite,
    given,
)
from .output import print_table


def add_options(parser: ArgumentParser) -> None:
    add_overwrite(parser)
    parser.add_argument("cases", type=Path, help=CASES_HELP)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL")
    parser.add_argument("--recipe", choices=("fine-tune", "paper"), default="fine-tune")
    parser.add_argument(
        "--epochs", type=int, metavar="N", help="default: 10, or 200 for the paper's recipe"
    )
    parser.add_argument(
        "--rebuild-prior", action="store_true", help="make the shape prior from your outlines"
    )
    parser.add_argument("--loss", choices=("bce", "dice-bce"))
    parser.add_argument("--rate", type=float, help="the initial learning rate")
    parser.add_argument("--dropout", type=float)
    parser.add_argument("--seed", type=int)
    paper = parser.add_argument_group("for --recipe paper")
    paper.add_argument("--architecture", choices=("bcd_unet", "unet"))
    paper.add_argument("--width", type=int, help="filters in the first layer (64)")
    paper.add_argument(
        "--ct", type=Path, metavar="KITS", help="case_*/imaging.nii.gz and segmentation.nii.gz"
    )


def run(options: Namespace) -> None:
    from importlib.util import find_spec

    from ..evaluation.cases import find_cases
    from ..evaluation.comparison import as_table

    if not all(map(find_spec, ("tensorflow", "keras", "tf2onnx"))):
        raise KidneyUNLSError(
            'Training needs TensorFlow. In the project\'s folder, run: pip install ".[train]"'
        )
    cases = find_cases(options.cases, fewest=3)
    from ..training.site import Recipe, train_on_cases

    recipe = Recipe.named(options.recipe, **given(Recipe, options))
    scores = train_on_cases(
        cases, options.output, recipe, ct=options.ct, overwrite=options.overwrite
    )
    print("On the held-out subjects:")
    print_table(as_table(scores))
    print(f"Wrote {options.output}")

"""The options that several commands share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.labels import KIDNEY_CHOICES
from ..core.methods import METHODS
from ..io.layout import EXTRAS

if TYPE_CHECKING:
    from ..core.segmentation import Settings

CASES_HELP = "a folder for each subject, with series.nii.gz and reference.nii.gz"


def add_overwrite(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite", action="store_true", help="replace what an earlier run wrote"
    )


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_pre_contrast(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--pre-contrast",
        type=int,
        default=5,
        metavar="N",
        help="score the first N frames apart too (5)",
    )


def add_running(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--method",
        choices=METHODS,
        default="unls",
        help="unls: ours (default); paper: the paper's per-frame steps; network: no level set",
    )
    parser.add_argument(
        "--kidneys",
        choices=KIDNEY_CHOICES,
        default="auto",
        help="what the patient is known to have",
    )
    parser.add_argument("--model", metavar="FOLDER", help="a model of your own")
    parser.add_argument(
        "--save",
        action="append",
        choices=EXTRAS,
        default=[],
        help="also write this; may be repeated",
    )


def settings_of(options: Namespace) -> Settings:
    from ..core.segmentation import Settings

    return Settings(method=options.method, model=options.model, kidneys=options.kidneys)


def decimal(text: str) -> float:
    return float(text.replace(",", "."))


def given(kind: Any, options: Namespace) -> dict[str, Any]:
    """The options that the user gave and that are fields of the dataclass."""
    values = {field.name: getattr(options, field.name, None) for field in fields(kind)}
    return {name: value for name, value in values.items() if value is not None}

"""The commands and their options."""

from __future__ import annotations

from argparse import ArgumentParser
from pathlib import Path

from .. import __version__
from ..labels import EXTRAS, KEYS, METHODS, RESEARCH_ONLY


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "kidney-unls", description=f"Kidney outlines and function from DCE-MRI. {RESEARCH_ONLY}"
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, *shared: ArgumentParser) -> ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, parents=shared)

    overwrite = ArgumentParser(add_help=False)
    overwrite.add_argument("--overwrite", action="store_true", help="replace earlier output")
    as_json = ArgumentParser(add_help=False)
    as_json.add_argument("--json", action="store_true", help="print JSON")
    pre_contrast = ArgumentParser(add_help=False)
    pre_contrast.add_argument(
        "--pre-contrast",
        type=int,
        default=5,
        metavar="N",
        help="score the first N frames apart too (5)",
    )
    running, acquisition = _running(), _acquisition()

    segment = command(
        "segment", "Outline the kidneys of one series.", running, acquisition, overwrite
    )
    segment.add_argument(
        "input", type=Path, help="a DICOM folder, a NIfTI or NRRD file, or a folder of those"
    )
    segment.add_argument(
        "--series", type=int, metavar="N", help="which one, if the input holds several"
    )
    segment.add_argument(
        "--times",
        type=seconds,
        metavar="S",
        help="seconds between frames, or every frame's time: 0,2.5,5",
    )
    segment.add_argument(
        "--third-axis",
        choices=("auto", "space", "time"),
        default="auto",
        help="what the slices of a 3D file are",
    )

    command(
        "demo", "Simulate a breathing DCE series and segment it.", running, acquisition, overwrite
    )

    batch = command(
        "batch", "Segment every study in a folder. Run it again to resume.", running, overwrite
    )
    batch.add_argument(
        "input", type=Path, help="a folder with one sub-folder or file for each study"
    )
    batch.add_argument(
        "--keep-names", action="store_true", help="name results after the studies' folders"
    )
    batch.add_argument(
        "--list", action="store_true", help="only print which result belongs to which study"
    )

    evaluate = command("evaluate", "Score labels against a reference.", pre_contrast, as_json)
    evaluate.add_argument("labels", type=Path)
    evaluate.add_argument("reference", type=Path, help="on the same grid; 255 means not labelled")

    function = command("function", "Analyse curves from a CSV file.", acquisition, as_json)
    function.add_argument(
        "curves", type=Path, help="columns time_s, artery, and right, left or transplant"
    )
    for name in KEYS.values():
        function.add_argument(f"--{name}-ml", type=decimal, metavar="V", help="parenchymal volume")
    function.add_argument(
        "--baseline",
        type=int,
        metavar="N",
        help="unenhanced frames (default: found from the curves)",
    )

    report = command("report", "Make a one-page HTML report from a results folder.", overwrite)
    report.add_argument("folder", type=Path)
    report.add_argument("--label", default="", help="the study's name, as it should be printed")
    report.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: report.html in the folder"
    )

    cases_help = "a folder for each subject, with series.nii.gz and reference.nii.gz"
    compare = command(
        "compare", "Score models and methods on labelled cases.", pre_contrast, as_json
    )
    compare.add_argument("cases", type=Path, help=cases_help)
    compare.add_argument(
        "--model", action="append", type=Path, help="repeat for several (default: the bundled one)"
    )
    compare.add_argument(
        "--method",
        action="append",
        choices=(*METHODS, "largest", "chan-vese", "geodesic"),
        help="repeat for several",
    )

    train = command("train", "Train a model on your own cases. Run it again to resume.", overwrite)
    train.add_argument("cases", type=Path, help=cases_help)
    _training(train)
    return parser


def decimal(text: str) -> float:
    return float(text.replace(",", "."))


def seconds(text: str) -> list[float]:
    return [float(word) for word in text.replace(",", " ").split()]


def _running() -> ArgumentParser:
    options = ArgumentParser(add_help=False)
    options.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    options.add_argument(
        "--method",
        choices=METHODS,
        default="unls",
        help="unls: ours (default); paper: as published; network: no level set",
    )
    options.add_argument("--model", metavar="FOLDER", help="a model of your own")
    options.add_argument(
        "--save",
        action="append",
        choices=EXTRAS,
        default=[],
        help="also write this; may be repeated",
    )
    return options


def _acquisition() -> ArgumentParser:
    options = ArgumentParser(add_help=False)
    group = options.add_argument_group("for absolute GFR (research), from a spoiled gradient echo")
    group.add_argument("--flip-deg", type=decimal, metavar="A")
    group.add_argument("--tr-s", type=decimal, metavar="S")
    group.add_argument("--kidney-t1-s", type=decimal, metavar="S", help="before contrast")
    group.add_argument("--blood-t1-s", type=decimal, metavar="S", help="default 1.65")
    group.add_argument("--haematocrit", type=decimal, metavar="H", help="default 0.42")
    return options


def _training(train: ArgumentParser) -> None:
    train.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL")
    train.add_argument("--recipe", choices=("fine-tune", "paper"), default="fine-tune")
    train.add_argument(
        "--epochs", type=int, metavar="N", help="default: 10, or 200 for the paper's recipe"
    )
    train.add_argument(
        "--rebuild-prior", action="store_true", help="make the shape prior from your outlines"
    )
    train.add_argument("--loss", choices=("bce", "dice-bce"))
    train.add_argument("--rate", type=float, help="the initial learning rate")
    train.add_argument("--dropout", type=float)
    train.add_argument("--seed", type=int)
    paper = train.add_argument_group("for --recipe paper")
    paper.add_argument("--architecture", choices=("bcd_unet", "unet"))
    paper.add_argument("--width", type=int, help="filters in the first layer (64)")
    paper.add_argument(
        "--ct", type=Path, metavar="KITS", help="case_*/imaging.nii.gz and segmentation.nii.gz"
    )

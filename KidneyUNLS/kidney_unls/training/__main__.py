"""Trains the bundled model from scratch: `python -m kidney_unls.training DATA -o MODEL`."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path

from ..core.parallel import CORES
from .bundled import COURSES, TRAINED, train, write_model
from .classifier import SERIES
from .networks import ARCHITECTURES, paper_filters
from .simulator.anatomy import load_anatomy


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a model. Run it again to resume.")
    parser.add_argument("data", type=Path, help="the folder that holds ct_btcv and the others")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the model folder")
    parser.add_argument("--work", type=Path, default=Path("build/training"), help="checkpoints")
    parser.add_argument("--name", default="kidney-unls-6")
    parser.add_argument("--only", choices=COURSES, help="take this course, and stop")
    parser.add_argument("--architecture", choices=ARCHITECTURES, default="bcd_unet")
    parser.add_argument("--width", type=int, help="for the paper's three levels, in place of ours")
    parser.add_argument("--steps", type=int, help="for each course")
    parser.add_argument("--series", type=int, default=SERIES, help="to fit the classifier on")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    courses = {
        name: replace(one, steps=options.steps or one.steps) for name, one in COURSES.items()
    }
    design = replace(courses["automatic"].design, architecture=options.architecture)
    if options.width:
        design = replace(design, filters=paper_filters(options.width))
    for name in courses.keys() - {"prompted"}:
        courses[name] = replace(courses[name], design=design)

    training = load_anatomy(options.data, options.seed)
    held_out = load_anatomy(options.data, options.seed, held_out=True)
    for name in [options.only] if options.only else courses:
        if not (options.work / name / TRAINED).exists():
            train(
                courses[name],
                training,
                held_out,
                options.work / name,
                seed=options.seed,
                workers=CORES,
            )
    if not options.only:
        write_model(
            options.output,
            courses,
            options.work,
            training,
            held_out,
            name=options.name,
            series=options.series,
            seed=options.seed,
        )


if __name__ == "__main__":
    main()

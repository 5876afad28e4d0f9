"""What each command does. Each imports only what it needs, to start quickly."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import KidneyUNLSError, ReadError
from ..labels import KEYS, RESEARCH_ONLY
from ..progress import Progress
from ..read import read_series

if TYPE_CHECKING:
    from ..function.analysis import Acquisition
    from ..series import Series


def segment(options: Namespace) -> None:
    if options.input.resolve() in _check_output(options):
        raise KidneyUNLSError(f"The results would replace {options.input}. Choose another folder.")
    series = read_series(options.input, series=options.series, third_axis=options.third_axis)
    try:
        series.check_scale()
    except KidneyUNLSError as error:
        raise ReadError(options.input, str(error)) from error
    _run(series if options.times is None else series.with_times(options.times), options)


def demo(options: Namespace) -> None:
    from ..phantom import simulate_series

    _check_output(options)
    print("This series is simulated: it is not a patient's.")
    options.save = [*options.save, "series"]
    _run(simulate_series().series, options)


def batch(options: Namespace) -> int:
    from ..batch import OVERVIEW, TABLE, find_studies, run_batch
    from ..segmentation import Settings

    studies = find_studies(options.input, options.output, keep_names=options.keep_names)
    if options.list:
        print("\n".join(f"{name}\t{path}" for name, path in studies.items()))
        return 0
    settings = Settings(method=options.method, model=options.model)
    with _progress_bar() as progress:
        rows = run_batch(
            studies,
            options.output,
            settings,
            extras=options.save,
            overwrite=options.overwrite,
            progress=progress,
        )
    failed = [row for row in rows if row["status"] == "failed"]
    for row in failed:
        print(f"{row['study']} failed. {row['message']}", file=sys.stderr)
    print(
        f"{len(rows) - len(failed)} of {len(rows)} studies done. See {TABLE} and {OVERVIEW} in {options.output}."
    )
    return int(bool(failed))


def evaluate(options: Namespace) -> None:
    from .. import scoring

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
    _print(options, scores, [["", "Dice", "IoU", "HD95 (mm)", "Outlines"], *rows])


def function(options: Namespace) -> None:
    from ..function.analysis import analyse_curves
    from ..function.curves import read_curves
    from ..function.wording import as_text, rows_of, split_text

    volumes = {
        name: size for name in KEYS.values() if (size := getattr(options, f"{name}_ml")) is not None
    }
    numbers = analyse_curves(
        read_curves(options.curves),
        volumes,
        baseline_frames=options.baseline,
        acquisition=_acquisition(options),
    )
    rows = [[title, *map(as_text, values)] for title, values in rows_of(numbers)]
    _print(options, numbers, [["", *numbers["kidneys"]], *rows])
    if not options.json:
        print(
            f"\nSplit function: {split_text(numbers)}\n{numbers['split_uncertainty']}\n{RESEARCH_ONLY}"
        )


def report(options: Namespace) -> None:
    from ..write.report import write_report

    print(
        f"Wrote {write_report(options.folder, options.label, options.output, overwrite=options.overwrite)}"
    )


def compare(options: Namespace) -> None:
    from ..cases import find_cases
    from ..comparison import as_table, compare_methods

    with _progress_bar() as progress:
        scores = compare_methods(
            find_cases(options.cases),
            options.model or [None],
            options.method,
            options.pre_contrast,
            progress,
        )
    _print(options, scores, as_table(scores))


def train(options: Namespace) -> None:
    from importlib.util import find_spec

    from ..cases import find_cases
    from ..comparison import as_table

    if not all(map(find_spec, ("tensorflow", "keras", "tf2onnx"))):
        raise KidneyUNLSError(
            'Training needs TensorFlow. In the project\'s folder, run: pip install ".[train]"'
        )
    cases = find_cases(options.cases, fewest=3)
    from ..training.site import Recipe, train_on_cases

    recipe = Recipe.named(options.recipe, **_given(Recipe, options))
    scores = train_on_cases(
        cases, options.output, recipe, ct=options.ct, overwrite=options.overwrite
    )
    print("On the held-out subjects:")
    _print_table(as_table(scores))
    print(f"Wrote {options.output}")


def _check_output(options: Namespace) -> list[Path]:
    """Refuse at once what would be refused after the work. Returns what may be replaced."""
    from ..write.results import FILES
    from ..write.staging import check_free

    check_free((options.output / name for name in FILES), overwrite=options.overwrite)
    return [options.output.resolve() / name for name in FILES]


def _run(series: Series, options: Namespace) -> None:
    from .. import pipeline
    from ..function.measure import measure_function
    from ..progress import within
    from ..segmentation import Settings
    from ..write.results import check_extras, write_results
    from ..write.summary import warnings_of

    check_extras(series, options.save)
    acquisition = _acquisition(options)
    with _progress_bar() as progress:
        settings = Settings(method=options.method, model=options.model)
        result = pipeline.segment(series, settings, within(progress, 0, 0.85))
        progress("Measuring function", 0.85)
        measured = measure_function(series, result, acquisition=acquisition)
        progress("Writing", 0.92)
        summary = write_results(
            series,
            result,
            options.output,
            function=measured,
            extras=options.save,
            overwrite=options.overwrite,
        )
    print(
        summary["message"],
        *warnings_of(summary),
        f"Wrote {options.output}. {RESEARCH_ONLY}",
        sep="\n",
    )


def _given(kind: Any, options: Namespace) -> dict[str, Any]:
    """The options that the user gave and that are fields of the dataclass."""
    values = {field.name: getattr(options, field.name, None) for field in fields(kind)}
    return {name: value for name, value in values.items() if value is not None}


def _acquisition(options: Namespace) -> Acquisition | None:
    from ..function.analysis import Acquisition

    given = _given(Acquisition, options)
    if given and not {"flip_deg", "tr_s", "kidney_t1_s"} <= set(given):
        raise KidneyUNLSError("Absolute GFR needs all of --flip-deg, --tr-s and --kidney-t1-s.")
    return Acquisition(**given) if given else None


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    from tqdm import tqdm

    # The short delay keeps the bar out of the way of an input that is refused at once.
    with tqdm(
        total=1,
        bar_format="{desc:28}{percentage:3.0f}%|{bar:30}| {elapsed}",
        miniters=0,
        delay=1e-3,
    ) as bar:

        def progress(step: str, done: float) -> None:
            bar.set_description_str(step, refresh=False)
            bar.update(done - bar.n)

        yield progress
        progress("Done", 1)


def _print(options: Namespace, content: object, rows: list[list[str]]) -> None:
    from ..write.summary import to_json

    if options.json:
        print(to_json(content), end="")
    else:
        _print_table(rows)


def _print_table(rows: list[list[str]]) -> None:
    """As Markdown, which reads well in a terminal and pastes into a document."""
    widths = [min(max(map(len, column)), 38) for column in zip(*rows, strict=True)]
    for row in (rows[0], ["-" * width for width in widths], *rows[1:]):
        print(
            "| "
            + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
            + " |"
        )

"""`kidney-unls segment`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import KidneyUNLSError, ReadError
from ..core.labels import RESEARCH_ONLY
from .function import acquisition_of, add_acquisition
from .options import (
    add_overwrite,
    add_running,
    seconds,
)
from .output import progress_bar

if TYPE_CHECKING:
    from ..core.series import Series


def add_options(parser: ArgumentParser) -> None:
    add_running(parser)
    add_acquisition(parser)
    add_overwrite(parser)
    parser.add_argument(
        "input", type=Path, help="a DICOM folder, a NIfTI or NRRD file, or a folder of those"
    )
    parser.add_argument(
        "--series", type=int, metavar="N", help="which one, if the input holds several"
    )
    parser.add_argument(
        "--times",
        type=seconds,
        metavar="S",
        help="seconds between frames, or every frame's time: 0,2.5,5",
    )
    parser.add_argument(
        "--third-axis",
        choices=("auto", "space", "time"),
        default="auto",
        help="what the slices of a 3D file are",
    )


def run(options: Namespace) -> None:
    from ..io.reading import read_series

    check_output(options, [options.input])
    series = read_series(options.input, series=options.series, third_axis=options.third_axis)
    try:
        series.check_scale()
    except KidneyUNLSError as error:
        raise ReadError(options.input, str(error)) from error
    segment_and_write(
        series if options.times is None else series.with_times(options.times), options
    )


def check_output(options: Namespace, inputs: Collection[Path] = ()) -> None:
    from ..io.results import check_results_free

    check_results_free(options.output, options.save, overwrite=options.overwrite, inputs=inputs)


def segment_and_write(series: Series, options: Namespace) -> None:
    from .. import pipeline
    from ..core.progress import within
    from ..core.segmentation import Settings
    from ..function.measure import measure_function
    from ..io.results import check_extras, write_results
    from ..io.summary import warnings_of

    check_extras(series, options.save)
    acquisition = acquisition_of(options)
    with progress_bar() as progress:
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

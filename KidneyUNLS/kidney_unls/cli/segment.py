"""`kidney-unls segment`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.labels import RESEARCH_ONLY
from .contours import add_contour_options, contours_of, segment_contours
from .function import acquisition_of, add_acquisition
from .inputs import INPUT_HELP, add_input_options, reading_options
from .options import add_overwrite, add_running, settings_of
from .output import progress_bar

if TYPE_CHECKING:
    from ..core.progress import Progress
    from ..core.segmentation import Segmentation, Settings
    from ..core.series import Series


def add_options(parser: ArgumentParser) -> None:
    add_running(parser)
    add_input_options(parser)
    add_overwrite(parser)
    add_contour_options(parser)
    add_acquisition(parser)
    parser.add_argument("input", type=Path, help=INPUT_HELP)


def run(options: Namespace) -> None:
    from ..io.reading import read_input
    from ..network.model import load_model

    check_output(options, [options.input])
    reading, contours = reading_options(options), contours_of(options)
    outline = partial(segment_contours, contours, options.find_others) if contours else None
    with ThreadPoolExecutor(1) as meanwhile:
        meanwhile.submit(load_model, options.model)  # it is kept; a fault shows when it is used
        series = read_input(options.input, **reading)
    segment_and_write(series, options, reading, outline)


def check_output(options: Namespace, inputs: Collection[Path] = ()) -> None:
    from ..io.results import check_results_free

    check_results_free(options.output, options.save, overwrite=options.overwrite, inputs=inputs)


def segment_and_write(
    series: Series,
    options: Namespace,
    reading: Mapping[str, Any] | None = None,
    outline: Callable[[Series, Settings, Progress], Segmentation] | None = None,
) -> None:
    from ..core.progress import within
    from ..function.measure import measure_function
    from ..io.extras import check_extras
    from ..io.results import write_results
    from ..io.summary import flags_of, series_used
    from ..pipeline import segment

    check_extras(series, options.save)
    acquisition = acquisition_of(options)
    with progress_bar() as progress:
        result = (outline or segment)(series, settings_of(options), within(progress, 0, 0.85))
        progress("Measuring function", 0.85)
        measured = measure_function(series, result, acquisition=acquisition)
        progress("Writing", 0.92)
        summary = write_results(
            series,
            result,
            options.output,
            function=measured,
            extras=options.save,
            reading_options=reading,
            overwrite=options.overwrite,
        )
    print(
        *series_used(summary),
        summary["message"],
        *flags_of(summary),
        f"Wrote {options.output}. {RESEARCH_ONLY}",
        sep="\n",
    )

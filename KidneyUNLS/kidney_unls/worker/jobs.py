"""The engine's work, in the units that a user interface hands to a worker.

Each job takes a progress callback first; arguments and results can be pickled.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from .. import pipeline
from ..core.arrays import Array, Box, Mask, bounding_box
from ..core.errors import KidneyUNLSError
from ..core.labels import NAMES
from ..core.progress import Progress, within
from ..core.segmentation import Evidence, Segmentation, Settings
from ..core.series import Series
from ..editing.contour import inside_contour
from ..editing.correction import correct
from ..function.measure import Function, measure_function
from ..io.evidence import dump_evidence
from ..io.staging import write_text
from ..io.summary import summarise
from ..network.model import load_model
from ..report.picture import outlines_picture
from ..report.report import report_html

Change = Callable[..., Segmentation]  # called with `result=`


def warm_up() -> None:
    """Load what the first job would wait for. If that fails, the job will say so."""
    with suppress(ImportError, KidneyUNLSError):
        load_model()


def call(progress: Progress, step: str, function: Callable[[], Any]) -> Any:
    progress(step, 0)
    return function()


def examine(progress: Progress, series: Series, settings: Settings) -> tuple[Evidence, bytes]:
    evidence = pipeline.examine(series, settings, progress)
    return evidence, dump_evidence(evidence)


def segment(progress: Progress, series: Series, settings: Settings) -> tuple[Segmentation, bytes]:
    return _with_stored(pipeline.segment(series, settings, progress))


def settle(progress: Progress, evidence: Evidence) -> tuple[Segmentation, bytes]:
    return _with_stored(pipeline.settle(evidence, progress))


def evolve(
    progress: Progress, evidence: Evidence, frame: int, contour: Array
) -> list[tuple[Box, Mask]]:
    """Each iterate, cut to its own box."""
    iterates = []
    for mask in pipeline.evolve(
        evidence, frame, inside_contour(contour, evidence.affine, evidence.shape)
    ):
        progress("Level set", 0)
        box = bounding_box(mask) if mask.any() else (slice(0, 1),) * 3
        iterates.append((box, mask[box].copy()))
    return iterates


def amend(
    progress: Progress,
    series: Series | None,
    evidence: Evidence,
    edits: dict[int, Array],
    change: Change | None,
    frames: list[int],
) -> tuple[Segmentation, bytes]:
    """Spread the frames that the user has painted on, which needs the series; then `change`.

    `frames` are those whose labels `change` reads.
    """
    original = result = pipeline.settle(evidence, within(progress, 0, 0.1), [*edits, *frames])
    for number, (frame, edited) in enumerate(edits.items()):
        progress("Spreading the correction", 0.1 + 0.8 * number / len(edits))
        # Kidneys that were not touched on this frame keep what earlier edits did to them.
        labels = result.labels[frame].copy()
        for label in NAMES:
            if not np.array_equal(edited == label, original.labels[frame] == label):
                labels[labels == label] = 0
                labels[edited == label] = label
        assert series is not None
        result = correct(series, result, frame, labels)
    return _with_stored(change(result=result) if change else result)


def measure(
    progress: Progress,
    series: Series,
    result: Segmentation,
    regions: Array | None,
    frame: int | None,
) -> Function:
    progress("Measuring function", 0)
    return measure_function(series, result, regions=regions, frame=frame)


def report(
    progress: Progress,
    series: Series,
    result: Segmentation,
    function: Function,
    label: str,
    path: Path,
    overwrite: bool,
) -> None:
    progress("Writing the report", 0)
    curves = function.curves if function.numbers["kidneys"] else None
    picture = outlines_picture(series, result, function.frame)
    write_text(
        path,
        report_html(summarise(series, result, function), curves, picture, label),
        overwrite=overwrite,
    )


def _with_stored(result: Segmentation) -> tuple[Segmentation, bytes]:
    return result, dump_evidence(result.evidence)

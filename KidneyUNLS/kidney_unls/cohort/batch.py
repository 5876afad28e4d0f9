"""Brings the results of a folder of studies up to date."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import KidneyUNLSError, ReadError, WriteError, explain
from ..core.progress import Progress, silent, within
from ..core.segmentation import Settings
from ..core.series import Series
from ..function.measure import measure_function
from ..io.extras import check_extras, files_of, write_extras
from ..io.layout import EXTRAS, LABELS, REVIEW, SUMMARY
from ..io.provenance import is_made_with, series_behind
from ..io.reading import read_input
from ..io.results import check_results_free, write_results
from ..io.staging import AlreadyExistsError, staged
from ..io.summary import Summary, read_summary, to_json
from ..io.volume_files import read_volume_file
from ..network.model import load_model
from ..pipeline import segment
from .journal import Journal, finish_run, key_of
from .table import Row, check_cohort_free, earlier_rows, failed_row, row_of, write_cohort

_REMEDY = "Remove its results folder, or overwrite all (--overwrite)."


@dataclass(frozen=True, kw_only=True)
class Request:
    """What is asked of every study."""

    settings: Settings
    extras: Collection[str] = ()
    reading: Mapping[str, Any] = field(default_factory=dict)  # the options of `read_input`


def run_batch(
    studies: dict[str, Path],
    output: Path,
    request: Request,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
    on_error: Callable[[Exception], object] = lambda _: None,
) -> list[Row]:
    """Segment each study that has no result, check each that has one, and write the table.

    Returns its rows, among them those of earlier runs on other studies.
    """
    model = load_model(request.settings.model)
    check_cohort_free(output)
    journal = Journal.read(output)
    source = key_of(*{path.parent.resolve() for path in studies.values()})
    asked = key_of(
        source, model.digest, replace(request, settings=replace(request.settings, model=None))
    )
    if journal.request != asked:
        journal.begin_overwriting(asked, [output / name for name in studies] if overwrite else [])
    for name in studies:
        summary = _sound_summary(output / name)
        if (
            summary is None
            or _is_users(output / name, summary)
            or journal.is_outdated(output / name)
        ):
            continue
        if not is_made_with(request.settings, model, summary):
            raise KidneyUNLSError(
                f"{output} holds results of other settings, or of another model. Choose another "
                "place, or overwrite them (--overwrite)."
            )
    if overwrite:
        journal.write(output)

    rows = []
    for number, (name, study) in enumerate(studies.items()):
        part = within(progress, number / len(studies), (number + 1) / len(studies))
        try:
            _update(study, output / name, request, journal.is_outdated(output / name), part)
            rows.append(row_of(output / name))
        except Exception as error:  # noqa: BLE001  one study must not end the cohort
            on_error(error)
            rows.append(failed_row(name, _cause(error, output / name)))

    outcomes = {row["study"]: row["message"] if row["status"] == "failed" else None for row in rows}
    rows += earlier_rows(output, rows, finish_run(output, source, outcomes))
    write_cohort(output, rows)
    return rows


def _update(
    study: Path, results: Path, request: Request, is_outdated: bool, progress: Progress
) -> None:
    summary = _sound_summary(results)
    if is_outdated and not (summary and _is_users(results, summary)):
        _segment(study, results, request, progress, overwrite=True)
        return
    if not (results / SUMMARY).exists():
        with suppress(AlreadyExistsError):  # another run was first, so check its results
            _segment(study, results, request, progress, overwrite=False)
            return
    progress("Checking earlier results", 0)
    summary = read_summary(results)
    if (series := series_behind(study, results, summary, request.reading)) is None:
        remedy = "Move its reviewed results away." if _is_users(results, summary) else _REMEDY
        raise KidneyUNLSError(f"Its results were made from other images or times. {remedy}")
    if missing := [one for one in request.extras if not (results / EXTRAS[one]).exists()]:
        _add_extras(series, results, summary, replace(request, extras=missing), progress)


def _segment(
    study: Path, results: Path, request: Request, progress: Progress, *, overwrite: bool
) -> None:
    check_results_free(results, request.extras, overwrite=overwrite)
    progress("Reading", 0)
    series = read_input(study, **request.reading)
    check_extras(series, request.extras)
    write_results(
        series,
        segment(series, request.settings, progress),
        results,
        extras=request.extras,
        reading_options=request.reading,
        overwrite=overwrite,
    )


def _add_extras(
    series: Series, results: Path, summary: Summary, request: Request, progress: Progress
) -> None:
    """They need the evidence, which is not stored. It serves if it gives the stored labels again."""
    check_extras(series, request.extras)
    if summary["times_s"] is not None and series.times_s is None:
        series = series.with_times(summary["times_s"])
    kidneys = summary["settings"].get("kidneys", request.settings.kidneys)
    result = segment(series, replace(request.settings, kidneys=kidneys), progress)
    function = measure_function(series, result)
    is_same = np.array_equal(result.labels, read_volume_file(results / LABELS).pixels)
    if {"dicom-sr", "dicom-maps"} & {*request.extras}:  # these hold the measurements too
        is_same &= json.loads(to_json(function.numbers)).items() <= summary["function"].items()
    if not is_same:
        raise KidneyUNLSError(
            f"{', '.join(request.extras)} cannot be added to its results, which were corrected, or "
            f"made by another version or with other options. {_REMEDY}"
        )
    with staged(results, files_of(request.extras), overwrite=True) as scratch:
        write_extras(series, result, function, scratch, request.extras)


def _sound_summary(results: Path) -> Summary | None:
    with suppress(KidneyUNLSError):
        return read_summary(results)
    return None


def _is_users(results: Path, summary: Summary) -> bool:
    """A person's work, which no batch can make again."""
    return bool(summary["reviewed"] or summary["corrected"] or (results / REVIEW).exists())


def _cause(error: Exception, results: Path) -> str:
    """Without the input's path, which may name the patient."""
    if isinstance(error, ReadError) and error.path.parent == results:
        return f"Its {error.path.name} cannot be read. {error.cause} {_REMEDY}"
    return error.cause if isinstance(error, ReadError | WriteError) else explain(error)

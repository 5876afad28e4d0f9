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
from ..core.times import GIVEN_BY_USER
from ..function.measure import measure_function
from ..io.extras import check_extras, files_of, write_extras
from ..io.layout import EXTRAS, LABELS, REVIEW, SUMMARY
from ..io.provenance import is_made_with, series_behind
from ..io.reading import read_input
from ..io.results import check_results_free, write_results
from ..io.staging import AlreadyExistsError, check_writable, staged
from ..io.summary import read_summary, to_json
from ..io.volume_files import read_volume_file
from ..network.model import Model, load_model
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
    jobs = [
        _Job(study, output / name, request, journal.is_outdated(output / name))
        for name, study in studies.items()
    ]
    if not all(job.agrees_with(model) for job in jobs):
        raise KidneyUNLSError(
            f"{output} holds results of other settings, or of another model. Choose another place, "
            "or overwrite them (--overwrite)."
        )
    if overwrite:
        journal.write(output)

    rows = [
        job.run(within(progress, number / len(jobs), (number + 1) / len(jobs)), on_error)
        for number, job in enumerate(jobs)
    ]
    outcomes = {row["study"]: row["message"] if row["status"] == "failed" else None for row in rows}
    rows += earlier_rows(output, rows, finish_run(output, source, outcomes))
    write_cohort(output, rows)
    return rows


@dataclass(frozen=True)
class _Job:
    """One study, and the folder for its results."""

    study: Path
    results: Path
    request: Request
    is_outdated: bool  # the user has asked for these results to be replaced

    def agrees_with(self, model: Model) -> bool:
        """Whether any results that will stay were made as the request asks."""
        if self.is_outdated or self._is_users():
            return True
        with suppress(KidneyUNLSError):  # absent, or damaged, which `run` will say
            return is_made_with(self.request.settings, model, read_summary(self.results))
        return True

    def run(self, progress: Progress, on_error: Callable[[Exception], object]) -> Row:
        row: Row = {}
        try:
            checked = self._segment_or_check(progress)
            row = row_of(self.results)
            if checked is not None:
                self._add_extras(checked, progress)
        except Exception as error:  # noqa: BLE001  one study must not end the cohort
            on_error(error)
            row |= failed_row(self.results.name, self._cause(error))
        return row

    def _segment_or_check(self, progress: Progress) -> Series | None:
        """Returns the series if its results were there already."""
        overwrite = self.is_outdated and not self._is_users()
        if overwrite or not (self.results / SUMMARY).exists():
            with suppress(AlreadyExistsError):  # another run was first, so check its results
                self._segment(progress, overwrite)
                return None
        progress("Checking earlier results", 0)
        summary = read_summary(self.results)
        series = series_behind(self.study, self.results, summary, self.request.reading)
        if series is None:
            remedy = "Move its reviewed results away." if self._is_users() else _REMEDY
            raise KidneyUNLSError(f"Its results were made from other images or times. {remedy}")
        return series

    def _segment(self, progress: Progress, overwrite: bool) -> None:
        request = self.request
        check_results_free(self.results, request.extras, overwrite=overwrite)
        progress("Reading", 0)
        series = read_input(self.study, **request.reading)
        check_extras(series, request.extras)
        write_results(
            series,
            segment(series, request.settings, progress),
            self.results,
            extras=request.extras,
            reading_options=request.reading,
            overwrite=overwrite,
        )

    def _add_extras(self, series: Series, progress: Progress) -> None:
        """They need the evidence, which is made again. It serves if it gives the stored labels."""
        check_writable(self.results, files_of(self.request.extras), overwrite=True)
        missing = [one for one in self.request.extras if not (self.results / EXTRAS[one]).exists()]
        if not missing:
            return
        check_extras(series, missing)
        summary, settings = read_summary(self.results), self.request.settings
        if summary["time_source"] == GIVEN_BY_USER:
            series = series.with_times(summary["times_s"])
        settings = replace(settings, kidneys=summary["settings"].get("kidneys", settings.kidneys))
        function = measure_function(series, result := segment(series, settings, progress))
        is_same = np.array_equal(result.labels, read_volume_file(self.results / LABELS).pixels)
        if {"dicom-sr", "dicom-maps"} & {*missing}:  # these hold the measurements too
            is_same &= json.loads(to_json(function.numbers)).items() <= summary["function"].items()
        if not is_same:
            cause = (
                "they were corrected. Export it from the panel."
                if self._is_users()
                else f"another version or other options made them. {_REMEDY}"
            )
            raise KidneyUNLSError(f"{', '.join(missing)} cannot be added to its results: {cause}")
        with staged(self.results, files_of(missing), overwrite=True) as scratch:
            write_extras(series, result, function, scratch, missing)

    def _is_users(self) -> bool:
        """Whether the results hold a person's work, which no batch can make again."""
        with suppress(KidneyUNLSError):
            summary = read_summary(self.results)
            if summary["reviewed"] or summary["corrected"]:
                return True
        return (self.results / REVIEW).exists()

    def _cause(self, error: Exception) -> str:
        """Without the input's path, which may name the patient."""
        if isinstance(error, ReadError) and error.path.parent == self.results:
            remedy = "Save it again from the panel." if self._is_users() else _REMEDY
            return f"Its {error.path.name} cannot be read. {error.cause} {remedy}"
        return error.cause if isinstance(error, ReadError | WriteError) else explain(error)

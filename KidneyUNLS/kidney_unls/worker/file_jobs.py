"""The jobs that read and write files. Outputs lie on the series' own, untransformed grid."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import KidneyUNLSError, ReadError
from ..core.segmentation import Segmentation
from ..core.series import Series
from ..evaluation.cases import write_case
from ..function.measure import Function
from ..io.labelmaps import write_labelmaps
from ..io.reading import read_series
from ..io.results import write_results
from ..report.follow_up import write_follow_up
from ..report.report import write_report_of
from ..report.study import Study
from .jobs import Outlines, Workspace


class _Untransformed(Segmentation):
    """A result that was made under a transform, for the series as it lies without it."""

    def check_belongs_to(self, series: Series) -> None:
        super().check_belongs_to(replace(series, affine=self.evidence.affine))


def read(workspace: Workspace, source: Any, series: Any = None) -> Series:
    workspace.progress("Reading the series", 0)
    found = read_series(source, series=series)
    _ = found.fingerprint  # here, where it holds up no user interface
    return found


def read_again(workspace: Workspace, file: Path, loaded: Array | None) -> Series | None:
    """A file of which another program has `loaded` one volume, perhaps with its axes reordered.

    If that volume was changed since, `loaded` is None, and it stands unless the file has frames.
    """
    try:
        series = read(workspace, file)
    except ReadError:
        if loaded is None:
            return None
        raise
    if loaded is None:
        return series if series.frames > 1 else None
    own = series.pixels if series.pixels.size == loaded.size else series.pixels[0]
    if own.size != loaded.size or not np.allclose(np.sort(own, None), np.sort(loaded, None), 1e-3):
        raise KidneyUNLSError("This volume's file has changed since it was loaded. Open it again.")
    return series


def labelmaps(
    workspace: Workspace,
    outlines: Outlines,
    affine: Array,
    path: Path,
    frame: int | None,
    overwrite: bool,
) -> list[Path]:
    labels = outlines.unpack(workspace.series).labels
    on_grid = replace(workspace.series, pixels=labels, affine=affine)
    return write_labelmaps(on_grid, path, frame=frame, overwrite=overwrite)


def training_case(
    workspace: Workspace, outlines: Outlines, reviewed: list[int], folder: Path, overwrite: bool
) -> Path:
    labels = outlines.unpack(workspace.series).labels
    return write_case(workspace.series, labels, reviewed, folder, overwrite=overwrite)


def results(
    workspace: Workspace,
    outlines: Outlines,
    function: Function,
    affine: Array,
    folder: Path,
    extras: Collection[str],
    overwrite: bool,
    reading: dict[str, Any] | None = None,
) -> None:
    workspace.progress("Writing", 0)
    result = _Untransformed(outlines.unpack().labels, outlines.evidence, outlines.reviewed)
    series = replace(workspace.series, affine=affine)
    write_results(
        series,
        result,
        folder,
        function=function,
        extras=extras,
        reading_options=reading,
        overwrite=overwrite,
    )


def report(
    workspace: Workspace,
    outlines: Outlines,
    function: Function,
    path: Path,
    options: dict[str, Any],
) -> Path:
    workspace.progress("Writing the report", 0)
    series = workspace.series
    return write_report_of(series, outlines.unpack(series), function, path, **options)


def follow_up(
    workspace: Workspace,
    outlines: Outlines,
    function: Function,
    others: Sequence[Path | str],
    path: Path,
    overwrite: bool,
) -> Path:
    workspace.progress("Writing the follow-up", 0)
    current = Study.of(workspace.series, outlines.unpack(), function)
    return write_follow_up([*others, current], path, overwrite=overwrite)

"""The files that a results folder holds only on request."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

import numpy as np

from ..core.arrays import Array
from ..core.errors import KidneyUNLSError
from ..core.segmentation import Segmentation
from ..core.series import SIMULATED_MARK, Series
from ..function.measure import Function
from ..motion.compensation import motion_corrected
from .layout import DICOM_EXTRAS, EXTRAS
from .nifti import write_nifti


def files_of(extras: Collection[str]) -> list[str]:
    implied = {"dicom-seg"} if "dicom-sr" in extras else set()  # the report refers to it
    return [name for key, name in EXTRAS.items() if key in {*extras, *implied}]


def check_extras(series: Series, extras: Collection[str]) -> None:
    if unknown := set(extras) - set(EXTRAS):
        raise KidneyUNLSError(f"{min(unknown)} is not one of {', '.join(EXTRAS)}.")
    if DICOM_EXTRAS.keys() & extras and series.dicom_images is None:
        raise KidneyUNLSError("DICOM output refers to its source images, so it needs DICOM input.")


def write_extras(
    series: Series, result: Segmentation, function: Function, folder: Path, extras: Collection[str]
) -> None:
    """Write into a scratch folder."""
    if kinds := DICOM_EXTRAS.keys() & extras:
        from .dicom.export import write_dicom  # pydicom takes a while to import

        write_dicom(series, result, function, folder, kinds)
    for extra, values in {
        "motion-corrected": lambda: motion_corrected(series, result),
        "probability": lambda: _probability(result),
        "series": lambda: series.pixels,
    }.items():
        if extra in extras:
            note = SIMULATED_MARK * series.simulated
            write_nifti(folder / EXTRAS[extra], values(), series, series.times_s, note)


def _probability(result: Segmentation) -> Array:
    values, evidence = np.zeros(result.labels.shape, np.float32), result.evidence
    for number, frame in enumerate(values):
        frame[:] = evidence.grid.to_input(evidence.maps(number)[0])
    return values

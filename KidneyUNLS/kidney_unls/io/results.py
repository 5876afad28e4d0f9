"""The folder that `kidney-unls segment` writes."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import KidneyUNLSError
from ..core.labels import EXTRAS
from ..core.segmentation import Segmentation
from ..core.series import SIMULATED_MARK, Series
from ..function.measure import Function, measure_function
from ..motion.compensation import motion_corrected
from ..report.picture import outlines_picture
from .labelmaps import write_labelmaps
from .staging import check_writable, staged
from .summary import SUMMARY, summarise, to_json
from .volumes import write_nifti

LABELS, PICTURE, CURVES, REPORT = "labels.nii.gz", "outlines.png", "curves.csv", "report.html"
_REGIONS, _ENHANCEMENT = "compartments.nii.gz", "enhancement.nii.gz"
_EXTRA_FILES = {key: name if "." in name else f"{name}/" for key, name in EXTRAS.items()}
# What an earlier run may have left. It goes with that run's results, so that nothing stale stays.
_OPTIONAL = [REPORT, *_EXTRA_FILES.values()]


def _names(extras: Collection[str]) -> list[str]:
    chosen = [name for key, name in _EXTRA_FILES.items() if key in extras]
    return [LABELS, PICTURE, CURVES, _REGIONS, _ENHANCEMENT, *chosen, SUMMARY]


def check_results_free(
    folder: Path, extras: Collection[str], *, overwrite: bool, inputs: Collection[Path] = ()
) -> None:
    """Refuse at once what `write_results` would refuse after the work."""
    check_writable(folder, _names(extras), overwrite=overwrite, stale=_OPTIONAL, inputs=inputs)


def check_extras(series: Series, extras: Collection[str]) -> None:
    if unknown := set(extras) - set(EXTRAS):
        raise KidneyUNLSError(f"{min(unknown)} is not one of {', '.join(EXTRAS)}.")
    if "dicom-seg" in extras and series.dicom_images is None:
        raise KidneyUNLSError("A DICOM SEG refers to its source images, so it needs DICOM input.")


def write_results(
    series: Series,
    result: Segmentation,
    folder: Path | str,
    *,
    function: Function | None = None,
    extras: Collection[str] = (),
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write labels, curves, pictures and the summary, and return the summary."""
    check_extras(series, extras)
    function = function or measure_function(series, result)
    summary = summarise(series, result, function)
    with staged(Path(folder), _names(extras), overwrite=overwrite, stale=_OPTIONAL) as scratch:
        write_labelmaps(replace(series, pixels=result.labels), scratch / LABELS)
        write_nifti(scratch / _REGIONS, function.regions, series.affine)
        write_nifti(scratch / _ENHANCEMENT, function.enhancement, series.affine)
        (scratch / PICTURE).write_bytes(outlines_picture(series, result, function.frame))
        (scratch / CURVES).write_text(function.curves.to_csv())
        for extra in set(extras):
            _write_extra(extra, series, result, scratch / EXTRAS[extra])
        (scratch / SUMMARY).write_text(to_json(summary))
    return summary


def _write_extra(extra: str, series: Series, result: Segmentation, path: Path) -> None:
    if extra == "dicom-seg":
        from .dicom.seg import write_dicom_seg  # highdicom takes a while to import

        write_dicom_seg(series, result, path)
        return
    if extra == "probability":
        values = np.zeros(series.pixels.shape, np.float32)
        for frame in range(series.frames):
            values[frame] = result.evidence.grid.to_input(result.evidence.maps(frame)[0])
    else:
        values = motion_corrected(series, result) if extra == "motion-corrected" else series.pixels
    write_nifti(path, values, series.affine, series.times_s, SIMULATED_MARK * series.simulated)

"""Labelled cases: a folder for each subject, with its series and reference."""

from __future__ import annotations

import hashlib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.arrays import Array
from ..core.errors import KidneyUNLSError, ReadError, reading
from ..core.labels import NOT_LABELLED
from ..core.series import Series
from ..io.labelmaps import write_labelmaps
from ..io.nifti import write_nifti
from ..io.reading import read_series
from ..io.sources import natural_order
from ..io.staging import staged
from ..io.volume_files import read_volume_file

SERIES, REFERENCE = "series.nii.gz", "reference.nii.gz"
_DIGITS = 10  # of a digest, in a case's name


def write_case(
    series: Series,
    labels: Array,
    reviewed: Collection[int],
    folder: Path,
    *,
    overwrite: bool = False,
) -> Path:
    """Add a case to `folder`. Its name comes from the pixels, and its files hold nothing else."""
    if not reviewed:
        raise KidneyUNLSError(
            "Mark at least one frame as reviewed: only those are saved as labelled."
        )
    reference = np.full_like(labels, NOT_LABELLED)
    reference[list(reviewed)] = labels[list(reviewed)]
    case = _case_folder(series, folder)
    # Saving a case again leaves its series, which may be this run's input, as it is.
    names = [REFERENCE] if (case / SERIES).exists() else [SERIES, REFERENCE]
    with staged(case, names, overwrite=overwrite) as scratch:
        if SERIES in names:
            write_nifti(scratch / SERIES, series.pixels, series, series.times_s)
        write_labelmaps(replace(series, pixels=reference), scratch / REFERENCE)
    return case


def _case_folder(series: Series, folder: Path) -> Path:
    """Named after the first frame, unless that name holds other images."""
    first = hashlib.sha256(series.pixels[0].tobytes()).hexdigest()
    case = folder / f"case-{first[:_DIGITS]}"
    if (case / SERIES).exists():
        with reading(case / SERIES):
            if not np.array_equal(read_volume_file(case / SERIES).pixels, series.pixels):
                return folder / f"case-{series.fingerprint[:_DIGITS]}"
    return case


def find_cases(folder: Path, fewest: int = 1) -> list[Path]:
    """The sub-folders that hold a reference, or `folder` itself if it does."""
    with reading(folder):
        inside = [folder] if (folder / REFERENCE).exists() else folder.iterdir()
        cases = sorted((case for case in inside if (case / REFERENCE).exists()), key=natural_order)
    if len(cases) < fewest:
        raise ReadError(
            folder,
            f"It holds {len(cases)} folders with a {REFERENCE}, and at least {fewest} are needed.",
        )
    return cases


def read_case(case: Path) -> tuple[Series, Series]:
    """The series, which may also be DICOM, and its reference."""
    from .scoring import check_reference

    series = read_series(case / SERIES if (case / SERIES).exists() else case, third_axis="space")
    reference = read_series(case / REFERENCE, third_axis="space")
    with reading(case / REFERENCE):
        check_reference(reference, series)
    return series, reference

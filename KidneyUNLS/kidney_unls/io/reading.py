"""Reads DICOM, NIfTI and NRRD into a Series: an inventory first, then the assembly."""

from __future__ import annotations

from pathlib import Path

from ..core.errors import reading
from ..core.series import Series
from .exam.selection import Choice
from .inventory import take_inventory
from .listing import Source


def read_series(path: Source, *, series: Choice = None, third_axis: str = "auto") -> Series:
    """Read the DCE series of an exam. Its `account` says what was used and what was left out.

    Args:
        path: A folder, a zip, a DICOMDIR, a DICOM, NIfTI or NRRD file, or a list of files.
        series: Which to read, if not the one that would be chosen: its number among the `choices`
            of a ReadError, or several to be joined; "S9-S12" for the scanner's series numbers;
            or a word or pattern, such as "*vibe*", that narrows the choice by description.
        third_axis: What the slices of a 3D file are: "auto", "space" or "time".

    Example:
        >>> series = read_series("exam.zip")
        >>> print(*series.account.lines(), sep="\\n")
    """
    return take_inventory(path).read(series, third_axis)


def read_input(
    path: Path, *, series: Choice = None, times: str | None = None, third_axis: str = "auto"
) -> Series:
    """The series that a command is to segment, with the times that the user typed."""
    found = read_series(path, series=series, third_axis=third_axis)
    with reading(path):
        found.check_scale()
    return found if times is None else found.with_times(times)

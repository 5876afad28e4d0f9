"""Reads DICOM, NIfTI and NRRD into a Series."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.errors import KidneyUNLSError, ReadError, reading
from ..core.series import Series, check_size
from .sources import files_under as files_under
from .sources import natural_order as natural_order
from .stack import resolve_third_axis
from .volume_files import is_volume_file, open_volume_file, read_volume_file

PICK_ONE = "It holds more than one series. Pick one by its number, with --series or series=."


def read_series(path: Path | str, *, series: int | None = None, third_axis: str = "auto") -> Series:
    """Read a DICOM folder or file, a NIfTI or NRRD file, or a folder with one volume a frame.

    `series` picks from the numbered choices that an ambiguous input is refused with.
    `third_axis` ("auto", "space" or "time") says what the slices of a 3D file are.
    """
    path = Path(path)
    with reading(path):
        path.stat()
        if path.is_file() and is_volume_file(path):
            return resolve_third_axis(_placed(path), third_axis)
        files = files_under(path) if path.is_dir() else files_under(path.parent, nested=False)
        volumes = [file for file in files if is_volume_file(file) and path.is_dir()]

        from .dicom.assembly import read_dicom  # pydicom takes a while to import

        found = read_dicom([file for file in files if not is_volume_file(file)], path, series)
        if found is not None:
            return found
        if not volumes:
            holds = "It holds no" if path.is_dir() else "It is not a"
            raise KidneyUNLSError(f"{holds} DICOM, NIfTI or NRRD image.")
        return _read_frames(_choose_frames(volumes, path, series), third_axis)


def pick(choices: list[str], path: Path, series: int | None) -> int:
    """The index of the user's choice."""
    if series is None or not 1 <= series <= len(choices):
        cause = PICK_ONE if series is None else f"It has no series {series}. Its series are:"
        raise ReadError(path, cause, tuple(choices))
    return series - 1


def _choose_frames(volumes: list[Path], folder: Path, series: int | None) -> list[Path]:
    """Files whose names differ only in their numbers are the frames of one series."""
    by_pattern = defaultdict(list)
    for file in volumes:
        by_pattern[re.sub(r"\d+", "#", str(file.relative_to(folder)))].append(file)
    groups = list(by_pattern.values())
    likely = [files for files in groups if len(files) > 2 or files == [folder / "series.nii.gz"]]
    if series is None and 1 in (len(groups), len(likely)):
        return (likely or groups)[0]
    names = [f"{pattern} ({len(files)} files)" for pattern, files in by_pattern.items()]
    return groups[pick(names, folder, series)]


def _read_frames(files: list[Path], third_axis: str) -> Series:
    with reading(files[0]):
        first = _placed(files[0])
    if len(files) == 1:
        return resolve_third_axis(first, third_axis)
    check_size((len(files), *first.pixels.shape[1:]))
    frames = []
    for file in files:
        with reading(file):
            volume = read_volume_file(file)
            if volume.frames > 1:
                raise KidneyUNLSError("It is a series of its own, among others. Give one file.")
            if not volume.same_grid(first):
                raise KidneyUNLSError("Its size or position differs from the first frame's.")
        frames.append(volume.pixels[0])
    return replace(first, pixels=np.stack(frames))


def _placed(file: Path) -> Series:
    return open_volume_file(file).read(placed=True)

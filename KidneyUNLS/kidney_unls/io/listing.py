"""From what the user names to the scans in it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ..core.errors import KidneyUNLSError, reading
from .exam.content import Content
from .exam.scan import Scan
from .sources import Archive, File, files_in, files_under, is_zip
from .volume_files import is_volume_file, volume_scans

type Source = Path | str | Sequence[Path | str]


class Listing(NamedTuple):
    path: Path  # what the user named, or the folder of the first file
    scans: list[Scan]
    archives: list[Archive]
    named_file: Path | None  # a DICOM file, which stands for its acquisition


def list_scans(source: Source) -> Listing:
    """Refuses a source without images. Zips in a folder are opened only if it has none itself."""
    paths = [Path(one) for one in ([source] if isinstance(source, str | os.PathLike) else source)]
    if not paths:
        raise KidneyUNLSError("No files were given.")
    path = paths[0] if len(paths) == 1 else paths[0].parent
    with reading(path):
        files, named_file = _files(paths)
        scans, archives = _scans([file for file in files if not is_zip(file)], path), []
        if all(scan.content is Content.NO_IMAGE for scan in scans):
            archives = [Archive(file) for file in files if is_zip(file)]
            with closing(archives):
                scans += _scans([file for one in archives for file in files_in(one)], path)
        meant = [scan for scan in scans if named_file is None or named_file in scan.files]
        if all(scan.content is Content.NO_IMAGE for scan in meant):
            holds = "It is not a" if named_file else "It holds no"
            faults = (scan.fault for scan in meant if scan.fault)
            raise next(faults, KidneyUNLSError(f"{holds} DICOM, NIfTI or NRRD image."))
    return Listing(path, scans, archives, named_file)


@contextmanager
def closing(archives: Sequence[Archive]) -> Iterator[None]:
    try:
        yield
    finally:
        for archive in archives:
            archive.close()


def _files(paths: list[Path]) -> tuple[list[Path], Path | None]:
    """The files to look at; and the DICOM file that was named, if that is all."""
    path = paths[0]
    path.stat()
    if len(paths) > 1 or path.is_dir():
        return [
            file for one in paths for file in (files_under(one) if one.is_dir() else [one])
        ], None
    if path.name.upper() == "DICOMDIR":  # the files that it lists lie in its folder
        return files_under(path.parent), None
    if is_volume_file(path) or is_zip(path):
        return [path], None
    near = files_under(path.parent, nested=False)
    return [file for file in near if not is_volume_file(file) and not is_zip(file)], path


def _scans(files: Sequence[File], root: Path) -> list[Scan]:
    scans = []
    if rest := [file for file in files if not is_volume_file(file)]:
        from .dicom.scans import dicom_scans  # pydicom takes a while to import

        scans = dicom_scans(rest)
    return scans + volume_scans([file for file in files if is_volume_file(file)], root)

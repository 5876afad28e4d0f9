"""NIfTI and NRRD files as scans, with what their names and BIDS sidecars add."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.errors import ReadError, reading
from ..core.series import Series
from .exam.acquisition import Acquisition
from .exam.assembly import assemble
from .exam.content import content_of
from .exam.likeness import why_elsewhere
from .exam.scan import Scan, grouped
from .nifti import open_nifti
from .nrrd import open_nrrd
from .sidecar import with_sidecar
from .sources import File, path_of

_ENDING = re.compile(r"\.(nii|nii\.gz|(seq\.)?nrrd|nhdr)$", re.IGNORECASE)
_MOST_FRAME_SHIFT_MM = 10.0  # further apart, numbered volumes may be different patients
_BIDS_STUDY = re.compile(r"(?<![a-z])(?:sub|ses)-[a-z0-9]+", re.IGNORECASE)
# A number in a name counts frames, unless BIDS or dcm2niix gives it another meaning.
_NUMBER = re.compile(r"((?:echo|flip|inv)-\d+|_e\d+(?![a-z]))|(\d+)", re.IGNORECASE)


def is_volume_file(file: File) -> bool:
    return _ENDING.search(file.name) is not None


def read_volume_file(file: Path) -> Series:
    """The file as it is: its geometry is not questioned, and slices stay slices."""
    with reading(file):
        return assemble(Acquisition((_open(file),)), placed=False)


def volume_scans(files: Sequence[File], root: Path) -> list[Scan]:
    """A scan for each file. Files whose names differ only in their numbers are a family."""
    scans = []
    for family in grouped(files, lambda file: _pattern(file, root)):
        study, pattern = _pattern(family[0], root)
        members = []
        for file in family:
            stem = _ENDING.sub("", file.name)
            scan = with_sidecar(_open(file), stem)
            # In "t1, t2, t3" the digits count frames.
            name = scan.description or (
                stem if len(family) < 3 else Path(pattern).name.replace("#", "0")
            )
            content = content_of(scan.image_type, _BIDS_STUDY.sub("", name), scan.contrast.te_ms)
            description = _relative(file, root)
            members.append(
                replace(scan, content=content, study=study, family=pattern, description=description)
            )
        are_frames = len(members) > 1 and not any(one.clocks or one.frames > 1 for one in members)
        scans += _as_frames(members) if are_frames else members
    return scans


def _open(file: File) -> Scan:
    try:
        with reading(path_of(file)):
            is_nifti = ".nii" in file.name.lower()[-7:]
            return open_nifti(file) if is_nifti else open_nrrd(file)
    except ReadError as fault:
        return Scan(files=[file], fault=fault)


def _relative(file: File, root: Path) -> str:
    path = path_of(file)
    return path.relative_to(root).as_posix() if root in path.parents else path.name


def _pattern(file: File, root: Path) -> tuple[str, str]:
    """The BIDS subject and session, if any; and the name without them and its numbers."""
    name = _ENDING.sub("", _relative(file, root))
    study = " ".join(dict.fromkeys(_BIDS_STUDY.findall(name)))
    return study, _NUMBER.sub(lambda found: found[1] or "#", _BIDS_STUDY.sub("", name))


def _as_frames(scans: list[Scan]) -> list[Scan]:
    """Numbered volumes stand or fall together."""
    first = next((scan for scan in scans if not scan.fault), scans[0])
    for scan in scans:
        fault = scan.fault
        if fault is None and not _same_planning(first, scan):
            cause = "Its size or position differs from the first frame's."
            fault = ReadError(path_of(scan.files[0]), cause)
        if fault is not None:
            files = [one.files[0] for one in scans]
            return [replace(first, files=files, shape=(len(files), *first.shape[1:]), fault=fault)]
    numbers = np.array([re.findall(r"\d+", scan.description) for scan in scans], float)
    varying = np.flatnonzero(np.ptp(numbers, axis=0))
    counts = numbers[:, varying]
    if not varying.size or np.ptp(np.diff(counts, axis=0), axis=1).any():
        return scans  # two counts, one within the other
    return [replace(scan, frame_numbers=own[:1]) for scan, own in zip(scans, counts, strict=True)]


def _same_planning(first: Scan, other: Scan) -> bool:
    return (
        first.shape == other.shape
        and np.allclose(first.extent_mm, other.extent_mm, rtol=1e-3)
        and bool(np.linalg.norm(first.centre - other.centre) <= _MOST_FRAME_SHIFT_MM)
        and not why_elsewhere(first, other)
    )

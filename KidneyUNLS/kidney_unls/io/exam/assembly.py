"""Reads an acquisition's pixels into one Series, on one grid."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...core.account import Account
from ...core.arrays import Array
from ...core.errors import IncompleteError, ReadError
from ...core.series import Series, check_size, same_grid
from ..sources import File, on_disk, path_of
from .acquisition import Acquisition
from .likeness import lacks_slices
from .scan import Scan, first_gap, grouped
from .signal_scale import unmeasurable_frames

_MOST_LABELS = 16  # our compartments have 11 values; an image has far more


def check(acquisition: Acquisition) -> list[str]:
    """Refuse what the headers show to be wrong or incomplete. Returns notes for the user."""
    scans = acquisition.scans
    if fault := next((scan.fault for scan in scans if scan.fault), None):
        raise fault
    fullest = max(scans, key=lambda scan: scan.slices)
    if part := next((scan for scan in scans if lacks_slices(scan, fullest)), None):
        name = "one phase" if part.series_number is None else f"series {part.series_number}"
        raise IncompleteError(
            f"An image is missing: {name} has {part.slices} of the {fullest.slices} slices. "
            "Export it again, or pick the other phases with --series."
        )
    check_size((acquisition.frames, *fullest.shape[1:]))
    notes = [note for scan in scans for note in scan.notes]
    for parts in grouped(scans, lambda scan: (scan.series_number, scan.family)):
        numbers = [one.frame_numbers for one in parts if one.frame_numbers is not None]
        if numbers and (gap := first_gap(np.concatenate(numbers))) is not None:
            if acquisition.times[0] is None:
                raise IncompleteError(
                    f"The frames' numbers have a gap: {gap:g} is missing. Add that frame, or, "
                    "if it was left out on purpose, number the others anew and give their times."
                )
            notes.append(f"Time point {gap:g} is missing. The other frames keep their times.")
    if acquisition.times[0] is None and len({scan.family for scan in scans}) > 1:
        notes.append(
            "Separate phases were joined, and their times are unknown. They may be uneven, so "
            "give every frame's time."
        )
    return list(dict.fromkeys(notes))


def assemble(acquisition: Acquisition, *, placed: bool = True) -> Series:
    """With `placed`, images whose geometry cannot be believed are refused.

    Labelmaps never are: their values say which kidney is which.
    """
    notes, scans = check(acquisition), acquisition.scans
    grid = _commonest_grid(scans)
    assert grid.affine is not None
    places = np.split(np.argsort(acquisition.order), np.cumsum([s.frames for s in scans[:-1]]))
    frames_of = {scan: own.tolist() for scan, own in zip(scans, places, strict=True)}
    moved = [scan for scan in scans if not _on_grid(scan, grid)]

    pixels = None
    for scan, numbers in frames_of.items():
        for number, stored in zip(numbers, scan.read(), strict=True):
            frame = _resampled(stored, scan, grid) if scan in moved else stored
            if pixels is None:
                pixels = np.empty((acquisition.frames, *frame.shape), frame.dtype.newbyteorder("="))
            elif not np.can_cast(frame.dtype, pixels.dtype):
                pixels = pixels.astype(np.result_type(np.float32, frame.dtype))
            pixels[number] = frame
        if placed and scan.doubt and len(np.unique(frame)) > _MOST_LABELS:
            raise ReadError(path_of(scan.files[0]), scan.doubt)
    assert pixels is not None

    series = Series(
        pixels,
        grid.affine,
        *acquisition.times,
        simulated=grid.simulated,
        dicom_images=_dicom_images(frames_of, grid),
        protocol=acquisition.main.contrast.protocol,
        source_files=tuple(dict.fromkeys(on_disk(file) for s in scans for file in s.files)),
        patient=grid.patient,
        nifti_placement=grid.nifti_placement,
    )
    if len(scans) == 1:
        return replace(series, account=Account(notes=tuple(notes))) if notes else series
    resampled = sorted(number for scan in moved for number in frames_of[scan])
    if moved:
        shift_mm = max(np.linalg.norm(scan.centre - grid.centre) for scan in moved)
        notes.append(
            f"Resampled to the grid of the others, from up to {shift_mm:.1f} mm away: "
            f"{_frames(resampled)}."
        )
    usual, unmeasurable = unmeasurable_frames(pixels, frames_of)
    for numbers in grouped(sorted(unmeasurable), unmeasurable.get):
        notes.append(
            f"Outlined, but kept out of the curves: {_frames(numbers)}. {unmeasurable[numbers[0]]}"
        )
    return replace(
        series,
        protocol=usual.protocol,
        unmeasurable_frames=unmeasurable,
        resampled_frames=tuple(resampled),
        account=Account(notes=tuple(notes)),
    )


def _commonest_grid(scans: tuple[Scan, ...]) -> Scan:
    frames: dict[Scan, int] = {}
    for scan in scans:
        first = next((other for other in frames if _on_grid(scan, other)), scan)
        frames[first] = frames.get(first, 0) + scan.frames
    return max(frames, key=lambda scan: frames[scan])


def _on_grid(scan: Scan, grid: Scan) -> bool:
    assert scan.affine is not None
    assert grid.affine is not None
    return scan.shape[1:] == grid.shape[1:] and same_grid(scan.affine, grid.affine, grid.shape[1:])


def _to_scan(scan: Scan, grid: Scan) -> Array:
    """From the grid's (k, j, i, 1) to the scan's."""
    assert scan.affine is not None
    assert grid.affine is not None
    return np.linalg.solve(scan.affine, grid.affine)[np.ix_([2, 1, 0, 3], [2, 1, 0, 3])]


def _resampled(frame: Array, scan: Scan, grid: Scan) -> Array:
    """Linear, in the frame's data type. Beyond the scan's edge, the edge is repeated."""
    from scipy import ndimage

    return ndimage.affine_transform(
        frame, _to_scan(scan, grid), output_shape=grid.shape[1:], order=1, mode="nearest"
    )


def _dicom_images(
    frames_of: dict[Scan, list[int]], grid: Scan
) -> list[list[tuple[File, int]]] | None:
    """For each frame and slice of the grid, the nearest image."""
    images = {}
    centres = [(k, grid.shape[2] / 2, grid.shape[3] / 2, 1) for k in range(grid.slices)]
    for scan, numbers in frames_of.items():
        if scan.dicom_images is None:
            return None
        nearest = np.rint(centres @ _to_scan(scan, grid)[0]).clip(0, scan.slices - 1).astype(int)
        for number, own in zip(numbers, scan.dicom_images, strict=True):
            images[number] = [own[k] for k in nearest]
    return [images[number] for number in sorted(images)]


def _frames(numbers: list[int]) -> str:
    if len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
        return f"frames {numbers[0]} to {numbers[-1]}"
    return f"frame{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"

"""Sorts DICOM files into scans. What is wrong with one is recorded, and harms no other."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.errors import KidneyUNLSError, ReadError, reading
from ...core.series import check_affine, check_size
from ..exam.content import Content
from ..exam.likeness import why_elsewhere
from ..exam.scan import Scan, grouped, times_from
from ..sources import File, path_of
from .images import Image, NoImage, list_images
from .kinds import Kind
from .order import Stack, affine_of, by_frame, by_slice, check_grid
from .pixels import stored_pixels

_SAME_GEOMETRY = 1e-3  # in direction cosines, and in millimetres of pixel size
_TIME_POINTS = ("TemporalPosition", "AcquisitionNumber", "AcquisitionDateTime", "AcquisitionTime")
_WIDEST_GAP = 1.9  # slice thicknesses, from centre to centre: at 2, every other slice is left out


def dicom_scans(files: Sequence[File]) -> list[Scan]:
    """In the order of their series numbers. Files that are not DICOM are passed over."""
    images, scans = [], []
    kinds: dict[Hashable, Kind] = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pydicom's warnings quote values, which may be names
        for file in (file for file in files if file.name.upper() != "DICOMDIR"):
            try:
                with reading(path_of(file)):
                    found = list_images(file, kinds)
            except ReadError as fault:
                scans.append(Scan(files=[file], content=Content.NO_IMAGE, fault=fault))
                continue
            if isinstance(found, NoImage):
                lost = ReadError(path_of(file), found.cause) if found.cause else None
                scans.append(
                    replace(_described(found.kind, [file]), content=Content.NO_IMAGE, fault=lost)
                )
            else:
                images += found
        # A series is known by its number and description: some archives give each file a new UID.
        by_kind: dict[Kind, list[Image]] = {}
        for same in grouped(images, lambda image: id(image.kind)):
            by_kind.setdefault(same[0].kind, []).extend(same)
        scans += [
            scan for same in by_kind.values() for one in _by_plane(same) for scan in _scans(one)
        ]
    diffusion = {(s.study, s.series_number, s.description) for s in scans if s.contrast.b_value}
    scans = [
        replace(scan, content=Content.DIFFUSION)  # also its images without diffusion weighting
        if (scan.study, scan.series_number, scan.description) in diffusion and scan.slices
        else scan
        for scan in scans
    ]
    return sorted(scans, key=lambda s: (s.series_number or 0, s.description, _sort_key(s)))


def _sort_key(scan: Scan) -> tuple[float, ...]:
    """So that the list does not depend on the files' names."""
    contrast = scan.contrast
    first = 0 if scan.frame_numbers is None else scan.frame_numbers[0]
    settings = (contrast.te_ms, contrast.b_value, contrast.flip_deg, contrast.ti_ms)
    return (list(Content).index(scan.content), first, -scan.slices, *(one or 0 for one in settings))


def _by_plane(images: list[Image]) -> list[list[Image]]:
    """By orientation, pixel size and thickness. Images that lack them stay with the first."""
    planes: list[tuple[Array, list[Image]]] = []
    unplaced = []
    for same in grouped(images, lambda one: (one.orientation, one.pixel_spacing, one.thickness)):
        first = same[0]
        if first.orientation is None or first.pixel_spacing is None:
            unplaced += same
            continue
        own = np.array([*first.orientation, *first.pixel_spacing, first.thickness])
        near = (members for other, members in planes if np.abs(own - other).max() < _SAME_GEOMETRY)
        if (members := next(near, None)) is None:
            planes.append((own, same))
        else:
            members += same
    groups = sorted((members for _, members in planes), key=len, reverse=True) or [[]]
    groups[0] += unplaced
    return groups


def _scans(images: list[Image]) -> list[Scan]:
    """One scan; or, if the images make none, one for each series or time point that does."""
    whole = _scan(images)
    if whole.fault is None:
        return [whole]
    if len(series := grouped(images, lambda image: image.series)) > 1:
        scans = [_scan(part) for part in series]
        if all(scan.slices > 1 for scan in scans):
            return scans
    return next(filter(None, (_time_points(images, name) for name in _TIME_POINTS)), [whole])


def _time_points(images: list[Image], counter: str) -> list[Scan] | None:
    """The images by a counter or clock, if each part is the same volume, planned a little apart."""
    parts = grouped(images, lambda image: image.readings.get(counter))
    if len(parts) == 1 or len({len(part) for part in parts}) > 1:
        return None
    scans = [_scan(part) for part in parts]
    first = scans[0]
    if any(scan.fault or scan.frames > 1 or why_elsewhere(first, scan) for scan in scans):
        return None
    if all(np.array_equal(scan.centre, first.centre) for scan in scans):
        return None  # the fault has another cause
    # Other counters also count single slices, and packages of every other slice.
    gap_mm = first.extent_mm[2] / first.slices
    are_volumes = first.slices > 1 and gap_mm < _WIDEST_GAP * images[0].thickness
    return scans if are_volumes or counter == _TIME_POINTS[0] else None


def _scan(images: list[Image]) -> Scan:
    kind = images[0].kind
    scan = _described(kind, list(dict.fromkeys(image.file for image in images)))
    scan = replace(scan, shape=(1, len(images), *kind.size), dicom_images=[])
    placed = [one for one in images if one.position and one.orientation and one.pixel_spacing]
    try:
        with reading(path_of(images[0].file).parent):
            if kind.mosaic:
                scan = replace(scan, shape=(len(images), 1, *kind.size))
                raise KidneyUNLSError(
                    "Its slices are tiled into mosaics. Convert it to NIfTI first."
                )
            if placed:
                stack = by_slice(placed)
                check_affine(affine := affine_of(stack))
                shape = (max(map(len, stack)), len(stack), *kind.size)
                scan = replace(scan, shape=shape, affine=affine)
            _check_files(images, scan.shape)
            stack, clocks, numbers = by_frame(stack)
            check_grid(stack)
    except ReadError as fault:
        earliest = {  # so that it keeps its place among other phases
            name: np.full(scan.frames, min(one.readings.get(name, first) for one in images))
            for name, first in images[0].readings.items()
        }
        return replace(scan, fault=fault, clocks=earliest)
    frames = [list(frame) for frame in zip(*stack, strict=True)]
    return replace(
        scan,
        shape=(len(frames), *shape[1:]),
        affine=affine_of(stack),
        read=partial(_frames, frames),
        times=times_from(clocks),
        clocks=clocks,
        frame_numbers=numbers,
        dicom_images=[[(one.file, one.index_in_file) for one in frame] for frame in frames],
    )


def _check_files(images: list[Image], shape: tuple[int, ...]) -> None:
    check_size(shape)
    for image in images:
        if image.storage.truncated:
            raise ReadError(path_of(image.file), "The file is truncated.")
        for name in ("position", "orientation", "pixel_spacing"):
            if not getattr(image, name):
                raise ReadError(path_of(image.file), f"The image has no {name.replace('_', ' ')}.")


def _described(kind: Kind, files: list[File]) -> Scan:
    return Scan(
        files=files,
        content=kind.content,
        contrast=kind.contrast,
        image_type=kind.image_type,
        study=kind.study,
        series_number=kind.series_number,
        description=kind.description,
        family=re.sub(r"[\d.]+", "", kind.description),
        patient=kind.patient,
    )


def _frames(frames: Stack) -> Iterator[Array]:
    """Each frame, on one intensity scale; in the stored type if no image is rescaled."""
    every = [image for frame in frames for image in frame]
    philips = all(image.philips_scale for image in every)
    rescaled = philips or any((image.slope, image.intercept) != (1, 0) for image in every)
    unread = Counter(image.file for image in every)
    decoded: dict[File, Array] = {}  # files that must be decoded whole, until their last image

    def pixels(image: Image) -> Array:
        file, storage = image.file, image.storage
        with reading(path_of(file)):
            if storage.plain and isinstance(file, Path):
                values = stored_pixels(file, storage, image.index_in_file)[0]
            else:
                if file not in decoded:
                    decoded[file] = stored_pixels(file, storage)
                unread[file] -= 1
                values = (decoded[file] if unread[file] else decoded.pop(file))[image.index_in_file]
        if rescaled:
            values = values * np.float32(image.slope) + np.float32(image.intercept)
        if philips and image.philips_scale:  # Philips' true signal is value / (slope x scale)
            values /= image.slope * image.philips_scale
        return values

    for frame in frames:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            stacked = np.stack([pixels(image) for image in frame])
        yield stacked

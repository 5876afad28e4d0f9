"""Finds the DCE series among DICOM files and reads it."""

from __future__ import annotations

import warnings
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.errors import KidneyUNLSError, reading
from ...core.series import Series, check_size
from ..reading import pick
from .images import Image, list_images, stored_pixels
from .order import Stack, affine_of, by_frame, by_slice

_FEWEST_DYNAMIC_FRAMES = 4
_NOT_SIGNAL = {
    "P",
    "PHASE",
    "R",
    "REAL",
    "I",
    "IMAGINARY",
    "SUB",
    "SUBTRACTION",
    "DIFFUSION",
    "MIP",
}


def read_dicom(files: list[Path], given: Path, series: int | None) -> Series | None:
    """The series in `files`, or None if there is no DICOM image. `given` is what the user named."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pydicom's warnings quote values, which may be names
        images = []
        for file in files:
            with reading(file):
                images += list_images(file)
        groups = _group(images)
        if given.is_file():
            groups = [group for group in groups if any(image.path == given for image in group)]
        return _assemble(_choose(groups, given, series)) if groups else None


def _group(images: list[Image]) -> list[list[Image]]:
    """Sort images into candidate series; scanners that store one series a frame are rejoined."""
    stored: dict[object, list[list[Image]]] = defaultdict(list)
    for image in images:
        _join(stored[image.series, replace(image.kind, title="")], [image])
    groups: list[list[Image]] = []
    time_points: dict[object, list[list[Image]]] = defaultdict(list)
    for group in (group for planes in stored.values() for group in planes):
        if _frame_count(group) > 1:
            groups.append(group)
        else:
            corner = min(_place(image) for image in group)
            time_points[replace(group[0].kind, title=""), corner].append(group)
    for alike in time_points.values():
        groups += _rejoin(alike)
    return sorted(
        groups, key=lambda group: (group[0].counters.get("SeriesNumber", 0), _title(group))
    )


def _rejoin(alike: list[list[Image]]) -> list[list[Image]]:
    """Single volumes in one place are frames. If some share a moment, their titles sort them."""
    moments = {min(image.clocks.get("AcquisitionTime", 0) for image in group) for group in alike}
    by_title = defaultdict(list)
    for group in alike:
        by_title[group[0].kind.title if len(moments) < len(alike) else ""].append(group)
    rejoined: list[list[Image]] = []
    for frames in by_title.values():
        planes: list[list[Image]] = []
        for group in frames:
            _join(planes, group)
        rejoined += planes if len(frames) > 2 else frames
    return rejoined


def _join(planes: list[list[Image]], images: list[Image]) -> None:
    """Add images to the list that has their orientation and pixel size, or start one."""

    def agrees(ours: Array | None, theirs: Array | None) -> bool:
        return ours is None or theirs is None or bool(np.abs(ours - theirs).max() < 1e-3)

    new = images[0]
    for plane in planes:
        if agrees(plane[0].orientation, new.orientation) and agrees(
            plane[0].pixel_spacing, new.pixel_spacing
        ):
            plane.extend(images)
            return
    planes.append(list(images))


def _place(image: Image) -> tuple[float, ...]:
    return () if image.position is None else tuple(np.round(image.position, 1).tolist())


def _frame_count(group: list[Image]) -> int:
    moments = defaultdict(set)
    for image in group:
        moments[_place(image)].add((*image.clocks.values(), *image.counters.values()))
    return max(map(len, moments.values()))


def _choose(groups: list[list[Image]], given: Path, series: int | None) -> list[Image]:
    if series is None and len(groups) == 1:
        return groups[0]
    dynamic = [
        group
        for group in groups
        if _frame_count(group) >= _FEWEST_DYNAMIC_FRAMES
        and not _NOT_SIGNAL.intersection(group[0].kind.image_type)
        and "b" not in dict(group[0].kind.contrast)
    ]
    one_study = len({group[0].kind.study for group in groups}) == 1
    if series is None and len(dynamic) == 1 and one_study:
        return dynamic[0]
    return groups[pick([_title(group) for group in groups], given, series)]


def _title(group: list[Image]) -> str:
    first, frames = group[0], _frame_count(group)
    slices = len({_place(image) for image in group})
    facts = [
        f"series {first.dataset.get('SeriesNumber')} {first.dataset.get('SeriesDescription', '')}".strip(),
        f"{slices} slices x {frames} frames",
        *(f"{name} {number:g}" for name, number in first.kind.contrast),
        " ".join(first.kind.image_type[2:]),
    ]
    return ", ".join(filter(None, facts))


def _assemble(images: list[Image]) -> Series:
    if "MOSAIC" in images[0].kind.image_type:
        raise KidneyUNLSError("Its slices are tiled into mosaics. Convert it to NIfTI first.")
    stack, times = by_frame(by_slice(images))
    shape = (len(stack[0]), len(stack), *images[0].kind.size)
    check_size(shape)
    affine = affine_of(stack)
    sources = [[(image.path, image.index) for image in frame] for frame in zip(*stack, strict=True)]
    return Series(_pixels(stack, shape), affine, *times, dicom_images=sources)


def _pixels(stack: Stack, shape: tuple[int, ...]) -> Array:
    """The images on one intensity scale; in their stored type if none is rescaled."""
    by_file = defaultdict(list)
    for k, images in enumerate(stack):
        for frame, image in enumerate(images):
            by_file[image.path].append((frame, k, image))
    every = [image for images in stack for image in images]
    philips = all(image.philips_scale for image in every)
    rescaled = philips or any((image.slope, image.intercept) != (1, 0) for image in every)

    pixels = None
    for path, members in by_file.items():
        with reading(path):
            stored = stored_pixels(members[0][2])
        if pixels is None:
            pixels = np.empty(shape, np.float32 if rescaled else stored.dtype)
        elif not np.can_cast(stored.dtype, pixels.dtype):
            pixels = pixels.astype(np.float32)
        for frame, k, image in members:
            values = stored[image.index]
            if rescaled:
                values = values * np.float32(image.slope) + np.float32(image.intercept)
            if philips and image.philips_scale:  # Philips' true signal is value / (slope x scale)
                values /= image.slope * image.philips_scale
            pixels[frame, k] = values
    assert pixels is not None
    return pixels

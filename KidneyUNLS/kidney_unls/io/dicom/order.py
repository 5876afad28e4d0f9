"""Arranges a series' images by slice and frame, and finds their geometry and times."""

from __future__ import annotations

import numpy as np

from ...core.arrays import Array
from ...core.errors import KidneyUNLSError, ReadError, reading
from ...core.series import LPS_TO_RAS
from ...core.times import UNKNOWN, Times, credible
from .images import Image, stored_pixels

Stack = list[list[Image]]  # by slice, then by frame
_SAME_PLACE_MM = 0.1
_DAY_S = 86_400
_CLOCKS = ("AcquisitionTime", "TemporalPositionTimeOffset", "TriggerTime", "ContentTime")
_ORDERS = (
    "TemporalPosition",
    *_CLOCKS[:3],
    "AcquisitionNumber",
    "SeriesNumber",
    "InstanceNumber",
    "ContentTime",
)


def by_slice(images: list[Image]) -> Stack:
    """Group by position, along the slice normal, and drop copies of an image."""
    for image in images:
        for name in ("position", "orientation", "pixel_spacing"):
            if getattr(image, name) is None:
                raise ReadError(image.path, f"The image has no {name.replace('_', ' ')}.")
    depths = _positions(images) @ _normal(images[0])
    order = np.argsort(depths, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(depths[order]) > _SAME_PLACE_MM) + 1)
    return [_without_copies([images[n] for n in group]) for group in groups]


def by_frame(stack: Stack) -> tuple[Stack, Times]:
    """Sort each slice's images by time."""
    counts = [len(images) for images in stack]
    if len(set(counts)) > 1:
        raise KidneyUNLSError(
            f"An image is missing: slice {int(np.argmin(counts)) + 1} has {min(counts)} frames, "
            f"and others have {max(counts)}."
        )
    if counts[0] == 1:
        return stack, UNKNOWN
    readings = {name: table for name in _ORDERS if (table := _readings(stack, name)) is not None}
    for name, table in readings.items():
        rising = np.sort(table, axis=1)
        is_cardiac = name == "TriggerTime" and credible(rising[0], name)[0] is None
        if (np.diff(rising) > 0).all() and not is_cardiac:
            break
    else:
        raise KidneyUNLSError("Nothing in the files tells the order of the frames.")
    order = np.argsort(table, axis=1)
    readings = {name: np.take_along_axis(table, order, 1) for name, table in readings.items()}
    steps = readings.get("TemporalPosition")
    if name == "TemporalPosition" and (steps != readings[name][0]).any():
        raise KidneyUNLSError("An image is missing: the slices do not share the same time points.")
    if name in _CLOCKS and (rising.max(axis=0)[:-1] >= rising.min(axis=0)[1:]).any():
        raise KidneyUNLSError("An image is missing: the slices do not share the same time points.")
    return [[images[n] for n in own] for images, own in zip(stack, order, strict=True)], _times(
        readings
    )


def affine_of(stack: Stack) -> Array:
    """From (i, j, k) to RAS."""
    first = stack[0][0]
    assert first.orientation is not None
    assert first.pixel_spacing is not None
    positions = np.array([_positions(images) for images in stack])
    step = _normal(first) * first.thickness
    if len(stack) > 1:
        gaps = np.linalg.norm(np.diff(positions[:, 0], axis=0), axis=1)
        if np.ptp(gaps) > 0.05 * gaps.min() + _SAME_PLACE_MM:
            raise KidneyUNLSError(
                f"A slice is missing: the gaps between slices run from {gaps.min():.1f} "
                f"to {gaps.max():.1f} mm."
            )
        step = (positions[-1, 0] - positions[0, 0]) / (len(stack) - 1)
    expected = positions[0, 0] + np.arange(len(stack))[:, None, None] * step
    if np.abs(positions - expected).max() > first.pixel_spacing.min() / 2:
        raise KidneyUNLSError("The images do not all lie on one grid: their positions change.")
    between_rows, between_columns = first.pixel_spacing
    along_row, down = first.orientation[:3] * between_columns, first.orientation[3:] * between_rows
    affine = np.eye(4)
    affine[:3] = np.column_stack([along_row, down, step, positions[0, 0]])
    return LPS_TO_RAS @ affine


def _times(readings: dict[str, Array]) -> Times:
    """The most trusted clock that advances. A frame's time is that of its first slice."""
    clocks = [
        credible(readings[name].min(axis=0), f"DICOM {name}")
        for name in _CLOCKS
        if name in readings
    ]
    running = [(times - times[0], source) for times, source in clocks if times is not None]
    if not running:
        return UNKNOWN
    times, source = running[0]
    if np.array_equal(times, np.rint(times)):  # whole seconds: take a finer clock that agrees
        for finer, its_source in running[1:]:
            if 0 < np.abs(finer - times).max() <= 1 and its_source != "DICOM ContentTime":
                return finer, its_source
    return np.round(times, 6), source


def _readings(stack: Stack, name: str) -> Array | None:
    """One attribute of every image, by slice; None if an image lacks it."""
    table = np.array(
        [
            [image.clocks.get(name, image.counters.get(name, np.nan)) for image in images]
            for images in stack
        ]
    )
    if np.isnan(table).any():
        return None
    if name in ("AcquisitionTime", "ContentTime") and np.ptp(table) > _DAY_S / 2:  # midnight
        table[table < _DAY_S / 2] += _DAY_S
    return table


def _without_copies(images: list[Image]) -> list[Image]:
    kept: dict[object, Image] = {}
    for image in images:
        twin = kept.setdefault((*image.clocks.items(), *image.counters.items()), image)
        if twin is not image and not _same_pixels(image, twin):
            raise ReadError(image.path, "A different image claims the same slice and moment.")
    return list(kept.values())


def _same_pixels(first: Image, second: Image) -> bool:
    if first.index > 0:  # the files' first images were compared already
        return True
    with reading(first.path):
        return np.array_equal(stored_pixels(first), stored_pixels(second))


def _positions(images: list[Image]) -> Array:
    return np.array([image.position for image in images])


def _normal(image: Image) -> Array:
    assert image.orientation is not None
    return np.cross(image.orientation[:3], image.orientation[3:])

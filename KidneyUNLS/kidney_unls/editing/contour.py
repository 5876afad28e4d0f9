"""Turns a closed curve, drawn on a slice, into voxels."""

from __future__ import annotations

import numpy as np

from ..core.arrays import Array, Box, Mask
from ..core.errors import KidneyUNLSError


def inside_contour(points: Array, affine: Array, shape: tuple[int, ...]) -> Mask:
    """The voxels (k, j, i) inside a contour, extended through all slices.

    Args:
        points: The contour's corners (n, 3), in RAS millimetres.
        affine: The series' own.
        shape: That of the series' pixels, or of one frame.

    Example:
        >>> inside = inside_contour(points, series.affine, series.pixels.shape)
    """
    section, _ = contour_section(points, affine, shape)
    return np.broadcast_to(section, shape[-3:])


def contour_section(points: Array, affine: Array, shape: tuple[int, ...]) -> tuple[Mask, Box]:
    """The voxels inside the contour on its own slice, and that slice's box in the frame."""
    points, shape = np.asarray(points, float), shape[-3:]
    if points.ndim != 2 or points.shape[1] != 3 or len(points) < 3 or not np.isfinite(points).all():
        raise KidneyUNLSError("A contour needs at least three points.")
    index = (np.linalg.solve(affine[:3, :3], (points - affine[:3, 3]).T).T)[:, ::-1]
    axis = shape.index(1) if 1 in shape else int(np.ptp(index, axis=0).argmin())
    number = int(np.clip(np.rint(index[:, axis].mean()), 0, shape[axis] - 1))
    rows, columns = (size for other, size in enumerate(shape) if other != axis)
    section = _fill(np.delete(index, axis, axis=1), rows, columns)
    box = tuple(slice(number, number + 1) if n == axis else slice(None) for n in range(3))
    return np.expand_dims(section, axis), box


def _fill(polygon: Array, rows: int, columns: int) -> Mask:
    """A pixel is inside if an odd number of edges cross its row before it."""
    start, end = polygon, np.roll(polygon, -1, axis=0)
    row, edge = np.nonzero((start[:, 0] <= (y := np.arange(rows)[:, None])) != (end[:, 0] <= y))
    along = (row - start[edge, 0]) / (end[edge, 0] - start[edge, 0])
    column = np.ceil(start[edge, 1] + along * (end[edge, 1] - start[edge, 1]))
    crossings = np.zeros((rows, columns + 1), np.uint8)
    np.add.at(crossings, (row, np.clip(column, 0, columns).astype(int)), 1)
    return np.asarray(np.cumsum(crossings[:, :-1], axis=1, dtype=np.uint8) % 2 == 1)

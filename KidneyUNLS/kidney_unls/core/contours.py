"""Turns a closed curve, drawn on a slice, into voxels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .arrays import Array, Box, Mask
from .errors import KidneyUNLSError
from .grid import WorkingGrid
from .kidney_grid import KidneyGrid


@dataclass(frozen=True, eq=False)
class Section:
    """A contour on its slice of the upright input."""

    axis: int
    corners: Array  # (n, 3), as indices

    @classmethod
    def of(cls, points: Array, grid: WorkingGrid) -> Section:
        corners = grid.upright_index(_checked(points))
        return cls(_axis(corners, tuple(grid.upright_shape)), corners)

    def number(self, shape: Sequence[int] | Array) -> int:
        """Its slice's index in a volume of that shape."""
        return int(np.clip(np.rint(self.corners[:, self.axis].mean()), 0, shape[self.axis] - 1))

    def moved(self, shift: Array) -> Section:
        return Section(self.axis, self.corners + shift)

    def on_its_slice(self, shape: tuple[int, ...]) -> Mask:
        """Its inside, in a volume of that shape. A single slice counts as of any thickness."""
        inside, depth = np.zeros(shape, bool), self.corners[:, self.axis].mean()
        if shape[self.axis] > 1 and not -1 < depth < shape[self.axis]:
            return inside
        np.moveaxis(inside, self.axis, 0)[self.number(shape)] = _inside(
            self.corners, self.axis, shape
        ).squeeze(self.axis)
        return inside

    def on(self, own: KidneyGrid, motion: Array) -> Mask:
        """Its inside on a kidney's grid, one voxel thick. `motion` is that of its frame."""
        return _inside(own.index(self.corners, motion), self.axis, own.shape)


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
    shape = shape[-3:]
    index = (np.linalg.solve(affine[:3, :3], (_checked(points) - affine[:3, 3]).T).T)[:, ::-1]
    axis = _axis(index, shape)
    number = Section(axis, index).number(shape)
    box = tuple(slice(number, number + 1) if n == axis else slice(None) for n in range(3))
    return _inside(index, axis, shape), box


def _checked(points: Array) -> Array:
    points = np.asarray(points, float)
    if points.ndim != 2 or points.shape[1] != 3 or len(points) < 3 or not np.isfinite(points).all():
        raise KidneyUNLSError("A contour needs at least three points.")
    return points


def _axis(corners: Array, shape: tuple[int, ...]) -> int:
    """The axis across the slice that the contour lies on."""
    return shape.index(1) if 1 in shape else int(np.ptp(corners, axis=0).argmin())


def _inside(corners: Array, axis: int, shape: tuple[int, ...]) -> Mask:
    rows, columns = np.delete(shape, axis)
    return np.expand_dims(fill_polygon(np.delete(corners, axis, axis=1), rows, columns), axis)


def fill_polygon(polygon: Array, rows: int, columns: int) -> Mask:
    """A pixel is inside if an odd number of edges cross its row before it."""
    start, end = polygon, np.roll(polygon, -1, axis=0)
    row, edge = np.nonzero((start[:, 0] <= (y := np.arange(rows)[:, None])) != (end[:, 0] <= y))
    along = (row - start[edge, 0]) / (end[edge, 0] - start[edge, 0])
    column = np.ceil(start[edge, 1] + along * (end[edge, 1] - start[edge, 1]))
    crossings = np.zeros((rows, columns + 1), np.uint8)
    np.add.at(crossings, (row, np.clip(column, 0, columns).astype(int)), 1)
    return np.asarray(np.cumsum(crossings[:, :-1], axis=1, dtype=np.uint8) % 2 == 1)

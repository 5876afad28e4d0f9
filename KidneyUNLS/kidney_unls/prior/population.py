"""The population's shape prior (eqs. 9-10), and its affine registration to a kidney.

Shapes are compared in a canonical frame, where each has its centroid at 0, its principal axes
along the grid and unit variance. That fixes the affine map except for reflections and, in
rounded sections, for the order of the axes; those are searched.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Mask
from ..core.grid import WorkingGrid

_SIZE = 41  # samples along each canonical axis
_REACH = 3.2  # standard deviations from the centre to the grid's edge
_STEP = 2 * _REACH / (_SIZE - 1)
_MAX_POINTS = 2000


def label_probability(count: Array, shapes: int, beta: float = 1.0) -> Array:
    """The probability of kidney where `count` of `shapes` aligned shapes are kidney."""
    labels = 2
    observed = np.where((count == 0) | (count == shapes), 1, 2)
    seen_share = shapes / (shapes + labels - observed)
    seen = (count + beta) / (shapes + beta * observed) * seen_share  # eq. 9
    unseen = 1 - seen_share  # eq. 10, with one label unobserved
    return np.where(count == 0, unseen, seen).astype(np.float32)


@dataclass(frozen=True)
class ShapePrior:
    """How many of `shapes` kidneys cover each point of the canonical frame (2D or 3D)."""

    count: Array
    shapes: int

    @classmethod
    def build(cls, masks: Sequence[Mask]) -> ShapePrior:
        """Register each mask (isotropic voxels) to the sum of those before it, and count."""
        dimensions = masks[0].ndim
        grid = (np.indices((_SIZE,) * dimensions).reshape(dimensions, -1).T * _STEP) - _REACH
        count = np.zeros((_SIZE,) * dimensions, np.uint16)
        for mask in masks:
            centre, matrix = _register(mask, np.ones(dimensions), count)
            index = grid @ np.linalg.inv(matrix) + centre
            covered = ndimage.map_coordinates(mask.astype(np.float32), index.T, order=1) > 0.5
            count += covered.reshape(count.shape)
        return cls(count, len(masks))

    def registered_to(self, mask: Mask, spacing: Sequence[float], beta: float = 1.0) -> Array:
        """The prior's probability of kidney on the grid of `mask`, a kidney that was found."""
        centre, matrix = _register(mask, np.asarray(spacing), self.count)
        to_prior = matrix.T / _STEP
        probability = label_probability(self.count, self.shapes, beta)
        offset = _REACH / _STEP - to_prior @ centre
        moved: Array = ndimage.affine_transform(
            probability, to_prior, offset, mask.shape, order=1, mode="nearest"
        )
        return moved

    def on_grid(self, body: Mask, grid: WorkingGrid, beta: float = 1.0) -> Array:
        """The same for a mask (slice, row, column) on the working grid, which may be one slice."""
        own = body[0] if grid.dimensions == 2 else body
        return self.registered_to(own, grid.solver_spacing, beta).reshape(body.shape)


def _register(mask: Mask, spacing: Array, count: Array) -> tuple[Array, Array]:
    """`centre` and `matrix` such that (index - centre) @ matrix lies best over `count`."""
    index = np.argwhere(mask)
    centre = index.mean(axis=0)
    offsets = (index - centre) * spacing
    # A voxel's own spread keeps a flat part invertible.
    variances, axes = np.linalg.eigh(offsets.T @ offsets / len(index) + np.diag(spacing**2 / 12))
    whiten = spacing[:, None] * axes / np.sqrt(variances)
    sample = (index - centre)[:: len(index) // _MAX_POINTS + 1]
    matrices = np.array([whiten @ turn for turn in _turns(np.sqrt(variances))])
    cells = np.clip(np.rint((sample @ matrices + _REACH) / _STEP).astype(int), 0, _SIZE - 1)
    return centre, matrices[count[tuple(np.moveaxis(cells, -1, 0))].sum(axis=1).argmax()]


def _turns(lengths: Array) -> Iterator[Array]:
    """Reflections, and exchanges of axes that are nearly equally long."""
    for order in map(list, permutations(range(len(lengths)))):
        if np.allclose(lengths[order], lengths, rtol=0.3):
            for signs in product((1, -1), repeat=len(lengths)):
                yield np.eye(len(lengths))[:, order] * signs

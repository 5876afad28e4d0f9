"""Divides a candidate that is two kidneys: a horseshoe, or a graft that touches a native kidney."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Mask
from ..core.grid import WorkingGrid

_SURE = 0.8  # a probability; only such opinions mark a half
_LEAST_SHARE = 0.1  # of the voxels; a smaller half is noise
_NECK = 0.8  # of the thinner half's thickness; one kidney has no such waist
_ABREAST_MM = 35.0  # a horseshoe's halves lie at least this far apart, from right to left
_ROUNDS = 4  # of fitting the ellipsoids, by when they have settled


def territories(seed: Mask, opinions: Array, grid: WorkingGrid) -> list[Mask]:
    """The part of the grid that each of two kidneys may take; none if `seed` is one kidney.

    `opinions` (voxels of the seed, 2) are the network's, on transplant and on the midline's side.
    """
    points = np.argwhere(seed) * grid.spacing
    transplant, midline_onward = opinions.T
    graft, native = transplant > _SURE, transplant < 1 - _SURE
    if _both_count(graft, native):
        return _at_the_neck(seed, points, [graft, native], grid)
    # Each half of a horseshoe has the midline on the side of the other.
    before, beyond = native & (midline_onward > _SURE), native & (midline_onward < 1 - _SURE)
    if _both_count(before, beyond) and _offset(points, before, beyond)[2] > _ABREAST_MM:
        # The opinions are too coarse to place the midline.
        midline = np.percentile(points[:, 2], (2, 98)).mean()
        first = np.broadcast_to(np.arange(seed.shape[2]) * grid.spacing[2] < midline, seed.shape)
        return [first, ~first]
    return []


def _both_count(*halves: Mask) -> bool:
    return all(half.mean() > _LEAST_SHARE for half in halves)


def _offset(points: Array, first: Mask, second: Mask) -> Array:
    return np.asarray(points[second].mean(axis=0) - points[first].mean(axis=0))


def _at_the_neck(seed: Mask, points: Array, halves: list[Mask], grid: WorkingGrid) -> list[Mask]:
    """The opinions are coarse, but two ellipsoids fitted to the halves meet at the neck."""
    everywhere = np.moveaxis(np.indices(seed.shape), 0, -1) * grid.spacing
    for _ in range(_ROUNDS):
        first = np.less(*(_mahalanobis(everywhere, points[half]) for half in halves))
        halves = [first[seed], ~first[seed]]
        if not _both_count(*halves):
            return []
    depth = ndimage.distance_transform_edt(seed, grid.spacing)
    neck = depth[first & ndimage.binary_dilation(~first)].max(initial=0)
    return [first, ~first] if neck < _NECK * min(depth[first].max(), depth[~first].max()) else []


def _mahalanobis(places: Array, cloud: Array) -> Array:
    """The squared Mahalanobis distance from the cloud."""
    offsets = places - cloud.mean(axis=0)
    precision = np.linalg.inv(np.cov(cloud.T) + np.eye(3))
    return np.asarray((offsets @ precision * offsets).sum(axis=-1))

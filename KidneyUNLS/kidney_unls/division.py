"""Divides a find that is two kidneys: a horseshoe, or a graft that touches a native kidney."""

from __future__ import annotations

import numpy as np

from .arrays import Array, Mask
from .grid import WorkingGrid

_SURE = 0.8
_LEAST_SHARE = 0.1
_APART_MM = 55.0  # the centres of one kidney's halves lie closer
_ROUNDS = 4


def territories(seed: Mask, opinions: Array, grid: WorkingGrid) -> list[Mask]:
    """The part of the grid that each of two kidneys may take; none if `seed` is one kidney.

    `opinions` (voxels of the seed, 2) are the network's, on transplant and on the midline's side.
    """
    points = np.argwhere(seed) * grid.spacing
    transplant, midline_onward = opinions.T
    for opinion in (transplant, np.where(transplant < 0.5, midline_onward, 0.5)):
        halves = [opinion > _SURE, opinion < 1 - _SURE]
        if min(half.mean() for half in halves) < _LEAST_SHARE:
            continue
        if (
            np.linalg.norm(points[halves[0]].mean(axis=0) - points[halves[1]].mean(axis=0))
            < _APART_MM
        ):
            continue
        # The opinions are coarse. Two ellipsoids fitted to the halves meet at the neck.
        everywhere = np.moveaxis(np.indices(seed.shape), 0, -1) * grid.spacing
        for _ in range(_ROUNDS):
            first = _remoteness(everywhere, points[halves[0]]) < _remoteness(
                everywhere, points[halves[1]]
            )
            halves = [first[seed], ~first[seed]]
            if min(half.mean() for half in halves) < _LEAST_SHARE:
                break
        else:
            return [first, ~first]
    return []


def _remoteness(places: Array, cloud: Array) -> Array:
    """The squared distance from the cloud's centre, in units of its spread in that direction."""
    offsets = places - cloud.mean(axis=0)
    precision = np.linalg.inv(np.cov(cloud.T) + np.eye(3))
    return np.asarray((offsets @ precision * offsets).sum(axis=-1))

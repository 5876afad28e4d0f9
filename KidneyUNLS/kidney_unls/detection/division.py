"""Divides a region that is two kidneys: a horseshoe, or a graft that touches a native kidney.

Each way of cutting it is scored by the classifier, against 0 for leaving it whole.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Mask, bounding_box
from ..core.grid import WorkingGrid
from .odds import log_odds, score

_ROUNDS = 4  # of fitting the ellipsoids, by when they have settled

Side = Callable[[Array], Mask]  # whether points (..., 3), in mm, lie on the first side of a cut


@dataclass(frozen=True)
class Cut:
    side: Side
    terms: dict[str, float]  # what the classifier's weights multiply

    def territories(self, grid: WorkingGrid) -> list[Mask]:
        """The part of the grid that each of the two kidneys may take."""
        first = self.side(np.moveaxis(np.indices(grid.shape), 0, -1) * grid.spacing)
        return [first, ~first]


def territories(
    cuts: list[Cut], grid: WorkingGrid, weights: Mapping[str, float]
) -> Sequence[Mask | None]:
    """Those of the likeliest cut; a lone None if the region is likelier to be one kidney."""
    best = max(cuts, key=lambda cut: score(weights, cut.terms), default=None)
    return best.territories(grid) if best and score(weights, best.terms) > 0 else [None]


def possible_cuts(seed: Mask, grafted: Array, onward: Array, grid: WorkingGrid) -> list[Cut]:
    """From the network's opinions at the seed's voxels, on transplant and on the midline's side."""
    points, inside = np.argwhere(seed) * grid.spacing, seed[bounding_box(seed)]
    padded = np.pad(inside, [(int(length > 1),) * 2 for length in grid.shape])
    depth = ndimage.distance_transform_edt(padded, grid.spacing)[padded]
    # Each half of a horseshoe has the midline on the side of the other.
    ways = {
        "horseshoe": (_at_the_midline(points), onward * (1 - grafted) + grafted / 2),
        "touching graft": (_at_the_neck(points, grafted > 0.5), grafted),
    }
    cuts = []
    for kind, (side, opinion) in ways.items():
        if side is None or not _has_both(first := side(points)):
            continue
        own = np.zeros_like(inside)
        own[inside] = first
        border = first & ndimage.binary_dilation(inside & ~own)[inside]
        terms = {  # none depends on size, or a huge kidney would be cut for that alone
            "constant": 1,
            "opinions differ": min(
                log_odds(opinion[first].mean()), -log_odds(opinion[~first].mean())
            ),
            "evenness": np.log(4 * first.mean() * (1 - first.mean())),
            "neck": 3 * depth[border].max(initial=0) / min(depth[first].max(), depth[~first].max()),
        }
        cuts.append(Cut(side, {f"{kind}: {name}": float(one) for name, one in terms.items()}))
    return cuts


def _has_both(first: Mask) -> bool:
    return bool(first.any() and not first.all())


def _at_the_midline(points: Array) -> Side:
    """The opinions are too coarse to place it."""
    midline = np.percentile(points[:, 2], (2, 98)).mean()
    return lambda places: places[..., 2] < midline


def _at_the_neck(points: Array, first: Mask) -> Side | None:
    """The opinions are coarse, but two ellipsoids fitted to the halves meet at the neck."""
    for _ in range(_ROUNDS):
        if not _has_both(first):
            return None
        first = (side := _nearer(points[first], points[~first]))(points)
    return side


def _nearer(first: Array, second: Array) -> Side:
    return lambda places: _mahalanobis(places, first) < _mahalanobis(places, second)


def _mahalanobis(places: Array, cloud: Array) -> Array:
    """The squared Mahalanobis distance from the cloud."""
    offsets = places - cloud.mean(axis=0)
    precision = np.linalg.inv(np.cov(cloud.T, bias=True) + np.eye(3))
    return np.asarray((offsets @ precision * offsets).sum(axis=-1))

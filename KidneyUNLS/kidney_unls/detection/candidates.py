"""Finds where the kidneys are, from a few whole frames."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Box, Mask, bounding_box
from ..core.grid import WorkingGrid
from ..motion.tracking import reach_mm
from ..network.inference import GRAFTED, KIDNEY, MIDLINE_ONWARD, mean_outputs
from .division import Cut, possible_cuts, territories
from .maps import KeyFrames

_SMALLEST = {2: 250, 3: 8000}  # mm2 and mm3; a failed kidney can shrink to 10 mL
_SEED_LEVEL = 0.3  # a probability; low, since breathing smears the mean over frames
_SEED_BLUR_MM = 2.5  # joins the specks of one region
_MOST_CANDIDATES = 5  # three kidneys, and two mistakes
_BOX_REACH = 0.75  # of the farthest breath; the seed already spans part of it
_BESIDE_MM = 10.0  # how far one frame's map may lie outside the seed
_WHOLE_SLAB_MM = 32.0  # a thinner slab holds only part of the smallest kidney


@dataclass(frozen=True, eq=False)
class Candidate:
    """Something that the network takes for a kidney on several frames."""

    box: Box  # room for the kidney and its breathing
    reference: int  # the frame on which it is clearest
    template: Array  # its probability on that frame, within the box
    grafted: float  # the network's probabilities
    midline_onward: float
    territory: Mask | None = None  # within the box, if it was divided from another kidney


def detect(
    key_frames: KeyFrames, grid: WorkingGrid, division: Mapping[str, float]
) -> list[Candidate]:
    """The candidates, strongest first. `division` holds the classifier's weights for cuts."""
    described = (
        _describe(seed, territory, key_frames, grid)
        for seed, cuts in regions(key_frames, grid)
        for territory in territories(cuts, grid, division)
    )
    return list(islice(described, _MOST_CANDIDATES))


def regions(key_frames: KeyFrames, grid: WorkingGrid) -> Iterator[tuple[Mask, list[Cut]]]:
    """What the network marks, strongest first, each with the ways in which it might be two."""
    maps = key_frames.outputs[..., KIDNEY]
    clearer_half = np.sort(maps, axis=0)[len(maps) // 2 :].mean(axis=0)
    for seed in _seeds(clearer_half, grid):
        opinions = mean_outputs(key_frames.outputs[:, seed])
        yield seed, possible_cuts(seed, opinions[:, GRAFTED], opinions[:, MIDLINE_ONWARD], grid)


def size_of(mask: Mask, grid: WorkingGrid) -> float:
    """The size of a mask as a multiple of the smallest kidney that is looked for."""
    in_slab = (
        1 if grid.dimensions == 2 else min(grid.shape[0] * grid.spacing[0] / _WHOLE_SLAB_MM, 1)
    )
    return float(mask.sum() * np.prod(grid.solver_spacing) / (_SMALLEST[grid.dimensions] * in_slab))


def surroundings(mask: Mask, grid: WorkingGrid, margin_mm: Array | float) -> Array:
    """1 on the mask and for `margin_mm` around it, else 0."""
    size = 2 * grid.voxels(margin_mm) + 1
    return np.asarray(ndimage.maximum_filter(mask, size), np.float32)


def _seeds(mean: Array, grid: WorkingGrid) -> list[Mask]:
    parts, _ = ndimage.label(
        ndimage.gaussian_filter(mean, _SEED_BLUR_MM / grid.spacing) > _SEED_LEVEL
    )
    weight = np.bincount(parts.ravel(), (mean**2).ravel())[1:]
    seeds = (parts == part + 1 for part in np.argsort(-weight)[: 2 * _MOST_CANDIDATES])
    return [seed for seed in seeds if size_of(seed, grid) >= 1]


def _describe(
    seed: Mask, territory: Mask | None, key_frames: KeyFrames, grid: WorkingGrid
) -> Candidate:
    seed = seed if territory is None else seed & territory
    box = bounding_box(seed, grid.voxels(reach_mm(grid) * _BOX_REACH))
    outputs, inside = key_frames.outputs[:, *box], seed[box]
    maps = outputs[..., KIDNEY] * surroundings(inside, grid, _BESIDE_MM)
    if territory is not None:
        maps *= (territory := territory[box])
    mean = maps.mean(axis=0)
    likeness = (maps * mean).sum(axis=(1, 2, 3)) / (maps + mean).sum(axis=(1, 2, 3))
    best = int(likeness.argmax())
    kind = np.average(outputs[:, inside].reshape(-1, 3), axis=0, weights=maps[:, inside].ravel())
    return Candidate(
        box,
        int(key_frames.numbers[best]),
        maps[best],
        kind[GRAFTED],
        kind[MIDLINE_ONWARD],
        territory,
    )

"""The last stage: the level set turns the evidence into labels on the series' own grid."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from math import prod

import numpy as np

from .core.arrays import Array, Box, Mask, bounding_box, nested
from .core.grid import WorkingGrid
from .core.parallel import in_threads
from .core.progress import Progress, silent
from .core.segmentation import Evidence, Kidney, Segmentation
from .level_set import LevelSet

_CHUNK_VOXELS = 100_000  # frames are solved side by side, as many as stay in the cache
_SOLVER_MARGIN_MM = 7.5  # room for the front outside where the force is positive


def settle(
    evidence: Evidence, progress: Progress = silent, frames: Collection[int] | None = None
) -> Segmentation:
    """Run the level set to convergence. The user's outlines stand as drawn.

    If only some `frames` are wanted, they come out exactly as in a whole run; others may be empty.
    """
    labels = np.zeros(evidence.shape, np.uint8)
    upright = evidence.grid.upright(labels)
    edited = []
    for number, kidney in enumerate(evidence.kidneys):
        for frame, box, inside in _outlines(
            kidney, evidence, range(len(labels)) if frames is None else frames
        ):
            progress("Level set", (number + frame / len(labels)) / len(evidence.kidneys))
            if frame in kidney.edits:
                outline = np.zeros(upright.shape[1:], bool)
                outline[box] = inside
                kidney.edits[frame].apply(outline)
                edited.append((frame, outline, kidney.label))
            else:
                np.copyto(upright[frame][box], kidney.label, where=inside)
    for frame, outline, label in edited:
        upright[frame][outline] = label
    progress("Level set", 1)
    return Segmentation(labels, evidence)


def evolve(evidence: Evidence, frame: int, start: Mask) -> Iterator[Mask]:
    """Yield the level set's iterates on one frame, as masks (k, j, i).

    Args:
        evidence: A result's `evidence`.
        frame: The frame's number, from 0.
        start: The voxels (k, j, i) inside the start contour.

    Example:
        >>> start = inside_contour(points, series.affine, series.pixels.shape)
        >>> masks = list(evolve(result.evidence, 12, start))
    """
    grid = evidence.grid
    force = np.full(grid.shape, -1, np.float32)
    for kidney in evidence.kidneys:
        own = kidney.force_on(slice(frame, frame + 1))[0]
        np.maximum(force[kidney.box], own, out=force[kidney.box])
    inside = grid.shrink(start) > 0.5
    box = _solver_box(inside | (force > 0), grid)
    spatial = force[box].shape[-grid.dimensions :]
    solver = LevelSet(
        force[box].reshape(spatial),
        grid.solver_spacing,
        evidence.settings,
        inside[box].reshape(spatial),
    )
    target, fields = grid.enlarge((phi.reshape(force[box].shape) for phi in solver.iterates()), box)
    for phi in fields:
        mask = np.zeros(start.shape, bool)
        grid.upright(mask)[target] = phi > 0
        yield mask


def _outlines(
    kidney: Kidney, evidence: Evidence, frames: Collection[int]
) -> Iterator[tuple[int, Box, Mask]]:
    """For each frame: its number, and the kidney's mask within a box of the upright input."""
    grid, settings = evidence.grid, evidence.settings
    chunk = max(_CHUNK_VOXELS // prod(kidney.probability.shape[1:]), 1)

    def solve(start: int) -> list[tuple[int, Box, Mask]]:
        force = kidney.force_on(slice(start, start + chunk))
        inner = _solver_box(force.max(axis=0) > 0, grid)
        phi: Array = force[:, *inner]
        if evidence.method.level_set:
            phi = LevelSet(phi, grid.solver_spacing, settings).settle()
        target, fields = grid.enlarge(phi, nested(kidney.box, inner))
        return [(frame, target, field > 0) for frame, field in enumerate(fields, start)]

    for outlines in in_threads(solve, sorted({frame - frame % chunk for frame in frames})):
        yield from outlines


def _solver_box(mask: Array, grid: WorkingGrid) -> Box:
    return bounding_box(mask if mask.any() else ~mask, grid.voxels(_SOLVER_MARGIN_MM))

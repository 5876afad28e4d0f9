"""The level set's iterates, for the user to watch."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .core.arrays import Array, Box, Mask
from .core.masks import cropped
from .core.prompts import Contour
from .core.segmentation import Detail, Evidence, Segmentation
from .level_set import LevelSet
from .outlining import own_level_set, settle, solver_box


def watch(
    result: Segmentation, label: int, frame: int | None = None, points: Array | None = None
) -> Iterator[tuple[int, Box, Mask]]:
    """Yield the run that gave one kidney's outlines: (frame, box (k, j, i), mask in the box).

    The front travels from the kidney's contour, and then follows it through the other frames.

    Args:
        result: The segmentation.
        label: 1 right kidney, 2 left, 3 transplant.
        frame: For a kidney that was found automatically: the frame on which to start.
        points: For such a kidney: a contour (n, 3) to start from, in RAS millimetres.

    Example:
        >>> for frame, box, mask in watch(segment_contour(series, points), 1):
        ...     print(frame, mask.sum())
    """
    evidence, kidney = result.evidence, result.evidence.kidney(label)
    start = kidney.contour or (None if points is None else Contour(points, frame or 0))
    first = start.frame if start else frame or 0
    if start and (detail := kidney.detail):
        if not kidney.contour:
            detail = _widened(detail, start.points, kidney.motion[first])
        shown = np.empty(0, bool)
        for phi in own_level_set(kidney, detail, evidence, start).iterates():
            box, (field,) = detail.grid.to_input(phi[None], kidney.motion[[first]])
            if not np.array_equal(inside := field > 0, shown):
                mask = np.zeros(evidence.shape[1:], bool)
                evidence.grid.upright(mask)[box] = shown = inside
                yield first, *cropped(mask)
    for number in np.roll(np.arange(len(result.labels)), -first).tolist():
        yield number, *cropped(result.labels[number] == label)


def evolve(evidence: Evidence, frame: int, start: Mask) -> Iterator[Mask]:
    """Yield masks (k, j, i) of one front that travels from anywhere to all of a frame's kidneys.

    It is solved on the working grid, and ends on the frame's labels.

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
    box = solver_box(inside | (force > 0), grid)
    solver = LevelSet(force[box], grid.solver_spacing, evidence.settings, inside[box])
    target, fields = grid.enlarge(solver.iterates(), box)
    for phi in fields:
        mask = np.zeros(start.shape, bool)
        grid.upright(mask)[target] = phi > 0
        yield mask
    yield settle(evidence).labels[frame] > 0


def _widened(detail: Detail, points: Array, motion: Array) -> Detail:
    """With room for a contour. What is added is flat ground outside the kidney."""
    own = detail.grid
    wider = own.including(own.working.upright_index(points), motion)
    maps = np.stack([own.pasted(detail.prior, detail.prior.min()), own.pasted(detail.edges, 255)])
    return Detail(wider, *wider.from_input(maps, np.zeros((2, 3))))

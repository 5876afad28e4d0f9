"""Gives a kidney a new prior, as it lies on one frame, and so a new outline on all of them.

Maps here cover the whole upright frame, and run from 0 to 1.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Mask, bounding_box, corners, enclosing, reframe
from ..core.grid import WorkingGrid
from ..core.kidney_grid import KidneyGrid
from ..core.segmentation import Kidney, to_bytes
from ..core.series import Series
from ..motion.tracking import edges, move, reach_mm, track
from ..prior.detail import detail_of

_SEAM_MM = 4.0  # frames give up their own outlines this far around a change
_ADULT_WIDTH_MM, _SMALLEST_SCALE = 50.0, 0.3  # a narrower kidney is magnified, up to a newborn's
_REACH_SHARE = 0.75  # of the farthest that a kidney may move; the rest is padding


def followed(series: Series, grid: WorkingGrid, frame: int, inside: Mask, label: int) -> Kidney:
    """The kidney that is `inside` on `frame`, tracked. It has no prior until it is `reshaped`."""
    place = bounding_box(inside)
    motion, flags = np.zeros((series.frames, 3)), {}
    if series.frames > 1:
        start, stop = corners(place)
        width_mm = ((stop - start) * grid.upright_spacing)[1:].min()
        scale = float(np.clip(width_mm / _ADULT_WIDTH_MM, _SMALLEST_SCALE, 1))
        own = grid.magnified(scale)
        box = own.working_box(place, own.voxels(reach_mm(own) * _REACH_SHARE))
        images = own.shrink_within(grid.upright(series.pixels), box)
        path = track(
            edges(images - images.min()), frame, own.shrink_within(inside[None], box)[0], own
        )
        motion, flags = path.motion * own.step / grid.step, path.flags
    box = grid.working_box(place)
    empty = np.zeros((1, *(part.stop - part.start for part in box)), np.uint8)
    return Kidney(
        label=label, box=box, probability=empty, prior=empty, motion=motion, frame_flags=flags
    )


def prior_of(kidney: Kidney, grid: WorkingGrid, frame: int) -> Array:
    """The kidney's prior on one frame, as sure of itself as one that the user gave."""
    if kidney.detail:
        box, (force,) = kidney.detail.grid.to_input(
            kidney.detail.force[None], kidney.motion[[frame]]
        )
    else:
        box, (force,) = grid.enlarge(kidney.force_on(slice(frame, frame + 1)), kidney.box)
    prior = np.zeros(grid.upright_shape, np.float32)
    prior[box] = 0.5 + 0.5 * force / (np.abs(force).max() or 1)
    return prior


def reshaped(
    kidney: Kidney,
    series: Series,
    grid: WorkingGrid,
    frame: int,
    prior: Array,
    changed: Mask | None = None,
) -> Kidney:
    """The kidney with `prior` as its prior on `frame`.

    In a single slice, frames keep their own departures from the prior except where it `changed`.
    Without `changed` they keep none.
    """
    motion = kidney.motion - kidney.motion[frame]
    own = KidneyGrid.around(prior > 0.5, grid)
    if kidney.contour:  # the level set starts from it
        own = own.including(grid.upright_index(kidney.contour.points), motion[kidney.contour.frame])
    (fine,) = own.from_input(prior[None], motion[[frame]])
    box = grid.working_box(own.reach(motion))
    departs = changed is not None and grid.dimensions == 2 and len(kidney.probability) > 1
    if departs:
        box = enclosing([box, kidney.box])
    probability = coarse = grid.shrink_within(prior[None], box)
    if changed is not None and departs:
        every, seam = slice(None), (1, *2 * grid.voxels(_SEAM_MM) + 1)
        departure = reframe(kidney.probability_on(every) - kidney.prior_on(every), kidney.box, box)
        redrawn = ndimage.maximum_filter(grid.shrink_within(changed[None], box) > 0.5, seam)
        probability = move(coarse, motion) + departure * (1 - move(redrawn, motion))
    return replace(
        kidney,
        box=box,
        probability=to_bytes(probability),
        prior=to_bytes(coarse),
        motion=motion,
        detail=detail_of(fine, own, series, motion),
    )

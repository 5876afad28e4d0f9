"""Finds the aorta, or the iliac artery beside a graft."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Mask, bounding_box
from ..core.grid import WorkingGrid
from .regions import Phases

_SEARCH_MM = (
    85.0,
    80.0,
    115.0,
)  # from the kidneys' middle: sideways, front to back, along the body
_REGION_MM = 18.0
_WIDEST_MM = 36.0


def find_artery(frames: Array, kidneys: Mask, phases: Phases, grid: WorkingGrid) -> Mask | None:
    """The core of the vessel whose first pass is strongest, and earlier than the kidneys'.

    `frames` and `kidneys` are upright, at the input's resolution.
    """
    spacing = grid.upright_spacing / grid.scale
    centre = np.argwhere(kidneys).mean(axis=0)
    reach = np.ceil(np.abs(grid.directions) @ _SEARCH_MM / spacing)
    box = tuple(
        slice(max(int(c - r), 0), int(c + r) + 1) for c, r in zip(centre, reach, strict=True)
    )
    near, kidneys = frames[:, *box], kidneys[box]
    before = near[phases.baseline][-4:].mean(axis=0, dtype=np.float32)
    first_pass = near[phases.baseline.stop : phases.peak + 1].astype(np.float32) - before
    later = near[phases.nephrographic][:4].mean(axis=0, dtype=np.float32) - before

    # Blood arrives sooner, rises higher, and has fallen again when organs are still filling.
    score = ndimage.gaussian_filter(first_pass.mean(axis=0) - 0.3 * later, 2 / spacing)
    cortex = np.percentile(first_pass.max(axis=0)[kidneys], 75)
    score[ndimage.maximum_filter(kidneys, 2 * np.ceil(8 / spacing).astype(int) + 1)] = 0
    for _ in range(3):
        top = np.unravel_index(score.argmax(), score.shape)
        if score[top] <= 0:
            break
        parts, _ = ndimage.label(score > 0.5 * score[top])
        vessel = parts == parts[top]
        own = bounding_box(vessel, 1)
        if 2 * ndimage.distance_transform_edt(vessel[own], spacing).max() > _WIDEST_MM:
            score[ndimage.binary_dilation(vessel, iterations=2)] = 0  # the heart or the spleen
            continue
        offsets = np.indices(score.shape, sparse=True)
        away = np.sqrt(
            sum(((n - at) * mm) ** 2 for n, at, mm in zip(offsets, top, spacing, strict=True))
        )
        core = vessel & (score > 0.85 * score[top]) & (away <= _REGION_MM)
        curve = first_pass[:, core].mean(axis=1)
        if curve.max() < 1.1 * cortex or later[core].mean() > 0.85 * curve.max():
            break
        artery = np.zeros(frames.shape[1:], bool)
        artery[box] = core
        return artery
    return None

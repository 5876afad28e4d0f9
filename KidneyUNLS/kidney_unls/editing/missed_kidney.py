"""Follows a kidney through the series from the user's exact outline of it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..core.arrays import Mask, bounding_box, corners
from ..core.flags import Flag
from ..core.segmentation import Edit, Evidence, Kidney
from ..core.series import Series
from ..network.model import load_model
from .reshaping import followed, reshaped
from .revision import side_in_body
from .slices import Hints, slices_of


def follow_missed_kidney(
    series: Series, evidence: Evidence, frame: int, mask: Mask, label: int
) -> Kidney:
    """The kidney that is `mask` (k, j, i) on `frame`. In a volume, one slice of it is enough."""
    grid = evidence.grid
    prior = grid.upright(mask).astype(np.float32)
    start, stop = corners(bounding_box(prior))
    thin = np.flatnonzero(stop - start == 1).tolist() if grid.dimensions == 3 else []
    axis = thin[0] if thin else None
    if axis is not None:
        slices = slices_of(load_model(evidence.settings.model), series, grid, frame, axis, Hints())
        prior = slices.walk(start[axis], slices.view(prior)[start[axis]])
    kidney = replace(
        followed(series, grid, frame, prior > 0.5, label),
        side=side_in_body(series, grid, frame, prior > 0.5),
        flags=() if axis is None else (Flag.SLICES_ESTIMATED,),
        edits={frame: Edit.of(mask, grid, only_along=axis)},
    )
    return reshaped(kidney, series, grid, frame, prior)

"""Follows a kidney through the series from the user's exact outline of it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..core.arrays import Mask, bounding_box, corners
from ..core.flags import Flag
from ..core.segmentation import Edit, Evidence, Kidney
from ..core.series import Series
from ..network.model import load_model
from .held_still import HeldStill
from .identity import side_in_body
from .reshaping import followed, reshaped
from .spreading import Spreading


def follow_missed_kidney(
    series: Series, evidence: Evidence, frame: int, mask: Mask, label: int
) -> Kidney:
    """The kidney that is `mask` (k, j, i) on `frame`. In a volume, one slice of it is enough."""
    grid = evidence.grid
    drawn = grid.upright(mask)
    start, stop = corners(bounding_box(drawn))
    thin = np.flatnonzero(stop - start == 1).tolist() if grid.dimensions == 3 else []
    if not thin:
        kidney, prior = followed(series, grid, frame, drawn, label), drawn.astype(np.float32)
    else:
        model = load_model(evidence.settings.model)
        spreading = Spreading(model, series, grid, frame, thin[0], drawn)
        kidney = followed(series, grid, frame, spreading.rough, label)
        still = HeldStill(model, series, grid, kidney, frame, spreading.rough)
        prior = still.area.pasted(spreading.completed(still))
        np.moveaxis(prior, thin[0], 0)[start[thin[0]]] = drawn.take(start[thin[0]], thin[0])
    kidney = replace(
        kidney,
        side=side_in_body(series, grid, frame, drawn),
        flags=(Flag.SLICES_ESTIMATED,) if thin else (),
        edits={frame: Edit.of(mask, grid, only_along=thin[0] if thin else None)},
    )
    return reshaped(kidney, series, grid, frame, prior)

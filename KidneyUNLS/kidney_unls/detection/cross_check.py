"""A second opinion in a deep volume: a kidney looks like one from the other planes too.

A hip, or a slice that grazes the skin, can resemble a kidney in one plane only.
"""

from __future__ import annotations

import numpy as np

from ..core.arrays import Array, resize
from ..core.grid import WorkingGrid
from ..network.inference import KIDNEY
from ..network.model import Model
from ..network.preprocessing import PIXEL_MM, SIZE_MULTIPLE, normalise

_SHALLOWEST_MM, _THICKEST_SLICE_MM = 110.0, 6.0  # otherwise the other planes show too little
_LEAST = 0.25
_SECTIONS = np.array([0.25, 0.5, 0.75])  # through these shares of the candidate


def holds_in_other_planes(model: Model, frame: Array, template: Array, grid: WorkingGrid) -> bool:
    """Whether the network also sees the candidate whose probability on `frame` is `template`."""
    depth_mm = grid.shape[0] * grid.spacing[0]
    if depth_mm < _SHALLOWEST_MM or grid.spacing[0] > _THICKEST_SLICE_MM:
        return True
    depth = round(depth_mm / PIXEL_MM / SIZE_MULTIPLE) * SIZE_MULTIPLE
    for axis in (1, 2):
        amounts = np.cumsum(template.sum(axis=(0, 3 - axis)))
        sections = np.searchsorted(amounts, _SECTIONS * amounts[-1])
        images, weights = (
            resize(np.moveaxis(one, axis, 0)[sections, ::-1], (depth, grid.shape[3 - axis]))
            for one in (frame, template)
        )
        if axis == 2:  # head up
            images, weights = images.swapaxes(1, 2), weights.swapaxes(1, 2)
        found = model.predict(np.ascontiguousarray(normalise(images)))[..., KIDNEY]
        if (found * weights).sum() > _LEAST * weights.sum():
            return True
    return False

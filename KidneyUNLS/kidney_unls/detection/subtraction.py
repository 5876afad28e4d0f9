"""A second look at an unsure candidate, with the unenhanced body taken away.

An enhancing kidney can pass through the brightness of the fat around it, and vanish on single frames.
"""

from __future__ import annotations

import numpy as np

from ..core.arrays import Array, Mask, bounding_box
from ..core.grid import WorkingGrid
from ..core.progress import silent
from ..core.segmentation import Kidney, to_bytes
from ..motion.tracking import move
from ..network.inference import KIDNEY, network_view, run_network
from ..network.model import Model

_SUBTRACTED = 0.7  # what is left of the body still shows where a kidney lies
_BASELINE_FRAMES = 4
_CONTEXT_MM = 50.0


def look_again(
    model: Model, frames: Array, grid: WorkingGrid, kidney: Kidney, maps: Array, seen: Mask
) -> Array:
    """The candidate's `maps` (frames, *box), with those replaced on which subtraction shows it better."""
    body = kidney.prior_on(slice(None)) > 0.5
    curve = (frames[:, *kidney.box] * body).sum(axis=(1, 2, 3)) / (body.sum(axis=(1, 2, 3)) + 1)
    place = np.zeros(grid.shape, bool)
    place[kidney.box] = True
    view = (kidney.box[0], *network_view([bounding_box(place, grid.voxels(_CONTEXT_MM))], grid))
    near = frames[:, *view]
    darkest = np.argsort(curve)[: min(_BASELINE_FRAMES, len(frames) // 5)]
    baseline = move(near[darkest], -kidney.motion[darkest]).mean(axis=0, keepdims=True)
    subtracted = near - _SUBTRACTED * move(baseline, kidney.motion)

    enhanced = curve > curve.min() + 0.3 * np.ptp(curve)
    second = np.zeros(near.shape, np.uint8)
    for index, found in run_network(
        model, subtracted, seen & enhanced[:, None], silent, mirror=True
    ):
        second[index] = to_bytes(found[..., KIDNEY])
    inner = (
        slice(a.start - b.start, a.stop - b.start) for a, b in zip(kidney.box, view, strict=True)
    )
    second = second[:, *inner]
    better = (second * body).sum(axis=(1, 2, 3)) > (maps * body).sum(axis=(1, 2, 3))
    return np.where(better[:, None, None, None], second, maps)

"""Brings a kidney's prior and the images' edges together, on the kidney's own grid."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..core.arrays import Array
from ..core.grid import WorkingGrid
from ..core.kidney_grid import KidneyGrid
from ..core.segmentation import Detail, Kidney, to_bytes
from ..core.series import Series

_EDGE_FRAMES = 12  # enough to hold every phase, and to average the noise away
_EDGE_BLUR_MM = 1.0  # about the blur that a scanner leaves
_SUBTRACTED = 0.7  # what is left shows the edges of a kidney that does not enhance
_EDGE_GAIN = 3.0  # the typical edge of the outline then costs a quarter of flat ground


def with_detail(kidney: Kidney, series: Series, grid: WorkingGrid) -> Kidney:
    """A tracked kidney whose prior was learnt on the working grid, ready for the level set."""
    prior = kidney.prior / np.float32(255)
    box, (enlarged,) = grid.enlarge(prior, kidney.box)
    inside = np.zeros(grid.upright_shape, bool)
    inside[box] = enlarged >= min(0.5, enlarged.max())
    own = KidneyGrid.around(inside, grid)
    (fine,) = own.from_working(prior, kidney.box, np.zeros((1, 3)))
    return replace(kidney, detail=detail_of(fine, own, series, kidney.motion))


def detail_of(prior: Array, own: KidneyGrid, series: Series, motion: Array) -> Detail:
    """From the prior (0 to 1) on the kidney's own grid."""
    some = slice(None, None, -(-series.frames // _EDGE_FRAMES))
    still = own.from_input(own.working.upright(series.pixels)[some], motion[some])
    return Detail(own, to_bytes(prior), to_bytes(_edge_indicator(still, prior, own)))


def _edge_indicator(still: Array, prior: Array, own: KidneyGrid) -> Array:
    """1 where the frames are flat, and towards 0 on an edge that any phase shows.

    With the unenhanced frame mostly subtracted, the edge of what enhances outweighs that of the fat.
    """
    axes = np.flatnonzero(np.array(own.shape) > 1)
    subtracted = still - _SUBTRACTED * still[still.mean(axis=(1, 2, 3)).argmin()]
    smooth = ndimage.gaussian_filter(subtracted, _EDGE_BLUR_MM / own.spacing[axes], axes=axes + 1)
    strength = np.zeros(own.shape, np.float32)
    for axis in axes:
        strength += (np.gradient(smooth, own.spacing[axis], axis=axis + 1) ** 2).sum(axis=0)
    inside = prior > 0.5
    rim = ndimage.binary_dilation(inside) & ~inside
    typical = np.median(strength[rim]) if rim.any() else 0
    return np.asarray(1 / (1 + _EDGE_GAIN * strength / (typical or np.inf)))

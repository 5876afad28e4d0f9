"""Operations on masks."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from .arrays import Array, Box, Mask, bounding_box

_IN_PLANE = ndimage.generate_binary_structure(2, 1)[None]


def cropped(mask: Mask) -> tuple[Box, Mask]:
    """A mask's box, and the mask within it. An empty one keeps a single voxel."""
    box = bounding_box(mask) if mask.any() else (slice(0, 1),) * mask.ndim
    return box, mask[box].copy()


def holes_in_slices(mask: Mask) -> Mask:
    """What a mask (slice, row, column) encloses within each slice, such as a kidney's sinus."""
    return np.asarray(ndimage.binary_fill_holes(mask, _IN_PLANE) & ~mask)


def strongest_part(weights: Array, mask: Mask) -> Mask:
    """The connected part of `mask` that holds the most weight."""
    parts, count = ndimage.label(mask)
    totals = np.bincount(parts[mask], weights[mask], count + 1)
    return np.asarray(mask & (parts == totals.argmax()))

"""Operations on masks."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from .arrays import Array, Box, Mask, bounding_box


def cropped(mask: Mask) -> tuple[Box, Mask]:
    """A mask's box, and the mask within it. An empty one keeps a single voxel."""
    box = bounding_box(mask) if mask.any() else (slice(0, 1),) * mask.ndim
    return box, mask[box].copy()


def strongest_part(weights: Array, mask: Mask) -> Mask:
    """The connected part of `mask` that holds the most weight."""
    parts, count = ndimage.label(mask)
    totals = np.bincount(parts[mask], weights[mask], count + 1)
    return np.asarray(mask & (parts == totals.argmax()))

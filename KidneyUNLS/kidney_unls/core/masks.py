"""Operations on masks."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from .arrays import Array, Mask


def strongest_part(weights: Array, mask: Mask) -> Mask:
    """The connected part of `mask` that holds the most weight."""
    parts, count = ndimage.label(mask)
    totals = np.bincount(parts[mask], weights[mask], count + 1)
    return np.asarray(mask & (parts == totals.argmax()))

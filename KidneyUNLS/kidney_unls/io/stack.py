"""Recognises a single-slice series that was saved or loaded as a stack of slices."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..core.arrays import Array, blur, resize
from ..core.errors import KidneyUNLSError
from ..core.series import Series

_FEWEST_FRAMES = 8


def resolve_third_axis(series: Series, third_axis: str) -> Series:
    """Turn a single volume's slices into frames, if told to or if they clearly are frames."""
    if third_axis not in ("auto", "space", "time"):
        raise KidneyUNLSError("The third axis must be auto, space or time.")
    if series.frames > 1 or third_axis == "space":
        return series
    if third_axis == "auto" and not _shows_one_place(series.pixels[0]):
        return series
    return replace(series, pixels=series.pixels.swapaxes(0, 1), times_s=None, time_source=None)


def _shows_one_place(stack: Array) -> bool:
    """Slices half a stack apart share their fine detail only if they are the same slice."""
    if min(stack.shape) < _FEWEST_FRAMES:
        return False
    early = np.linspace(0, len(stack) // 2 - 1, 4).astype(int)
    pairs = resize(stack[np.stack([early, early + len(stack) // 2])].astype(np.float32), (96, 96))
    if np.allclose(pairs[0], pairs[1]):
        return False
    detail = np.sign(pairs - blur(pairs, 2)) * (pairs > pairs.mean())
    shared = (detail[0] * detail[1]).sum() / (np.abs(detail[0] * detail[1]).sum() + 1)
    return bool(shared > 0.5)

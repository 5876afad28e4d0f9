"""Recognises a single-slice series that was saved or loaded as a stack of slices."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..core.arrays import Array, blur, resize
from ..core.errors import KidneyUNLSError
from ..core.series import Series

_FEWEST_COMPARED = 8
_FEWEST_FRAMES = 12  # fewer thin slices at the edge of a slab can mimic a contrast passage
_PIXELS = 96  # across the images as they are compared
_DETAIL_PIXELS = 2.0  # detail is what a blur of this width removes
_SAME_DETAIL = 0.5  # agreement of its sign, from -1 to 1
_CLEAR_CHANGE = 1.25  # a ratio of brightness that noise and breathing seldom give
# Of the body. The kidneys alone are more; at the edge of a slab, everything brightens.
_ENHANCED_SHARE = (0.02, 0.85)
_ONE_SIDED = 4  # times as much must brighten as darken; from slice to slice, both are alike

_OVERRULED = (
    "The file says that its {} images are slices, but they show one place as contrast arrives, so "
    "they were read as frames. If they are slices, give --third-axis space."
)
_BELIEVED = (
    "The {} slices look much alike. They were read as slices, as the file says. If they are the "
    "frames of one slice, give --third-axis time."
)


def resolve_third_axis(series: Series, third_axis: str) -> Series:
    """Turn a single volume's slices into frames, if told to or if they plainly are frames."""
    if third_axis not in ("auto", "space", "time"):
        raise KidneyUNLSError("The third axis must be auto, space or time.")
    if series.frames > 1 or third_axis == "space":
        return series
    if third_axis == "auto":
        if (ends := _ends_if_alike(series.pixels[0])) is None:
            return series
        are_frames = series.pixels.shape[1] >= _FEWEST_FRAMES and _contrast_arrives(*ends)
        note = (_OVERRULED if are_frames else _BELIEVED).format(series.pixels.shape[1])
        series = replace(series, account=series.account.noting(note))
        if not are_frames:
            return series
    return replace(series, pixels=series.pixels.swapaxes(0, 1), times_s=None, time_source=None)


def _ends_if_alike(stack: Array) -> tuple[Array, Array] | None:
    """Early images and those half a stack later, if they share their fine detail."""
    if min(stack.shape) < _FEWEST_COMPARED:
        return None
    early = np.linspace(0, len(stack) // 2 - 1, 4).astype(int)
    pairs = stack[np.stack([early, early + (len(stack) + 1) // 2])].astype(np.float32)
    pairs = resize(pairs, (_PIXELS, _PIXELS))
    detail = np.sign(pairs - blur(pairs, _DETAIL_PIXELS)) * (pairs > pairs.mean())
    agreement = detail[0] * detail[1]
    alike = agreement.sum() > _SAME_DETAIL * np.abs(agreement).sum()
    return (pairs[0], pairs[1]) if alike else None


def _contrast_arrives(early: Array, late: Array) -> bool:
    """Whether part of the body has brightened since the first image, and hardly any has darkened."""
    before, after = blur(np.stack([early[0], np.median(late, axis=0)]), _DETAIL_PIXELS)
    body = np.maximum(before, after) > after.mean()
    brighter = np.count_nonzero(body & (after > _CLEAR_CHANGE * before))
    darker = np.count_nonzero(body & (before > _CLEAR_CHANGE * after))
    least, most = np.multiply(_ENHANCED_SHARE, np.count_nonzero(body))
    return bool(max(least, _ONE_SIDED * darker) < brighter < most)

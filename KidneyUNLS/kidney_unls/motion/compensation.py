"""Undoes each kidney's breathing motion at the input's own resolution."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil, floor

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Box, blur, bounding_box
from ..core.grid import WorkingGrid
from ..core.parallel import in_threads
from ..core.segmentation import Kidney, Segmentation
from ..core.series import Series
from ..network.images import working_frames
from .tracking import edges, track

_BLEND_MM = 6.0  # hides the seam between two kidneys' motions
_LEAST_SHARE = 0.01  # less is invisible, and leaving it out halves the work


def native_shifts(series: Series, result: Segmentation, kidney: Kidney, frame: int) -> Array:
    """The kidney's shifts (frames, 3) from where it is on `frame`, in upright input voxels."""
    grid, motion = result.evidence.grid, kidney.motion
    if not result.evidence.method.tracks:
        maps = kidney.probability_on(slice(None))
        features = edges(working_frames(series, grid)[:, *kidney.box])
        clearest = int((maps * maps.mean(axis=0)).sum(axis=(1, 2, 3)).argmax())
        motion, _ = track(features, clearest, maps[clearest], grid)
    return np.asarray((motion - motion[frame]) * grid.upright_shape / grid.shape)


def align(frames: Array, shifts: Array, box: Box) -> Array:
    """The `box` of each frame, moved back by its shift."""
    aligned = np.empty((len(frames), *frames[0][box].shape), np.float32)
    for own, frame, shift in zip(aligned, frames, shifts, strict=True):
        own[:] = _moved_back(frame, shift, box)
    return aligned


def motion_corrected(series: Series, result: Segmentation) -> Array:
    """The pixels with each kidney, and what is nearer to it than to another, held as on frame 0."""
    result.check_belongs_to(series)
    grid, kidneys = result.evidence.grid, result.evidence.kidneys
    if not kidneys:
        return series.pixels.astype(np.float32)
    parts = [
        (box := bounding_box(share), share[box].copy(), native_shifts(series, result, kidney, 0))
        for kidney, share in zip(kidneys, _territories(kidneys, grid), strict=True)
        if share.any()
    ]
    frames, corrected = grid.upright(series.pixels), np.empty(series.pixels.shape, np.float32)

    def correct(frame: int) -> None:
        blend = np.zeros(frames.shape[1:], np.float32)
        for box, share, shifts in parts:
            moved = _moved_back(frames[frame], shifts[frame], box)
            moved *= share
            blend[box] += moved
        grid.upright(corrected)[frame] = blend

    list(in_threads(correct, range(series.frames)))
    return corrected


def _territories(kidneys: Sequence[Kidney], grid: WorkingGrid) -> Array:
    """Each kidney's share of each upright voxel: all where it is the nearest, with blended borders."""
    distances = np.empty((len(kidneys), *grid.shape), np.float32)
    for distance, kidney in zip(distances, kidneys, strict=True):
        outside = np.ones(grid.shape, bool)
        outside[kidney.box] = kidney.force_on(slice(0, 1))[0] <= 0
        distance[:] = ndimage.distance_transform_edt(outside, grid.spacing)
    nearest = distances.argmin(axis=0) == np.arange(len(kidneys))[:, None, None, None]
    blended = blur(nearest.astype(np.float32), _BLEND_MM / grid.spacing[1])
    shares = np.stack([grid.upright(grid.to_input(one)) for one in blended])
    shares[shares < _LEAST_SHARE] = 0
    return np.asarray(shares / shares.sum(axis=0))


def _moved_back(frame: Array, shift: Array, box: Box) -> Array:
    """The frame at `box` plus `shift`, interpolated linearly. Its edge goes on beyond the image."""
    window, pads, fractions = [], [], []
    for part, size, by in zip(box, frame.shape, shift.tolist(), strict=True):
        start, stop = part.start + floor(by), part.stop + ceil(by)
        first = min(max(start, 0), size - 1)
        last = min(max(stop, first + 1), size)
        before = min(max(first - start, 0), stop - start - 1)
        window.append(slice(first, last))
        pads.append((before, stop - start - before - (last - first)))
        fractions.append(by - floor(by))
    values = frame[*window]
    values = np.array(
        np.pad(values, pads, "edge") if any(map(any, pads)) else values, np.float32, order="C"
    )
    for axis, fraction in enumerate(fractions):
        if fraction:
            lower, upper = (
                values[*[slice(None)] * axis, one] for one in (slice(-1), slice(1, None))
            )
            values = upper - lower
            values *= fraction
            values += lower
    return values

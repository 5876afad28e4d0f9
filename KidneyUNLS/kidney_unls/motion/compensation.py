"""Undoes each kidney's breathing motion at the input's own resolution."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, blur
from ..core.segmentation import Kidney, Segmentation
from ..core.series import Series
from ..network.inference import working_frames
from .tracking import edges, move, track

_CHUNK_VOXELS = 300_000
_BLEND_MM = 6.0


def native_shifts(series: Series, result: Segmentation, kidney: Kidney, frame: int) -> Array:
    """The kidney's shifts (frames, 3) from where it is on `frame`, in upright input voxels."""
    grid, motion = result.evidence.grid, kidney.motion
    if not result.evidence.method.tracks:
        maps = kidney.probability_on(slice(None))
        features = edges(working_frames(series, grid)[:, *kidney.box])
        clearest = int((maps * maps.mean(axis=0)).sum(axis=(1, 2, 3)).argmax())
        motion, _ = track(features, clearest, maps[clearest], grid)
    return np.asarray((motion - motion[frame]) * grid.upright_shape / grid.shape)


def align(frames: Array, shifts: Array) -> Array:
    """Move each frame back by its shift."""
    aligned = np.empty(frames.shape, np.float32)
    chunk = max(_CHUNK_VOXELS // frames[0].size, 1)
    for start in range(0, len(frames), chunk):
        some = slice(start, start + chunk)
        aligned[some] = move(np.ascontiguousarray(frames[some], np.float32), -shifts[some])
    return aligned


def motion_corrected(series: Series, result: Segmentation) -> Array:
    """The pixels with each kidney, and what is nearer to it than to another, held as on frame 0."""
    result.check_belongs_to(series)
    grid, kidneys = result.evidence.grid, result.evidence.kidneys
    if not kidneys:
        return series.pixels.astype(np.float32)
    distances = np.empty((len(kidneys), *grid.shape), np.float32)
    for distance, kidney in zip(distances, kidneys, strict=True):
        outside = np.ones(grid.shape, bool)
        outside[kidney.box] = kidney.force_on(slice(0, 1))[0] <= 0
        distance[:] = ndimage.distance_transform_edt(outside, grid.spacing)
    nearest = (distances.argmin(axis=0) == np.arange(len(kidneys))[:, None, None, None]).astype(
        np.float32
    )
    shares = [
        grid.upright(grid.to_input(one)) for one in blur(nearest, _BLEND_MM / grid.spacing[1])
    ]
    shifts = [native_shifts(series, result, kidney, 0) for kidney in kidneys]

    corrected = np.zeros(series.pixels.shape, np.float32)
    for number, frame in enumerate(grid.upright(series.pixels)):
        for share, shift in zip(shares, shifts, strict=True):
            grid.upright(corrected)[number] += share * align(frame[None], shift[number][None])[0]
    return corrected

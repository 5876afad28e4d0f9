"""Tells a child from an adult, so that the network sees kidneys at the size it knows best."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..core.arrays import Array
from ..core.grid import WorkingGrid
from ..core.progress import silent
from ..core.series import Series
from ..network.inference import working_frames
from ..network.model import Model
from ..network.preprocessing import PIXEL_MM
from .candidates import detect
from .maps import infer_key_frames

_NEARLY_ADULT, _SMALLEST_SCALE = 0.8, 0.3
_ADULT_BODY_MM, _WIDE_ADULT_BODY_MM = 300.0, 380.0  # from right to left
_BODY_DEPTH_SHARE = 0.7
_ADULT_KIDNEY_MM = 45.0  # across its section, in any plane
_WIDEST_VIEW_MM = 800.0
_FRAMES = 4
_SURE = 0.8


def grid_for_patient(model: Model, series: Series) -> WorkingGrid:
    """The working grid, magnified if both the body and its kidneys are small.

    A narrow body alone may be an adult's in a tight view, and a small kidney alone an atrophic one.
    """
    shape = series.pixels.shape[1:]
    adult = WorkingGrid(series.affine, shape)
    step = -(-series.frames // _FRAMES)
    sample = Series(series.pixels[step // 2 :: step], series.affine)
    frames = working_frames(sample, adult)
    width_mm = _body_width_mm(frames.mean(axis=0), adult)
    least = max(
        _SMALLEST_SCALE,
        adult.upright_spacing[1:].min() / (2 * PIXEL_MM),  # more would only magnify blur
        (adult.spacing * adult.shape).max() / _WIDEST_VIEW_MM,
    )
    by_body = max(width_mm / _ADULT_BODY_MM, least)
    if by_body >= _NEARLY_ADULT:
        return adult

    by_kidney = _kidney_scale(model, frames, adult)
    if by_kidney < _NEARLY_ADULT:
        magnified = WorkingGrid(series.affine, shape, by_body)
        by_kidney = max(
            by_kidney, _kidney_scale(model, working_frames(sample, magnified), magnified)
        )
    if not 0 < by_kidney < _NEARLY_ADULT:
        return adult
    return WorkingGrid(series.affine, shape, max(by_kidney, width_mm / _WIDE_ADULT_BODY_MM, least))


def _body_width_mm(frame: Array, grid: WorkingGrid) -> float:
    """From the columns that hold tissue. A sagittal slice shows the depth instead."""
    columns = np.percentile(frame, 80, axis=(0, 1))
    extent = np.count_nonzero(columns > 0.25 * np.percentile(columns, 90)) * grid.spacing[2]
    return float(extent / max(abs(grid.directions[2, 0]), _BODY_DEPTH_SHARE))


def _kidney_scale(model: Model, frames: Array, grid: WorkingGrid) -> float:
    """The thickest sure candidate, as a share of an adult's kidney; 0 if there is none."""
    radius = 0.0
    for candidate in detect(model, frames, infer_key_frames(model, frames, grid, silent), grid):
        inside = candidate.template > 0.5
        if inside.any() and candidate.template[inside].mean() > _SURE:
            in_plane = grid.spacing * (1000, 1, 1)
            radius = max(radius, ndimage.distance_transform_edt(inside, in_plane).max())
    return float(2 * radius * grid.scale / _ADULT_KIDNEY_MM)

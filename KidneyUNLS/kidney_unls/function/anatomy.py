"""What a kidney's shape tells: its length, which unenhanced parts are parenchyma, and its ureter."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Box, Mask
from ..core.grid import WorkingGrid
from ..core.labels import LEFT, RIGHT
from .regions import (
    COLLECTING,
    RIM_MM,
    Phases,
    Tissues,
    fills_with_urine,
    stage_means,
)

_CUT_SHARE = 0.15  # of its largest section, lying on the image's edge
_THIN_MM = 6.0  # a working cortex and its medulla are thicker than this
_LIKE_CORTEX = (0.8, 1.5)  # of its signal before contrast
_LEAST_SHEET = 0.01  # of the kidney; a smaller one may be the edge of a calyx
_HILUM_SHARE = 0.6  # of the length, about the middle
_HILUM_COSINE = 0.3  # so it spans 70 degrees to either side
_HILUM_RAS = {RIGHT: (-0.87, 0.5, 0), LEFT: (0.87, 0.5, 0)}  # medial, and 30 degrees forward
_URETER_REACH_MM = (45.0, 45.0, 15.0)  # from the lower pole: sideways, front to back, downwards
_URETER_VOXELS = 4  # fewer are noise
_EMPTY = 0.2  # of its highest enhancement, that a ureter may show before the calyces fill


def long_axis(kidney: Mask, spacing: Array) -> tuple[Array, Array]:
    """Each voxel's offset from the middle (mm), and the direction in which they spread most."""
    points = np.argwhere(kidney) * spacing
    offsets = points - points.mean(axis=0)
    return offsets, np.linalg.eigh(offsets.T @ offsets)[1][:, -1]


def length_mm(kidney: Mask, spacing: Array) -> float:
    """From pole to pole. The outermost voxels' centres lie about a quarter of a voxel inside."""
    offsets, axis = long_axis(kidney, spacing)
    return float(np.ptp(offsets @ axis) + np.linalg.norm(axis * spacing) / 2)


def cut_axes(kidney: Mask, box: Box, grid: WorkingGrid) -> list[int]:
    """The axes along which the edge of the images cuts through the kidney."""
    axes = []
    for axis in range(3 - grid.dimensions, 3):
        sections = kidney.sum(axis=tuple({0, 1, 2} - {axis}))
        first = sections[0] * (box[axis].start == 0)
        last = sections[-1] * (box[axis].stop == grid.upright_shape[axis])
        axes += [axis] * bool(max(first, last) > _CUT_SHARE * sections.max())
    return axes


def nonenhancing(kidney: Mask, tissues: Tissues, label: int, grid: WorkingGrid) -> Mask:
    """Unenhanced voxels under a stretch of capsule with no cortex: infarct, scar or cyst.

    The sinus and the pelvis do not enhance either, but they reach the surface only at the hilum.
    Over an infarct a thin rim may still enhance, from the capsule's vessels or by partial volume.
    """
    spacing = grid.upright_spacing / grid.scale
    if np.array_equal(tissues.unenhanced, kidney):
        return kidney
    shallow = tissues.unenhanced & (tissues.depth <= _THIN_MM)
    if not shallow.any():
        return shallow
    shallow[kidney] &= ~_at_hilum(kidney, tissues, label, grid, spacing)
    bare = _lost_cortex(shallow, kidney, tissues.native)
    if not bare.any():
        return bare
    to_bare = ndimage.distance_transform_edt(~bare, spacing)
    dead = tissues.unenhanced & (to_bare <= tissues.depth + 2 * RIM_MM)
    # The rim goes with what lies beneath it.
    beneath = ndimage.distance_transform_edt(
        tissues.depth <= RIM_MM, spacing, return_distances=False, return_indices=True
    )
    return np.asarray(dead | (kidney & dead[*beneath]))


def _lost_cortex(shallow: Mask, kidney: Mask, native: Array) -> Mask:
    """The sheets that reach the surface, and those under a rim that are neither urine nor fat."""
    sheets, _ = ndimage.label(shallow)
    surface = ~ndimage.binary_erosion(kidney, border_value=1)
    size, exposed, signal = (
        np.bincount(sheets[shallow], one) for one in (None, surface[shallow], native[shallow])
    )
    like_cortex = (_LIKE_CORTEX[0] * size < signal) & (signal < _LIKE_CORTEX[1] * size)
    lost = (size > _LEAST_SHEET * kidney.sum()) & ((exposed > 0) | like_cortex)
    return np.isin(sheets, np.flatnonzero(lost))


def _at_hilum(
    kidney: Mask, tissues: Tissues, label: int, grid: WorkingGrid, spacing: Array
) -> Mask:
    """Which of the kidney's voxels lie towards it."""
    offsets, axis = long_axis(kidney, spacing)
    along = offsets @ axis
    along -= (along.min() + along.max()) / 2
    across = offsets - np.outer(offsets @ axis, axis)
    waist = np.abs(along) < _HILUM_SHARE * along.max()
    if label in _HILUM_RAS:
        hilum = grid.directions @ _HILUM_RAS[label] * (np.array(kidney.shape) > 1)
    else:  # a graft may face any way: its poles curve towards the hilum, and its sinus lies there
        hollow = waist & ((tissues.parts == 0) | (tissues.parts == COLLECTING))[kidney]
        hilum = across[~waist].mean(axis=0) + across[hollow].sum(axis=0) / waist.sum()
    lengths = np.linalg.norm(across, axis=1) * np.linalg.norm(hilum)
    return np.asarray(waist & (across @ hilum > _HILUM_COSINE * lengths))


def ureter_signal(
    frames: Array, kidney: Mask, box: Box, tissues: Tissues, phases: Phases, grid: WorkingGrid
) -> Array | None:
    """The mean of what fills with urine just below the kidney's lower pole."""
    spacing = grid.upright_spacing / grid.scale
    voxels = np.argwhere(kidney) + [part.start for part in box]
    upwards = grid.directions[:, 2]
    pole, axis = voxels[(voxels * spacing @ upwards).argmin()], int(np.abs(upwards).argmax())
    reach = np.ceil(np.abs(grid.directions) @ _URETER_REACH_MM / spacing).astype(int)
    low, high = pole - reach, pole + reach + 1
    (low if upwards[axis] < 0 else high)[axis] = pole[axis] + (upwards[axis] < 0)
    below = frames[:, *map(slice, np.maximum(low, 0), high)]
    if not below.size or not tissues.dry_stages:
        return None
    before, rise = stage_means(below, phases, spacing)
    empty = rise[: tissues.dry_stages].max(axis=0) < _EMPTY * rise.max(axis=0)
    urine = fills_with_urine(rise[1:] * empty, tissues.brightest, float(np.median(before)))
    return below[:, urine].mean(axis=1, dtype=float) if urine.sum() >= _URETER_VOXELS else None

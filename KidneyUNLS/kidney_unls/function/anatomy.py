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
_HILUM_SHARE = 0.6  # of the length, about the middle
_HILUM_COSINE = 0.3  # so it spans 70 degrees to either side
_HILUM_RAS = {RIGHT: (-0.87, 0.5, 0), LEFT: (0.87, 0.5, 0)}  # medial, and 30 degrees forward
_URETER_REACH_MM = (45.0, 45.0, 15.0)  # from the lower pole: sideways, front to back, downwards
_URETER_VOXELS = 4  # fewer are noise
_EMPTY = 0.2  # of its highest enhancement, that a ureter may show before the calyces fill


def long_axis(kidney: Mask, spacing: Array) -> tuple[Array, Array]:
    """Each voxel's offset from the middle (mm), and the direction in which they spread most."""
    offsets = np.argwhere(kidney) * spacing
    offsets -= offsets.mean(axis=0)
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
    """
    spacing = grid.upright_spacing / grid.scale
    if np.array_equal(tissues.unenhanced, kidney):
        return kidney
    bare = tissues.unenhanced & ~ndimage.binary_erosion(kidney, border_value=1)
    if not bare.any():
        return bare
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
    bare[kidney] &= ~(waist & (across @ hilum > _HILUM_COSINE * lengths))
    if not bare.any():
        return bare
    depth, to_bare = (ndimage.distance_transform_edt(one, spacing) for one in (kidney, ~bare))
    return np.asarray(tissues.unenhanced & (to_bare <= depth + 2 * RIM_MM))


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

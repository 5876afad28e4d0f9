"""Follows a kidney through the series from the user's outline alone, without the network."""

from __future__ import annotations

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ..core.arrays import Array, Mask, bounding_box
from ..core.flags import Flag
from ..core.grid import WorkingGrid
from ..core.masks import strongest_part
from ..core.segmentation import Edit, Kidney, to_bytes
from ..core.series import Series
from ..motion.tracking import edges, move, reach_mm, track
from ..network.inference import working_frames

_CURVE_POINTS = 8
_NEIGHBOURS = 15


def follow_missed_kidney(
    series: Series, grid: WorkingGrid, frame: int, mask: Mask, label: int
) -> Kidney:
    """The kidney that is `mask` (k, j, i) on `frame`. In a volume, one slice of it is enough."""
    drawn = grid.shrink(mask)
    extents = [part.stop - part.start for part in bounding_box(grid.upright(mask))]
    axis = extents.index(1) if grid.dimensions == 3 and 1 in extents else None
    if axis is not None:
        section = int(drawn.sum(axis=tuple({0, 1, 2} - {axis})).argmax())
        drawn = _inflate(drawn.sum(axis=axis), axis, section, grid)

    box = bounding_box(drawn > 0.1 * drawn.max(), grid.voxels(reach_mm(grid)))
    images, template = working_frames(series, grid)[:, *box], drawn[box]
    followed = track(edges(images), frame, template, grid)
    motion = followed.motion
    if axis is not None:
        template = _follow_enhancement(
            template, move(images, -motion), axis, section - box[axis].start
        )
    return Kidney(
        label=label,
        box=box,
        probability=to_bytes(move(template[None], motion)),
        prior=to_bytes(template[None]),
        motion=motion,
        frame_flags=followed.flags,
        flags=() if axis is None else (Flag.SLICES_ESTIMATED,),
        edits={frame: Edit.of(mask, grid, only_along=axis)},
    )


def _inflate(outline: Array, axis: int, section: int, grid: WorkingGrid) -> Array:
    """A rounded solid about the outline, as thick as it is wide, that fades over some slices."""
    inside = outline > outline.max() / 2
    depth = ndimage.distance_transform_edt(inside, np.delete(grid.spacing, axis))
    half = np.expand_dims(np.sqrt(depth * (2 * depth.max() - depth)), axis)
    away = np.abs(np.indices(grid.shape, sparse=True)[axis] - section) * grid.spacing[axis]
    return np.asarray(np.clip(0.5 + (half - away) / (4 + away), 0, 1) * (half > 0), np.float32)


def _follow_enhancement(solid: Array, aligned: Array, axis: int, section: int) -> Array:
    """Weigh the solid by whether each voxel enhances like those inside the outline or around it."""
    spans = np.array_split(aligned, min(_CURVE_POINTS, len(aligned)))
    curves = np.stack([span.mean(axis=0) for span in spans], axis=-1)
    known, inside = np.take(curves, section, axis), np.take(solid, section, axis) > 0.5
    ring = ndimage.binary_dilation(inside, iterations=6)
    near = ndimage.maximum_filter(solid, 5) > 0.1
    _, nearest = KDTree(known[ring]).query(curves[near], min(_NEIGHBOURS, int(ring.sum())))
    alike = np.zeros_like(solid)
    alike[near] = inside[ring][nearest].reshape(len(nearest), -1).mean(axis=1)
    template = 0.45 * ndimage.maximum_filter(solid, 3) + 0.55 * ndimage.gaussian_filter(alike, 0.8)
    np.moveaxis(template, axis, 0)[section] = inside
    body = ndimage.binary_fill_holes(strongest_part(solid, template > 0.5))
    return np.asarray(ndimage.gaussian_filter(body.astype(np.float32), 0.6))

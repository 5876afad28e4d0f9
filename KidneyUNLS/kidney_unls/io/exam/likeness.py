"""Whether two scans are alike enough to be phases of one acquisition."""

from __future__ import annotations

import numpy as np

from .scan import Scan

_MOST_TILT_DEG = 10.0  # planning a phase again turns it by a few degrees
_LEAST_SHARED_EXTENT = 0.7  # along each axis
_PLANNING_SLACK_MM = 5.0  # so that a thin slab, too, may move a little
_ON_GRID_VOXELS = 0.05
_MOST_TE_RATIO = 1.3  # the shortest echo time drifts with the field of view; echoes lie further
_MOST_TR_RATIO = 2.0


def why_apart(first: Scan, second: Scan) -> str | None:
    """Why two scans cannot be phases of one acquisition, whenever they were acquired."""
    if (first.dicom_images is None) != (second.dicom_images is None):
        return "It is in another file format."
    if (first.study, first.patient_id) != (second.study, second.patient_id):
        return "It belongs to another study."
    if (first.content, first.derived) != (second.content, second.derived):
        return "It is another kind of image."
    ours, theirs = first.contrast, second.contrast
    if (
        ratio(ours.te_ms, theirs.te_ms) > _MOST_TE_RATIO
        or ratio(ours.tr_ms, theirs.tr_ms) > _MOST_TR_RATIO
        or (ours.ti_ms, ours.prepared) != (theirs.ti_ms, theirs.prepared)
        or (ours.sequence and theirs.sequence and ours.sequence != theirs.sequence)
    ):
        return "It was acquired with another sequence or echo."
    return why_elsewhere(first, second)


def why_elsewhere(first: Scan, second: Scan) -> str | None:
    """Why one scan cannot be resampled to the other's grid."""
    if first.affine is None or second.affine is None:
        return None if first.shape[2:] == second.shape[2:] else "Its images are of another size."
    if np.abs((first.axes * second.axes).sum(axis=1)).min() < np.cos(np.radians(_MOST_TILT_DEG)):
        return "It lies in another plane."
    if lacks_slices(first, second) or lacks_slices(second, first):
        return None  # reading will say so
    ours, theirs = first.extent_mm, second.extent_mm
    apart = np.abs(first.axes @ (second.centre - first.centre))
    shared = np.minimum((ours + theirs) / 2 - apart, np.minimum(ours, theirs)) + _PLANNING_SLACK_MM
    if (first.slices > 1) != (second.slices > 1) or (
        shared < _LEAST_SHARED_EXTENT * np.maximum(ours, theirs)
    ).any():
        return "It covers another region."
    return None


def lacks_slices(part: Scan, whole: Scan) -> bool:
    """Whether a volume is another's with slices lost. One planned thinner keeps its centre."""
    if part.affine is None or whole.affine is None or part.frames > 1:
        return False
    if part.shape[2:] != whole.shape[2:] or part.slices >= whole.slices:
        return False
    within = np.linalg.solve(whole.affine, part.affine)
    on_grid = np.eye(4)
    on_grid[2, 2:] = step, first = np.rint(within[2, 2:])
    after = whole.slices - 1 - (first + step * (part.slices - 1))
    is_part = np.allclose(within, on_grid, atol=_ON_GRID_VOXELS) and min(first, after) >= 0
    return bool(is_part and (first != after or step > 1))


def ratio(first: float | None, second: float | None) -> float:
    """The larger over the smaller; 1 if either is unknown."""
    return max(first / second, second / first) if first and second else 1.0

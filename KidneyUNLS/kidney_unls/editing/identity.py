"""Tells which kidney the user has drawn around: one that is there already, or a new one, and on which side.

Masks cover the whole upright frame.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..core.arrays import Array, Mask
from ..core.flags import Flag, Scope
from ..core.grid import WorkingGrid
from ..core.labels import LEFT, RIGHT, TRANSPLANT
from ..core.segmentation import Evidence, Kidney, Segmentation
from ..core.series import Series
from .reshaping import followed, prior_of, reshaped

_SAME_KIDNEY = 0.5  # two outlines that share this much of the smaller are of one kidney
_REMNANT = 1 / 3  # a kidney of which another takes all but this much is gone
_WHOLE_BODY_MM = 220.0  # a narrower view may be of one side only
_OFF_CENTRE_MM = 35.0  # the bulk of the body tells its midline no better than this


def kidney_beneath(result: Segmentation, frame: int, inside: Mask) -> Kidney | None:
    """The kidney that is there already, whole or in part."""
    labels = result.evidence.grid.upright(result.labels[frame])
    for kidney in result.evidence.kidneys:
        own = labels == kidney.label
        if np.count_nonzero(own & inside) > _SAME_KIDNEY * min(own.sum(), inside.sum()):
            return kidney
    return None


def known_prior(result: Segmentation, frame: int, inside: Mask) -> Array | None:
    """The prior of the kidney that is there already, unless its outline is in doubt."""
    kidney = kidney_beneath(result, frame, inside)
    if kidney is None or kidney.flags_without(Scope.LABEL):
        return None
    return prior_of(kidney, result.evidence.grid, frame)


def reopened(
    kidney: Kidney, series: Series, evidence: Evidence, frame: int, inside: Mask
) -> Kidney:
    """A kidney that is to be outlined anew: tracked, and without the flags on its old outline."""
    path = kidney if evidence.tracks(kidney) else followed(series, evidence.grid, frame, inside, 0)
    lost = [n for n, flag in path.frame_flags.items() if flag == Flag.NOT_TRACKED]
    return replace(
        kidney,
        motion=path.motion,
        flags=kidney.flags_without(Scope.OUTLINE),
        frame_flags=dict.fromkeys(lost, Flag.NOT_TRACKED),
    )


def guessed_label(
    side: int | None, evidence: Evidence, kidneys: str
) -> tuple[int, tuple[Flag, ...]]:
    """A free label for a new kidney, and what is unsure about it. `kidneys` is as in the settings."""
    if kidneys == "transplant":
        return TRANSPLANT, ()
    taken = [kidney.label for kidney in evidence.kidneys]
    free = [label for label in ([side] if side else [RIGHT, LEFT]) if label not in taken]
    unsure = () if kidneys == "native" and free else (Flag.KIND_UNKNOWN,)
    if not free:
        return TRANSPLANT, unsure
    return free[0], unsure if side else (Flag.SIDE_UNKNOWN, *unsure)


def side_in_body(series: Series, grid: WorkingGrid, frame: int, inside: Mask) -> int | None:
    """RIGHT or LEFT for an upright mask, if the view is wide enough to show the body's midline."""
    if np.abs(grid.directions[:, 0]) @ ((np.array(grid.shape) - 1) * grid.spacing) < _WHOLE_BODY_MM:
        return None
    image = grid.shrink(series.pixels[frame])
    body = grid.centroid(np.sqrt(image - image.min()))[0]
    kidney = grid.centroid(grid.shrink_within(inside[None], grid.whole)[0])[0]
    if abs(kidney - body) < _OFF_CENTRE_MM:
        return None
    return RIGHT if kidney > body else LEFT  # x grows to the patient's right


def remnant(
    kidney: Kidney, series: Series, grid: WorkingGrid, frame: int, taken: Array
) -> list[Kidney]:
    """What is left of a kidney that a contour with another label was drawn on, as in a horseshoe."""
    before = prior_of(kidney, grid, frame)
    after = np.minimum(before, 1 - taken)
    if np.count_nonzero(after > 0.5) <= _REMNANT * np.count_nonzero(before > 0.5):
        return []
    return [reshaped(kidney, series, grid, frame, after, taken > 0.5)]

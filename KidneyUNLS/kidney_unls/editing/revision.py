"""What every correction shares: the checks on its arguments, and the evidence that it leaves."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..core.arrays import Mask
from ..core.errors import KidneyUNLSError
from ..core.grid import WorkingGrid
from ..core.labels import LEFT, NAMES, RIGHT
from ..core.segmentation import Evidence, Kidney
from ..core.series import Series

_WHOLE_BODY_MM = 220.0  # a narrower view may be of one side only
_OFF_CENTRE_MM = 35.0  # the bulk of the body tells its midline no better than this


def revised(evidence: Evidence, kidneys: Sequence[Kidney]) -> Evidence:
    """The evidence with other kidneys, and without the series' flags that they answer."""

    def gained(labels: Collection[int], at_least: int) -> bool:
        before, after = (
            sum(kidney.label in labels for kidney in some) for some in (evidence.kidneys, kidneys)
        )
        return after > max(before, at_least - 1)

    for label, name in NAMES.items():
        if gained([label], at_least=2):
            raise KidneyUNLSError(
                f"There is a {name.lower()} already, and two kidneys cannot share a label. "
                "Remove that one or change its label first."
            )
    return replace(
        evidence,
        kidneys=tuple(sorted(kidneys, key=lambda kidney: kidney.label)),
        series_flags=tuple(
            flag for flag in evidence.series_flags if not gained(flag.answered_by, at_least=1)
        ),
        corrected=True,
    )


def side_in_body(series: Series, grid: WorkingGrid, frame: int, inside: Mask) -> int | None:
    """RIGHT or LEFT for an upright mask, if the view is wide enough to show the body's midline."""
    if np.abs(grid.directions[:, 0]) @ ((np.array(grid.shape) - 1) * grid.spacing) < _WHOLE_BODY_MM:
        return None
    image = grid.shrink(series.pixels[frame])
    body, kidney = (
        grid.position(np.array(ndimage.center_of_mass(weights + 1e-9)))[0]
        for weights in (
            np.sqrt(image - image.min()),
            grid.shrink_within(inside[None], grid.whole)[0],
        )
    )
    if abs(kidney - body) < _OFF_CENTRE_MM:
        return None
    return RIGHT if kidney > body else LEFT  # x grows to the patient's right


def check_frame(series: Series, frame: int) -> int:
    """The frame's number as a plain int, whatever kind of number was given."""
    if frame not in range(series.frames):
        raise KidneyUNLSError(f"There is no frame {frame}; they run from 0 to {series.frames - 1}.")
    return int(frame)

"""Decides right, left or transplant, from the patient's orientation and the body's midline.

The scanner's x = 0 is often not the midline, and array order means nothing, so neither is used.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array
from ..core.flags import Flag
from ..core.grid import WorkingGrid
from ..core.labels import LEFT, RIGHT, TRANSPLANT
from ..core.segmentation import Kidney
from .candidates import Candidate

_PAIR_MM = 35.0  # native kidneys are at least this far apart
_KIDNEY_TO_MIDLINE_MM = 60.0
_PELVIS_BELOW_MM = 100.0
_WHOLE_BODY_MM = 220.0
_SURE = 0.8


@dataclass(frozen=True)
class Side:
    label: int | None  # None: the patient has a likelier kidney with this label
    flag: Flag | None = None

    def given_to(self, kidney: Kidney) -> Kidney:
        known = self.label in (RIGHT, LEFT) and self.flag != Flag.SIDE_UNKNOWN
        return replace(
            kidney,
            label=self.label or 0,
            side=self.label if known else None,
            flags=(self.flag, *kidney.flags) if self.flag else kidney.flags,
        )


def assign_sides(
    kidneys: Sequence[Candidate], body: Array, grid: WorkingGrid
) -> tuple[list[Side], float]:
    """A side for each kidney (surest first), and the midline's x. `body` is a working frame."""
    grafts = [_graft_probability(kidney, kidneys) for kidney in kidneys]
    natives = [kidney for kidney, graft in zip(kidneys, grafts, strict=True) if graft < 0.5]
    midline, sure = _midline(natives, body, grid)
    sides: list[Side] = []
    for kidney, graft in zip(kidneys, grafts, strict=True):
        label = side_of(kidney.centre[0], midline) if kidney in natives else TRANSPLANT
        flag = Flag.KIND_UNKNOWN if 1 - _SURE < graft < _SURE else None
        if kidney in natives and not sure:
            flag = Flag.SIDE_UNKNOWN
        sides.append(Side(None if label in [side.label for side in sides] else label, flag))
    return sides, midline


def _graft_probability(kidney: Candidate, kidneys: Sequence[Candidate]) -> float:
    """The network's opinion, weighed with where the kidney lies beside the others."""
    odds = kidney.transplant / max(1 - kidney.transplant, 1e-6)
    for other in kidneys:
        sideways, _, above = other.centre - kidney.centre
        if other.transplant < 0.5 and above > max(_PELVIS_BELOW_MM, abs(sideways)):
            odds *= 10
        elif other.transplant < 0.5 and _PAIR_MM < abs(sideways) > 2 * abs(above):
            odds /= 10  # level with a native kidney
    return float(odds / (1 + odds))


def side_of(x: float, midline: float) -> int:
    """RAS x grows towards the patient's right."""
    return RIGHT if x > midline else LEFT


def _midline(natives: list[Candidate], body: Array, grid: WorkingGrid) -> tuple[float, bool]:
    """The midline's x, and whether the images really show it."""
    weights = np.sqrt(np.maximum(body, 0)) + 1e-9
    middle = [np.average(index, weights=weights) for index in np.indices(grid.shape)]
    body_x = float(grid.position(np.array(middle))[0])
    if not natives:
        return body_x, False
    x = float(natives[0].centre[0])
    for other in natives[1:]:
        if abs(other.centre[0] - x) > _PAIR_MM:
            return (x + other.centre[0]) / 2, True

    # A lone kidney: the network sees where the spine is, and the body's bulk must not disagree.
    across_x = grid.directions[2, 0]
    onward = natives[0].midline_onward
    width = (np.abs(grid.directions[:, 0]) * grid.spacing * (np.array(grid.shape) - 1)).sum()
    bulk_tells = width > _WHOLE_BODY_MM and abs(body_x - x) > _PAIR_MM
    if abs(across_x) < 0.5:  # sagittal slices
        return body_x, bool(bulk_tells)
    towards = np.sign(across_x * (onward - 0.5))
    sure = max(onward, 1 - onward) > _SURE and not (bulk_tells and towards != np.sign(body_x - x))
    return x + towards * _KIDNEY_TO_MIDLINE_MM, bool(sure)

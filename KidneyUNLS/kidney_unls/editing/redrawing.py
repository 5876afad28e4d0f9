"""Has the prompted network draw again an outline of which the automatic one is unsure.

The automatic network often sees only a part of a huge or faint kidney. The prompted one is shown
the kidney at its own size, and knows that it is there.
"""

from __future__ import annotations

import numpy as np

from ..core.flags import Flag
from ..core.grid import WorkingGrid
from ..core.segmentation import Kidney
from ..core.series import Series
from ..network.model import Model
from .held_still import HeldStill
from .reshaping import prior_of, reshaped
from .slices import SHARP


def redrawn_if_unsure(kidney: Kidney, series: Series, grid: WorkingGrid, model: Model) -> Kidney:
    """It keeps its flags.

    In a volume the prompted network cannot tell where a faint kidney ends. There it only completes
    a dead part, which the automatic one finds on some slices and misses on others.
    """
    if (Flag.UNSURE if grid.dimensions == 2 else Flag.UNENHANCED_PART) not in kidney.flags:
        return kidney
    frame = int(np.abs(kidney.motion).sum(axis=1).argmin())
    before = prior_of(kidney, grid, frame)
    if not (inside := before > 0.5).any():
        return kidney
    still = HeldStill(model, series, grid, kidney, frame, inside)
    if grid.dimensions == 2:
        slices = still.slices(SHARP)
        found = slices.volume(0, slices.grown(0, slices.view(still.from_input(inside))[0] > 0.5))
    else:
        found = np.maximum(rough := still.from_input(before), still.completed(rough))
    prior = still.area.pasted(still.tidied(found))
    return reshaped(kidney, series, grid, frame, prior) if (prior > 0.5).any() else kidney

"""Decides which candidates are the patient's kidneys, and labels them."""

from __future__ import annotations

from collections.abc import Sequence

from ..core.flags import Flag
from ..core.grid import WorkingGrid
from ..core.labels import TRANSPLANT
from ..core.segmentation import Kidney
from ..prior.patient import LearntCandidate
from .assignment import Side, assign_sides
from .features import flag_missing, is_convincing
from .maps import KeyFrames


def select(
    learnt: Sequence[LearntCandidate], key_frames: KeyFrames, grid: WorkingGrid
) -> tuple[list[Kidney], list[Flag]]:
    """The labelled kidneys, and the flags on the series as a whole.

    Candidates are kept, likeliest first, if they are convincing beside those already kept.
    """
    kept: list[LearntCandidate] = []
    sides: list[Side] = []
    for one in sorted(learnt, key=lambda one: -one.features.rank):
        if not one.features.is_kidney:
            continue
        candidates = [other.candidate for other in (*kept, one)]
        trial, _ = assign_sides(candidates, key_frames.mean_image, grid)
        transplant = one.candidate.transplant if trial[-1].label == TRANSPLANT else None
        if all(side.label for side in trial) and is_convincing(one.features, transplant, len(kept)):
            kept, sides = [*kept, one], trial
    kidneys = [side.given_to(one.kidney) for one, side in zip(kept, sides, strict=True)]
    kidneys.sort(key=lambda kidney: kidney.label)
    left_out = [one.features for one in learnt if one not in kept]
    return kidneys, flag_missing(left_out, kidneys, grid)

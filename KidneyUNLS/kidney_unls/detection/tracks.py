"""Each candidate, followed through the series."""

from __future__ import annotations

from collections.abc import Sequence

from ..core.arrays import Array
from ..core.grid import WorkingGrid
from ..core.parallel import in_threads
from ..motion.tracking import KidneyTrack, edges, track
from .candidates import Candidate


def track_candidates(
    candidates: Sequence[Candidate], frames: Array, grid: WorkingGrid
) -> dict[Candidate, KidneyTrack]:
    def follow(one: Candidate) -> KidneyTrack:
        return track(edges(frames[:, *one.box]), one.reference, one.template, grid)

    return dict(zip(candidates, in_threads(follow, candidates), strict=True))

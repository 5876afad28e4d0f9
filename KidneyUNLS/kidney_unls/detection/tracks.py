"""Each candidate, followed through the series."""

from __future__ import annotations

from collections.abc import Sequence

from ..core.parallel import in_threads
from ..motion.tracking import KidneyTrack, edges, track
from ..network.images import WorkingImages
from .candidates import Candidate


def track_candidates(
    candidates: Sequence[Candidate], images: WorkingImages
) -> dict[Candidate, KidneyTrack]:
    def follow(one: Candidate) -> KidneyTrack:
        return track(edges(images.frames[:, *one.box]), one.reference, one.template, images.grid)

    return dict(zip(candidates, in_threads(follow, candidates), strict=True))

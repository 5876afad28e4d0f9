"""An acquisition: scans that follow one another, on the clock that they share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ...core.arrays import Array
from ...core.times import UNKNOWN, Times, credible
from .scan import CLOCKS, RECONSTRUCTION_CLOCKS, Scan, past_midnight, times_from

_SAME_MOMENT_S = 0.05


@dataclass(frozen=True, eq=False)
class Acquisition:
    """Scans that follow one another. Without a clock among them, they are in the order given."""

    scans: tuple[Scan, ...]

    @cached_property
    def main(self) -> Scan:
        return max(self.scans, key=lambda scan: scan.frames)

    @property
    def frames(self) -> int:
        return sum(scan.frames for scan in self.scans)

    @property
    def series_numbers(self) -> set[int]:
        return {scan.series_number for scan in self.scans if scan.series_number is not None}

    @cached_property
    def order(self) -> Array:
        """Time order, as indices into the frames of all scans one after another."""
        moments = moments_of(self.scans)
        if moments is None or len(self.scans) == 1:
            return np.arange(self.frames)
        return np.argsort(np.concatenate(moments), kind="stable")

    @cached_property
    def times(self) -> Times:
        if len(self.scans) == 1:
            return self.main.times
        clock, moments = shared_clock(self.scans), moments_of(self.scans)
        if moments is None or clock is None:
            return UNKNOWN
        source = "DICOM" if self.main.dicom_images else "sidecar"
        if self.main.frames == 1:
            shared = [name for name in CLOCKS if all(name in scan.clocks for scan in self.scans)]
            return times_from({n: _readings(self.scans, n)[self.order] for n in shared}, source)
        times = np.concatenate(moments)[self.order]
        sources = dict.fromkeys([f"{source} {clock}", self.main.times[1] or ""])
        return credible(np.round(times - times[0], 6), " and ".join(sources))


def shared_clock(scans: Sequence[Scan]) -> str | None:
    """The most trusted clock that all the scans have and that does not stand still."""
    shared = [name for name in CLOCKS if all(name in scan.clocks for scan in scans)]
    if len(scans) == 2 and shared[:1] and shared[0] not in RECONSTRUCTION_CLOCKS:
        # Two scans of one moment, computed one after the other, are two reconstructions.
        shared = [name for name in shared if name not in RECONSTRUCTION_CLOCKS]
    return next((name for name in shared if np.ptp(_readings(scans, name)) > 0), None)


def moments_of(scans: Sequence[Scan]) -> list[Array] | None:
    """Each scan's frame times on one clock, in seconds. Frames without times share its start."""
    if (clock := shared_clock(scans)) is None:
        return None
    starts = past_midnight(clock, np.array([scan.clocks[clock][0] for scan in scans]))
    return [
        start + (np.zeros(scan.frames) if scan.times[0] is None else scan.times[0])
        for start, scan in zip(starts, scans, strict=True)
    ]


def any_simultaneous(scans: Sequence[Scan]) -> bool:
    """Whether two were acquired at once. Parts of one series may take turns."""
    moments = moments_of(scans)
    if moments is None:
        return False
    turns: dict[Hashable, list[Array]] = defaultdict(list)
    for scan, own in zip(scans, moments, strict=True):
        turns[scan.series_number, scan.description, scan.variant].append(own)
    pooled = np.sort(np.concatenate([np.unique(own) for own in moments]))
    spans = sorted((min(map(np.min, own)), max(map(np.max, own))) for own in turns.values())
    return bool((np.diff(pooled) < _SAME_MOMENT_S).any()) or any(
        later[0] <= earlier[1] for earlier, later in pairwise(spans)
    )


def _readings(scans: Sequence[Scan], clock: str) -> Array:
    return past_midnight(clock, np.concatenate([scan.clocks[clock] for scan in scans]))

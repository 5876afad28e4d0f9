"""Tells cortex, medulla and collecting system apart by how they enhance."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Mask
from ..core.labels import KEYS, NAMES
from .curves import COMPARTMENTS
from .kinetics import first_pass_frame

# Values in a region map: 1-3 for the right kidney's compartments, 4-6 the left's, 7-9 a graft's.
CORTEX, MEDULLA, COLLECTING = 1, 2, 3
ARTERY = 10
REGION_KEYS = {
    3 * (label - 1) + n: f"{key}_{part}"
    for label, key in KEYS.items()
    for n, part in enumerate(COMPARTMENTS, 1)
} | {ARTERY: "artery"}
REGION_NAMES = {
    3 * (label - 1) + n: f"{name}: {part}"
    for label, name in NAMES.items()
    for n, part in enumerate(("cortex", "medulla", "collecting system"), 1)
} | {ARTERY: "Artery"}
_TYPICAL_RISE_S = 10.0
_RIM_MM = 4.0
_SHADING_MM = 15.0  # coil shading is smoother than this, and the pyramids are smaller


@dataclass(frozen=True)
class Phases:
    """Which frames show what."""

    baseline: slice
    cortical: slice
    nephrographic: slice
    excretory: slice | None
    cut_short: bool  # before the nephrographic phase

    @property
    def peak(self) -> int:
        return int(self.cortical.stop - 1)

    @classmethod
    def of(cls, curve: Array, times: Array | None) -> Phases | None:
        """From a whole kidney's curve. None without a baseline and a rise."""
        if not (arrival := first_pass_frame(curve, times)):
            return None
        # The first pass ends where the rise has slowed to a quarter of its steepest.
        steps = np.diff(curve[arrival - 1 :])
        horizon = (
            max(len(steps) // 3, 8)
            if times is None
            else (times[arrival:] < times[arrival] + 25).sum()
        )
        steepest = int(steps[:horizon].argmax())
        slowed = np.flatnonzero(steps[steepest:] < steps[steepest] / 4)
        peak = arrival + steepest + int(slowed[0] - 1 if slowed.size else len(steps) - steepest - 1)
        if times is None:  # good enough to pick frames by, and used for nothing else
            times = np.arange(len(curve)) * _TYPICAL_RISE_S / (peak - arrival + 1)

        def after(seconds: float) -> int:
            return int(np.searchsorted(times, times[arrival] + seconds))

        middle = min(max(after(30), peak + 1), len(curve) - 1)
        return cls(
            slice(min(1, arrival - 1), max(arrival - 1, min(2, arrival))),
            slice((arrival + peak + 1) // 2, peak + 1),
            slice(middle, max(after(70), middle + 1)),
            slice(max(after(110), len(curve) * 3 // 4), None) if after(110) < len(curve) else None,
            after(30) >= len(curve),
        )


def compartments(aligned: Array, kidney: Mask, phases: Phases, spacing: Array) -> Array:
    """CORTEX, MEDULLA or COLLECTING for each voxel; 0 outside the kidney and in sinus fat."""

    def mean(frames: slice) -> Array:
        return np.asarray(
            ndimage.gaussian_filter(aligned[frames].mean(axis=0), 0.8 / spacing)[kidney]
        )

    before = mean(phases.baseline)
    early, middle = mean(phases.cortical) - before, mean(phases.nephrographic) - before
    typical = float(np.percentile(middle, 70))
    depth = ndimage.distance_transform_edt(kidney, spacing)[kidney]
    # At the rim, voxels enhance less only because they are partly outside.
    deep = depth > _RIM_MM
    # If the scan ends early, the medulla has hardly begun to enhance either.
    hollow = deep & (np.maximum(middle, early) < (0.25 if phases.cut_short else 0.5) * typical)
    if typical < 0.1 * np.median(before):  # it barely enhances, so not enhancing means nothing
        hollow[:] = False
    urine = hollow & (before < np.median(before[~hollow]) * 0.9)
    if phases.excretory:
        late = mean(phases.excretory) - before
        kept = np.median(late[~hollow]) / max(np.median(middle[~hollow]), 1e-9)
        urine |= (
            deep & (late - kept * middle > np.maximum(typical, middle)) & (early < np.median(early))
        )

    # Medulla is the deep tissue that the first pass leaves darker than its surroundings.
    parts, tissue = np.zeros(kidney.shape, np.float32), ~hollow & ~urine
    parts[kidney] = early * tissue
    around = ndimage.gaussian_filter(parts, _SHADING_MM / spacing)[kidney]
    parts[kidney] = tissue
    around /= ndimage.gaussian_filter(parts, _SHADING_MM / spacing)[kidney] + 1e-9
    share = early / np.maximum(around, 1e-9)
    slow = deep & (share < _split_level(share[tissue & deep]))
    parts[kidney] = np.select([urine, hollow, slow], [COLLECTING, 0, MEDULLA], CORTEX)
    return parts.astype(np.uint8)


def _split_level(values: Array) -> float:
    """The level halfway between the means of the two groups that it divides."""
    if not values.size:
        return -np.inf
    values = np.clip(values, *np.percentile(values, (2, 98)))
    level = float(values.mean())
    for _ in range(20):
        if (low := values < level).any() and not low.all():
            level = float(values[low].mean() + values[~low].mean()) / 2
    return level

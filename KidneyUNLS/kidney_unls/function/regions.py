"""Tells cortex, medulla and collecting system apart by the order in which they enhance.

The cortex fills in the first pass, the medulla after it, and the collecting system last. Each is
compared with the others in the same kidney, so no step depends on the time scale.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Mask, blur, bounding_box
from ..core.labels import KEYS, NAMES
from .bolus import FirstPass, baseline_frames
from .curves import COMPARTMENTS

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

RIM_MM = 4.0  # always cortex; here voxels also enhance less because they are partly outside
_SMOOTHING_MM = 1.0
_SHADING_MM = 15.0  # coil shading is smoother than this, and the pyramids are smaller
_STAGES = 14  # the frames after the first pass are averaged into so many, against noise
_TYPICAL = 75  # the percentile that is cortex, even if half of the kidney is pelvis or dead
_LEAST_ENHANCEMENT = 0.1  # of the baseline; less is drift, or spill from the neighbours
_PERFUSED = 0.12  # of the cortex's first pass; the medulla has more, and urine and fat have less
_FULL = 0.8  # of the medulla's highest enhancement
_HOLLOW = 0.5  # of the parenchyma's enhancement: the voxel is mostly something else
_CONCENTRATED = 1.5  # times the parenchyma's enhancement, which only urine reaches
_PARTLY_URINE = 0.45  # of the brightest urine's enhancement
_DILATED_MM = 15.0  # a dilated pelvis is wider; the fat between calyces and vessels is not
_LEAST_PART = 1e-3  # of the kidney, which is less than one calyx
_DARK = 0.8  # of the parenchyma's baseline: urine is darker, and fat brighter


@dataclass(frozen=True, eq=False)
class Phases:
    """Which frames show what, by their numbers."""

    baseline: Array
    upstroke: Array
    later: Array  # all after the upstroke
    nephrographic: Array
    excretory: int  # the first on which urine may show
    cut_short: bool  # during the first pass

    @property
    def peak(self) -> int:
        return int(self.upstroke[-1])

    @classmethod
    def of(cls, bolus: FirstPass, frames: Array) -> Phases:
        """From the kidneys' first pass, in a curve over `frames`."""
        start = min(bolus.end, len(frames) - 1)
        # The artery enhances a frame before the kidneys do.
        before = max(bolus.arrival - 1, min(2, bolus.arrival))
        return cls(
            frames[baseline_frames(before)],
            frames[before : bolus.peak + 1],
            frames[min(bolus.peak + 1, len(frames) - 1) :],
            frames[start : 2 * bolus.end - bolus.arrival],
            int(np.append(frames, frames[-1] + 1)[min(bolus.excretory, len(frames))]),
            bolus.end >= len(frames),
        )

    @property
    def stages(self) -> list[Array]:
        """The baseline, the cortical phase, and the later frames in runs."""
        cortical = self.upstroke[len(self.upstroke) // 2 :]
        runs = np.array_split(self.later, min(_STAGES, len(self.later)))
        return [self.baseline, cortical, *runs]


@dataclass(frozen=True, eq=False)
class Tissues:
    parts: Array  # CORTEX, MEDULLA or COLLECTING; 0 outside, in sinus fat and in dead tissue
    unenhanced: Mask  # never, neither as parenchyma nor as urine
    urine: Mask  # the part of the collecting system that contrast reaches
    depth: Array  # mm below the surface
    native: Array  # the signal before contrast, as a share of the cortex's
    brightest: Array  # for each later stage: the most that parenchyma has enhanced by then
    dry_stages: int = 0  # how many enhanced stages precede excretion, if there is any


def more_than_noise(part: Mask, kidney_voxels: int) -> bool:
    return bool(part.sum() > max(_LEAST_PART * kidney_voxels, 1))


def stage_means(frames: Array, phases: Phases, spacing: Array) -> tuple[Array, Array]:
    """The baseline, and each other stage's rise above it, lightly smoothed."""
    means = np.stack([frames[some].mean(axis=0, dtype=np.float32) for some in phases.stages])
    means = blur(means, _SMOOTHING_MM / spacing[1])
    return means[0], means[1:] - means[0]


def fills_with_urine(later: Array, brightest: Array, baseline: float) -> Mask:
    """Which voxels, in stages (stages, ...), enhance more than `brightest`, and not just once."""
    level = np.maximum(brightest, _HOLLOW * baseline)
    above, highest = (level < later.T).T, later.max(axis=0)
    filled = above[-1] | (above[:-1] & above[1:]).any(axis=0)
    if filled.any():  # urine is so bright that a little of it is enough for that
        filled &= highest > _PARTLY_URINE * np.percentile(highest[filled], 95)
    return np.asarray(filled)


def compartments(aligned: Array, kidney: Mask, phases: Phases, spacing: Array) -> Tissues:
    """Divide a kidney, given its motion-corrected frames and the spacing in an adult's mm."""
    before, rise = stage_means(aligned, phases, spacing)
    native, before, early, later = before, before[kidney], rise[0][kidney], rise[1:, kidney]
    depth = ndimage.distance_transform_edt(kidney, spacing)
    deep = depth[kidney] > RIM_MM
    parts, unenhanced = np.zeros(kidney.shape, np.uint8), kidney.copy()
    baseline = float(np.median(before))
    if np.percentile(later.mean(axis=0), 90) < _LEAST_ENHANCEMENT * baseline:
        return Tissues(parts, unenhanced, parts > 0, depth, native, np.zeros(len(later)))

    bright = early >= np.percentile(early, _TYPICAL)
    first_pass = float(np.median(early[bright]))
    slow = deep & (early > _PERFUSED * first_pass) & (early < _split_level(early[deep], first_pass))
    cortex, medulla = (
        np.median(later[:, one if one.any() else bright], axis=1) for one in (bright, slow)
    )
    brightest = np.maximum.accumulate(np.maximum(cortex, medulla))

    # Until the medulla is full, all parenchyma has enhanced, and urine has not.
    filling = slice(int(np.argmax(medulla >= _FULL * medulla.max())) + 1)
    share = later[filling].mean(axis=0) / np.minimum(cortex, medulla)[filling].mean().clip(1e-9)
    hollow = (share < _HOLLOW) & (early < _HOLLOW**2 * first_pass)
    earlier = slice(filling.stop - 1)  # with few stages, urine may arrive on the last of those
    behind = later[earlier].sum(axis=0) <= np.maximum(cortex, medulla)[earlier].sum()
    soon = np.array(
        [run[-1] < phases.excretory for run in phases.stages[2:]]
    )  # veins are bright then
    urine = fills_with_urine(later, np.where(soon, np.inf, _CONCENTRATED * brightest), baseline)
    urine &= hollow | (deep & behind & ~bright)
    urine &= more_than_noise(urine, len(urine))
    tissue = ~hollow & ~urine

    # Medulla is the deep tissue that the first pass leaves darker than its surroundings.
    against = early / _surroundings(early, tissue, kidney, spacing)
    pyramids = deep & (against < _split_level(against[tissue & deep]))
    # Hollow voxels at the rim, next to enhancing tissue, are its partial volume.
    unenhanced[kidney] = ~tissue
    near = ndimage.distance_transform_edt(unenhanced | ~kidney, spacing)[kidney] <= RIM_MM
    hollow &= ~urine & (deep | ~near)
    dark = hollow & (before < _DARK * np.median(before[tissue])) if tissue.any() else hollow
    if urine.any():  # what stays dark beside it is suppressed fat, or a pelvis too wide to fill
        dark = _wide_parts(dark, kidney, spacing) | (dark & (later[-1] > _HOLLOW * brightest[-1]))
    parts[kidney] = np.select([urine | dark, hollow, pyramids], [COLLECTING, 0, MEDULLA], CORTEX)
    unenhanced[kidney] = hollow & (later.max(axis=0) < brightest[-1])
    excreted = later[:, urine].sum(axis=1) > brightest * urine.sum()
    filled = np.zeros(kidney.shape, bool)
    filled[kidney] = urine
    native = native / max(float(np.median(before[bright])), 1e-9)
    return Tissues(parts, unenhanced, filled, depth, native, brightest, int(excreted.argmax()))


def _wide_parts(chosen: Mask, kidney: Mask, spacing: Array) -> Mask:
    """Those of the kidney's `chosen` voxels that belong to a body wider than sinus fat."""
    if not chosen.any():
        return chosen
    bodies = np.zeros(kidney.shape, bool)
    bodies[kidney] = chosen
    own = bodies[bounding_box(bodies, 1)]
    wide = ndimage.distance_transform_edt(own, spacing) > _DILATED_MM / 2
    own[:] = ndimage.binary_propagation(wide, mask=own)
    return np.asarray(bodies[kidney])


def _surroundings(values: Array, counted: Mask, kidney: Mask, spacing: Array) -> Array:
    """The mean of the `counted` values around each of the kidney's voxels."""
    sums = np.zeros((2, *kidney.shape), np.float32)
    sums[:, kidney] = values * counted, counted
    sums = blur(sums, _SHADING_MM / spacing[1])
    total, count = ndimage.gaussian_filter1d(sums, _SHADING_MM / spacing[0], axis=1)[:, kidney]
    return np.asarray(np.maximum(total / (count + 1e-9), 1e-9))


def _split_level(values: Array, highest: float = np.inf) -> float:
    """The level halfway between the means of the two groups that it divides."""
    if not values.size:
        return -np.inf
    values = np.clip(values, *np.percentile(values, (2, 98)))
    level = float(values.mean())
    for _ in range(20):
        if (low := values < level).any() and not low.all():
            level = float(values[low].mean() + values[~low].mean()) / 2
    return min(level, highest)

"""Finds the frames that would spoil the numbers: blank ones, spikes, and a second injection."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Mask
from ..core.labels import KEYS
from .bolus import BOLUS_S, FEW_FRAMES, FirstPass, arrival_frame, first_pass, noise_of
from .curves import Curves
from .flags import FunctionFlag

_BLANK = 1 / 20  # of the peak: no kidney enhances twentyfold
_NOISE_FLOOR = 1 / 7  # of the peak: what clipped noise leaves in a subtracted baseline
_SPIKE = 0.25  # of the signal around it; breathing changes it less
_OUTLYING = 6.0  # times the noise
_SECOND_BOLUS = 0.6  # of the first pass's rise; recirculation gives less than half of it


def screen(curves: Curves) -> tuple[Mask, list[FunctionFlag]]:
    """Which rows to use, and why the others are not."""
    kept, flags = np.ones(curves.frames, bool), []
    kidneys = [curves.signals[name] for name in KEYS.values() if name in curves.signals]
    if not kidneys or curves.frames < 2:
        return kept, []

    def leave_out(code: str, rows: Mask) -> None:
        if rows.any():
            flags.append(FunctionFlag.on_frames(code, curves.numbers[kept][rows].tolist()))
            kept[kept] = ~rows

    level = np.mean(kidneys, axis=0)
    peak = np.percentile(level, 90)
    blank = level < _BLANK * peak
    # Blank frames are the mask of a subtraction, unless a true baseline is left without them.
    if blank.any() and not _has_baseline(level[~blank], _NOISE_FLOOR * peak):
        return kept, [FunctionFlag("subtracted")] * bool(arrival_frame(level))
    leave_out("blank_frames", blank)
    sparse = curves.times_s is not None and np.median(np.diff(curves.times_s)) > BOLUS_S
    if kept.sum() > FEW_FRAMES and not sparse:  # else any frame may differ from its neighbours
        leave_out("spikes", _spikes(curves.subset(kept)))
    clean = curves.subset(kept)
    if again := _second_bolus(clean):
        flags.append(FunctionFlag("second_injection", int(clean.numbers[again])))
        kept &= curves.numbers < clean.numbers[again]
    return kept, flags


def leading_bolus(curves: Curves) -> tuple[Array, FirstPass] | None:
    """The curve that shows the first pass best, which is the artery's if it can, and that pass."""
    passes = {
        name: found
        for name in ("artery", *KEYS.values())
        if name in curves.signals and (found := first_pass(curves.signals[name], curves.times_s))
    }
    if not passes:
        return None
    name = "artery" if "artery" in passes else min(passes, key=lambda n: passes[n].arrival)
    return curves.signals[name], passes[name]


def _has_baseline(level: Array, least: float) -> bool:
    bolus = first_pass(level, None)
    return bool(bolus and np.median(level[: bolus.arrival]) > least)


def _spikes(curves: Curves) -> Mask:
    spikes = np.zeros(curves.frames, bool)
    names = [name for name in ("artery", *KEYS.values()) if name in curves.signals]
    around = {name: ndimage.median_filter(curves.signals[name], 5, mode="mirror") for name in names}
    bolus = leading_bolus(Curves(curves.frames, curves.times_s, around))
    for name, usual in around.items():
        jump = curves.signals[name] - usual
        limit = np.maximum(_SPIKE * np.abs(usual), _OUTLYING * noise_of(curves.signals[name]))
        if bolus:  # the first pass is a peak too: of any shape in the artery, and lower in a kidney
            during = np.arange(curves.frames)[bolus[1].arrival : bolus[1].end + 2]
            limit[during] = (
                np.inf if name == "artery" else np.maximum(limit, usual * (jump > 0))[during]
            )
        spikes |= np.abs(jump) > limit
    spikes[0] = False  # not yet in steady state, and never used
    return spikes


def _second_bolus(curves: Curves) -> int | None:
    """The row on which the curve begins to rise again nearly as far, and as fast, as at first."""
    if curves.frames <= FEW_FRAMES or not (found := leading_bolus(curves)):
        return None
    signal, bolus = found
    moments, start = curves.axis[1], bolus.arrival - 1
    later = np.interp(moments + moments[bolus.peak] - moments[start], moments, signal)
    gain = later - signal
    again = gain > max(_SECOND_BOLUS * gain[start], _OUTLYING * noise_of(signal))
    again[: bolus.end] = False
    return int(again.argmax()) + 1 if again.any() else None

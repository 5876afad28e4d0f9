"""Finds the first pass of the bolus in a curve, from its shape alone and whatever its time scale."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.arrays import Array

FEW_FRAMES = 8  # a scan of separate phases: the differences between its frames are not noise
_SHORT_FRAMES = 16  # half of so few second differences may be enhancement
BOLUS_S = 10.0  # about its width: it can pass between frames that are further apart
_SIGNIFICANT = 4.0  # standard errors; high, since the best of all steps is taken
_LEAST_RISE = 0.08  # of the baseline; drift and breathing give less
_LEAST_FIRST_PASS = 0.2  # of the baseline; a nephrogram that was under way already gains less
_SLOWED = 0.25  # of the steepest slope: filtration is about this share of the plasma flow
_FIRST_PASS_RISES = 3.0  # the bolus has left the kidney after this many times its rise
_URINE_RISES = 7.0  # no filtrate has reached the calyces before so many
_SOONEST_URINE_S = 70.0  # where slow frames overstate the rise


@dataclass(frozen=True)
class FirstPass:
    """Frame numbers."""

    arrival: int  # the first enhanced frame
    peak: int  # where the upstroke ends
    end: int  # the first frame after it; may be one past the last
    excretory: int  # the first frame on which urine may show; likewise


def noise_of(signal: Array) -> float:
    """The noise's standard deviation, from second differences, which ignore smooth change."""
    if len(signal) <= FEW_FRAMES:
        return 0.0
    bends = np.sort(np.abs(np.diff(signal, 2)))
    # The median of a normal's absolute value is 0.6745, and its lower quartile 0.3186.
    short = len(signal) <= _SHORT_FRAMES
    return float(
        (bends[len(bends) // 4] / 0.3186 if short else bends[len(bends) // 2] / 0.6745) / 6**0.5
    )


def baseline_frames(arrival: int) -> slice:
    """The unenhanced frames but for the first, which is not yet in steady state."""
    return slice(min(1, arrival - 1), arrival)


def enhances(signal: Array) -> bool:
    """Whether the curve, after some frame, is higher than before it."""
    if len(signal) < 2:
        return False
    before = np.arange(1, len(signal))
    after, sums = len(signal) - before, np.cumsum(signal)
    level = sums[:-1] / before
    step = (sums[-1] - sums[:-1]) / after - level
    error = noise_of(signal) * np.sqrt(1 / before + 1 / after)
    # A short curve gives its noise too roughly to overrule a rise as large as a first pass's.
    most = _LEAST_FIRST_PASS * np.abs(level) if len(signal) <= _SHORT_FRAMES else np.inf
    return bool((step > np.clip(_SIGNIFICANT * error, _LEAST_RISE * np.abs(level), most)).any())


def arrival_frame(signal: Array, times: Array | None = None) -> int | None:
    """The first enhanced frame; 0 if the curve rises from the start; None if it never rises."""
    if not enhances(signal):
        return None
    few, noise = len(signal) <= FEW_FRAMES, noise_of(signal)
    steady = signal if few else ndimage.median_filter(signal, 3, mode="nearest")
    floor = float(steady[: steady.argmax() + 1].min()) + noise
    rise = float(steady.max()) - floor
    # Find a frame that is surely on the upstroke, then walk down to where the baseline ends.
    sure = np.clip(max(0.3 * floor, 5 * noise), 0.1 * rise, 0.4 * rise)
    high = steady > floor + sure
    upstroke = int(np.argmax(high[1:] & ~high[:-1])) + 1
    for frame in range(upstroke, 1, -1):
        if signal[frame - 1] <= np.median(signal[: frame - 1]) + max(2 * noise, 0.1 * sure):
            return frame
    # A slow scan may have one unenhanced frame; a fast one that rises at once began late.
    slow = few or (times is not None and times[1] - times[0] > BOLUS_S)
    return int(slow and signal[1] - signal[0] > sure)


def first_pass(signal: Array, times: Array | None) -> FirstPass | None:
    """None unless the curve shows a baseline and then the bolus."""
    if not (arrival := arrival_frame(signal, times)):
        return None
    baseline = signal[baseline_frames(arrival)].mean()
    slow = times is not None and times[arrival] - times[arrival - 1] > BOLUS_S
    soonest = _SOONEST_URINE_S if slow else np.inf
    times = np.arange(len(signal)) if times is None else times
    rise, since = signal[arrival - 1 :] - baseline, times[arrival - 1 :] - times[arrival - 1]
    soon = np.sort(rise[: len(rise) // 4 + 3])
    if soon[len(soon) * 3 // 4] < _LEAST_FIRST_PASS * baseline:
        return None
    slopes = np.diff(rise) / np.diff(since)
    most = max(int(np.argmax(rise > 0.6 * rise.max())), 1)  # no first pass is steepest after this
    peak = int(slopes[:most].argmax()) + 1
    for peak in range(peak, len(rise)):  # noqa: B020
        ahead = min(peak + peak // 5 + 1, len(rise) - 1)  # further in a fast scan, against noise
        gain = rise[ahead] - rise[peak]
        if gain <= _SLOWED * slopes[:most].max() * (since[ahead] - since[peak]):
            break
    end = max(int(np.searchsorted(since, _FIRST_PASS_RISES * since[peak] - 1e-9)), peak + 1)
    excretory = int(np.searchsorted(since, min(_URINE_RISES * since[peak], soonest) - 1e-9))
    return FirstPass(arrival, *(arrival - 1 + n for n in (peak, end, max(excretory, peak + 1))))


def crossing(times: Array, curve: Array, level: float) -> float:
    """When the curve first passes `level`, between frames."""
    after = max(int(np.argmax(curve >= level)), 1)
    return float(np.interp(level, curve[after - 1 : after + 1], times[after - 1 : after + 1]))

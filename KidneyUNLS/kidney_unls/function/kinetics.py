"""Tracer kinetics on single curves: arrival, concentration and the Patlak model."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array

_SIGNIFICANT = 6.0  # times the noise
_FEW_FRAMES = 8
_VASCULAR_TRANSITS_S = np.arange(0, 15.1, 0.5)


def noise_of(signal: Array) -> float:
    """The noise's standard deviation, from second differences, which ignore smooth change."""
    if len(signal) <= _FEW_FRAMES:  # their differences are all enhancement
        return 0.0
    return float(np.median(np.abs(np.diff(signal, 2))) / 0.6745 / 6**0.5)


def arrival_frame(signal: Array) -> int | None:
    """The first enhanced frame; 0 if the curve rises from the start; None if it never rises."""
    peak, noise = int(signal.argmax()), noise_of(signal)
    floor = float(np.percentile(signal[: peak + 1], 10))
    rise = signal[peak] - floor
    if rise <= max(_SIGNIFICANT * noise, 0.08 * abs(floor)):
        return None
    # Find the upstroke, then walk down it to where the baseline ends.
    frame = int(np.argmax(np.minimum(signal, np.append(signal[1:], np.inf)) > floor + 0.4 * rise))
    frame = min(frame or peak, peak)
    while frame > 1:
        before = signal[: frame - 1]
        if signal[frame - 1] <= np.median(before) + max(2 * noise, 0.04 * rise):
            return frame
        frame -= 1
    # A scan of a few phases has one unenhanced frame; a fast one that rises at once began late.
    return int(len(signal) <= _FEW_FRAMES and signal[1] - signal[0] > 0.4 * rise)


def first_pass_frame(signal: Array, times: Array | None) -> int | None:
    """Like `arrival_frame`, but 0 if the rise is too slow to be the agent's first arrival."""
    frame = arrival_frame(signal)
    if frame and times is not None:
        soon = signal[frame : np.searchsorted(times, times[frame] + 15, "right")]
        if soon.max() < 1.2 * baseline_of(signal, frame):
            return 0
    return frame


def baseline_of(signal: Array, frames: int) -> float:
    """The mean of the unenhanced frames, but for the first, which is not yet in steady state."""
    return float(signal[min(1, frames - 1) : frames].mean())


def concentration(
    signal: Array, baseline: float, *, flip_deg: float, tr_s: float, t1_s: float, relaxivity: float
) -> Array:
    """mM from a spoiled gradient echo's signal; NaN where it exceeds what the sequence can give."""
    cosine, decay = np.cos(np.radians(flip_deg)), np.exp(-tr_s / t1_s)
    share = signal / baseline * (1 - decay) / (1 - cosine * decay)  # of the fully relaxed signal
    share = np.where(share < 1, share, np.nan)
    rate = -np.log((1 - share) / (1 - cosine * share)) / tr_s
    return np.asarray((rate - 1 / t1_s) / relaxivity)


def integral(times: Array, curve: Array) -> Array:
    """The running integral, by trapezoids."""
    return np.append(0, np.cumsum(np.diff(times) * (curve[1:] + curve[:-1]) / 2))


@dataclass(frozen=True)
class Patlak:
    """tissue = vascular_share x artery + slope x the artery's integral."""

    slope_per_s: float
    slope_error_per_s: float
    vascular_share: float
    explained: float  # the share of the tissue curve, by sum of squares


def patlak(
    times: Array, tissue: Array, artery: Array, window: Array | slice = slice(None)
) -> Patlak:
    """Least squares on the curves themselves; dividing by the artery first would amplify noise."""
    design = np.column_stack([artery, integral(times, artery)])[window]
    inverse = np.linalg.pinv(design)
    share, slope = solution = inverse @ tissue[window]
    residual = float(((design @ solution - tissue[window]) ** 2).sum())
    error = np.sqrt(residual / max(len(design) - 2, 1)) * np.linalg.norm(inverse[1])
    explained = 1 - (residual + 1e-30) / (tissue[window] @ tissue[window] + 1e-30)
    return Patlak(float(slope), float(error), float(share), float(explained))


def patlak_with_transit(
    times: Array, tissue: Array, artery: Array, window: Array
) -> tuple[Patlak, Array]:
    """The best fit over the blood's transit time through the kidney, and the input that it used."""
    inputs = [dispersed(times, artery, transit) for transit in _VASCULAR_TRANSITS_S]
    fits = [patlak(times, tissue, one, window) for one in inputs]
    unexplained = np.array([1 - fit.explained for fit in fits])
    best = fits[int(unexplained.argmin())]
    # Transit times that fit almost as well give other slopes, and that widens the error.
    weights = (max(unexplained.min(), 1e-30) / np.maximum(unexplained, 1e-30)) ** (
        (window.sum() - 3) / 2
    )
    others = np.average(
        [(fit.slope_per_s - best.slope_per_s) ** 2 for fit in fits], weights=weights
    )
    error = float(np.sqrt(best.slope_error_per_s**2 + others))
    return replace(best, slope_error_per_s=error), inputs[int(unexplained.argmin())]


def dispersed(times: Array, artery: Array, transit_s: float) -> Array:
    """The artery's curve after a well-mixed vascular bed; exact for a piecewise linear curve."""
    if transit_s == 0:
        return artery
    steps = np.diff(times) / transit_s
    kept = np.exp(-steps)
    gained = artery[:-1] * (1 - kept) + np.diff(artery) * (1 - (1 - kept) / steps)
    curve = np.zeros(len(artery))
    for n in range(len(steps)):
        curve[n + 1] = kept[n] * curve[n] + gained[n]
    return curve

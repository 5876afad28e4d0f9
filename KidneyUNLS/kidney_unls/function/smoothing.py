"""Fits a smooth curve to a renogram: supple through the first pass, and stiffer with time."""

from __future__ import annotations

import numpy as np

from ..core.arrays import Array
from .bolus import FEW_FRAMES, FirstPass

_MOST_KNOTS = 100  # bounds the cost; the first pass has one on every frame
_PENALTIES = np.geomspace(1e-7, 1e2, 28)


class Smoother:
    """A penalised spline in the logarithm of time since arrival, smoothed by maximum likelihood."""

    def __init__(self, times: Array, bolus: FirstPass) -> None:
        self._start = start = bolus.arrival - 1
        clock = np.log1p((times[start:] - times[start]) / (times[bolus.peak] - times[start]))
        even = np.searchsorted(clock, np.linspace(0, clock[-1], _MOST_KNOTS))
        knots = clock if len(clock) <= _MOST_KNOTS else clock[np.unique(even)]
        each, steps = np.eye(len(knots)), np.diff(knots)[:, None]
        span, factor = np.linalg.qr(np.column_stack([np.interp(clock, knots, one) for one in each]))
        bends = np.diff(np.diff(each, axis=0) / steps, axis=0) / np.sqrt(steps[1:] + steps[:-1])
        bends = bends @ np.linalg.inv(factor)
        roughness, modes = np.linalg.eigh(bends.T @ bends)
        self._modes, self._roughness = span @ modes, np.maximum(roughness, 0)

    def __call__(self, rise: Array) -> Array:
        """The fit to a curve whose baseline is zero."""
        fitted, enhanced = np.zeros(len(rise)), rise[self._start :]
        weights = enhanced @ self._modes
        kept = 1 / (1 + _PENALTIES[:, None] * self._roughness)
        if len(enhanced) > FEW_FRAMES:
            misfit = np.maximum(enhanced @ enhanced - kept @ weights**2, 1e-30)
            cost = (len(enhanced) - 2) * np.log(misfit) - np.log(1 - kept[:, 2:] + 1e-30).sum(
                axis=1
            )
            weights = weights * kept[cost.argmin()]
        fitted[self._start :] = self._modes @ weights
        return fitted

"""Random but plausible tissue signals, at some moments of a contrast passage."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array

ARRIVAL = 0.2  # a passage runs from 0 to 1, and the agent arrives here
EXCRETION = 0.74  # from here on the pelvis is bright
# The shapes of enhancement, as (moments, values).
_CURVES = {
    "blood": ((ARRIVAL, 0.27, 0.38, 1), (0, 1.8, 0.85, 0.55)),
    "fast": ((0.23, 0.33, 0.5, 1), (0, 1, 0.95, 0.65)),  # as the cortex
    "slow": ((0.27, 0.4, 0.62, 1), (0, 0.2, 0.9, 0.65)),  # as the medulla
    "urine": ((0.66, 0.85), (0, 1)),
}


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


@dataclass(frozen=True)
class Contrast:
    """Signals relative to muscle. A tissue is a column: its fat, then its water at each moment."""

    t2_weighted: bool
    fat: float
    fluid: float
    cortex: float
    medulla: float
    blood: float
    enhancement: Array  # (curves, moments)

    def tissue(
        self,
        water: float,
        *,
        fat: float = 0,
        blood: float = 0,
        fast: float = 0,
        slow: float = 0,
        urine: float = 0,
    ) -> Array:
        """A tissue with this signal before contrast, that enhances by these shares of each curve."""
        moments = water + np.array([blood, fast, slow, urine]) @ self.enhancement
        return np.array([fat * self.fat, *moments], np.float32)[:, None]

    def either(
        self, rng: np.random.Generator, t1: tuple[float, ...], t2: tuple[float, ...]
    ) -> float:
        """A signal from the range for this weighting."""
        return log_uniform(rng, *(t2 if self.t2_weighted else t1))

    @classmethod
    def random(cls, rng: np.random.Generator, moments: Array, *, t2_weighted: bool) -> Contrast:
        between = rng.uniform
        suppressed = rng.random() < 0.48
        if t2_weighted:
            fat = between(0.4, 1.8) if suppressed else between(3, 8)
            fluid, cortex = between(5, 11), between(2, 5.5)
            medulla = cortex * between(0.7, 1.35)
            blood = between(0.1, 0.8) if rng.random() < 0.6 else between(3, 7)
            dose = 0.0
        else:
            fat = between(0.15, 1.1) if suppressed else between(1.4, 4.5)
            fluid, cortex = between(0.12, 0.75), between(0.6, 1.45)
            medulla, blood = cortex * between(0.55, 1.0), between(0.4, 1.5)
            dose = log_uniform(rng, 0.6, 7)
        curves = dose * np.array([np.interp(moments, *curve) for curve in _CURVES.values()])
        return cls(t2_weighted, fat, fluid, cortex, medulla, blood, curves)

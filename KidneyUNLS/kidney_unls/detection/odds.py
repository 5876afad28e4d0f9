"""Log odds that are bounded, since certainty on simulated images is not to be trusted."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..core.arrays import Array

_DOUBT = 0.01


def score(weights: Mapping[str, float], values: Mapping[str, float]) -> float:
    """The classifier's log odds for an answer that has these terms."""
    return sum(weights.get(name, 0) * value for name, value in values.items())


def log_odds(probability: Array | float) -> Array:
    return np.asarray(np.log((probability + _DOUBT) / (1 + _DOUBT - probability)))


def from_log_odds(odds: Array) -> Array:
    return np.asarray(np.clip((1 + 2 * _DOUBT) / (1 + np.exp(-odds)) - _DOUBT, 0, 1), np.float32)

"""Split function from Patlak slopes that are known only to within their errors."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from ..core.arrays import Array
from .kinetics import Patlak

# Before the curves are seen: a millilitre of one kidney usually takes up between half and twice
# as much as a millilitre of the other. This decides only what noisy fits leave open.
_SPREAD_OF_LOG_RATIO = np.log(2)
_QUANTILES = (np.arange(48) + 0.5) / 48


def split_percent(fits: Sequence[Patlak], sizes: Array) -> tuple[Array, Array]:
    """Each kidney's expected share of slope x size, and its 95% interval (kidneys, 2)."""
    slopes = np.stack(np.meshgrid(*map(_likely_slopes, fits)), axis=-1).reshape(-1, len(fits))
    logs = np.log(slopes)
    apart = ((logs - logs.mean(axis=1, keepdims=True)) ** 2).sum(axis=1)
    belief = -logs.sum(axis=1) - apart / _SPREAD_OF_LOG_RATIO**2
    weights = np.exp(belief - belief.max())
    shares = 100 * slopes * sizes / (slopes * sizes).sum(axis=1, keepdims=True)
    interval = np.percentile(shares, (2.5, 97.5), axis=0, weights=weights, method="inverted_cdf")
    return np.average(shares, axis=0, weights=weights), interval.T


def _likely_slopes(fit: Patlak) -> Array:
    """Equally likely values of the slope, which cannot be negative."""
    # A negative slope shows that the fit errs by at least that much.
    error = max(fit.slope_error_per_s, -fit.slope_per_s, 1e-12)
    negative = ndtr(-fit.slope_per_s / error)
    return np.asarray(fit.slope_per_s + error * ndtri(negative + (1 - negative) * _QUANTILES))

"""Each kidney's filtration, and the split, from all the kidneys' fits together.

One noisy curve cannot tell a high uptake with a quick transit from a lower one with a slow
transit. But a patient's kidneys usually share their transit, unless one of them drains poorly. So
every such case is weighed by how well it fits. A difference in uptake that noise can explain is
then partly discounted; a larger one, as of a dead kidney, stands.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from .filtration import PLUG_SHARES, TUBULAR_TRANSITS_S, KidneyFit
from .kinetics import mean_and_sd

_Z95 = 1.96
_WAYS = np.array([0, -1, 1])  # to a value, and to the ends of its interval
_LEAST_PER_S = 1e-4  # a fortieth of a healthy kidney's; the model's own error gives as much
_MODEL_ERROR = 0.03  # of the brightest kidney's curve, at the most; beyond it, misfit is noise
_MISSED_BOLUS_ERROR = 0.07  # of a share, in simulations with frames 12 to 29 s apart
_SLOWER = 1.3  # times the other kidney's transit; less cannot be told from the same
_BLOCKED_S = 2000.0  # no scan tells longer transits apart
_TRANSIT_SPREAD = 0.5  # the standard deviation of the usual transit's logarithm
_UNUSUAL_TRANSIT = 0.02  # the chance of any other, as when every kidney is blocked
_PLUG_SPREAD = 0.35  # about none: plug flow leaves a corner in the curve, and must show it


@dataclass(frozen=True, kw_only=True)
class Estimator:
    """Chosen on real renographies, by the cross-validation that the function benchmark repeats."""

    usual_transit_s: float = 140.0
    one_drains_poorly: float = 0.2  # the chance, before the curves are seen
    # Either a millilitre of each kidney takes up much the same, or any shares are as likely.
    alike: float = 0.7  # the chance of the first
    alike_spread: float = 0.03  # the standard deviation of a share, then
    # The input function's errors mimic another transit in all kidneys alike. They cancel in the
    # split; for the total, a curve counts as no more than this many independent frames.
    frames_for_total: float = 10.0
    # What fits do not show: standard deviations against radio-isotope.
    split_error: float = 0.065  # of arcsin(sqrt(share)), which is 6.5 points at an even split
    total_error: float = 0.45  # of the logarithm


ESTIMATOR = Estimator()


class Uptakes:
    """`per_s` is each kidney's filtration in mL/mL/s, and `slow` the chance that it drains poorly."""

    def __init__(
        self, fits: Sequence[KidneyFit], scale_errors: Array, estimator: Estimator = ESTIMATOR
    ) -> None:
        """`scale_errors` are the relative errors that noisy baselines give the curves."""
        self._estimator = estimator
        tubules, prior = _cases(len(fits), estimator)

        def by_case(values: list[Array]) -> Array:
            return np.asarray(np.array(values)[np.arange(len(fits)), tubules])

        # A faint curve that fits closely must not dictate the transit: the model errs by as much in it.
        best = np.array([fit.residual.min() for fit in fits])
        floor = min(best.max(), _MODEL_ERROR**2 * max(fit.tissue @ fit.tissue for fit in fits))
        lifts = np.maximum(floor - best, 0)
        misfits = by_case(
            [np.log(fit.residual + lift) for fit, lift in zip(fits, lifts, strict=True)]
        )

        def posterior(prior: Array, frames: Array) -> Array:
            belief = np.log(prior) - misfits @ frames / 2
            weights = np.exp(belief - belief.max())
            return np.asarray(weights / weights.sum())

        fitted = by_case([fit.uptake for fit in fits])
        variances = by_case([fit.uptake_variance for fit in fits]) + (scale_errors * fitted) ** 2
        self._cases, plausibility = _discounted(fitted, variances, estimator)
        frames = np.array([fit.independent_frames for fit in fits])
        self._weights = weights = posterior(prior * plausibility, frames)
        means, self._variances = weights @ self._cases, weights @ variances

        self.slow = weights @ (tubules > tubules.min(axis=1, keepdims=True))
        noise = _Z95 * np.sqrt(self._variances)
        self.measurable = weights @ fitted > np.maximum(noise, _LEAST_PER_S)
        cautious = posterior(prior, np.minimum(frames, estimator.frames_for_total)) @ self._cases
        draining = 1 - self.slow
        self.per_s = means * (draining @ cautious + 1e-12) / (draining @ means + 1e-12)

    def shares(self, sizes: Array, *, first_pass_sampled: bool = True) -> Array:
        """Each kidney's share of uptake x size, and the ends of its 95% interval: (kidneys, 3)."""
        shares, variance = _shares(self.per_s * sizes, self._variances * sizes**2)
        variance += self._weights @ (_shares(self._cases * sizes, 0 * sizes)[0] - shares) ** 2
        variance += 0 if first_pass_sampled else _MISSED_BOLUS_ERROR**2
        # On this scale the error against radio-isotope is the same for even and uneven splits.
        angles = np.arcsin(np.sqrt(shares))[:, None] + _WAYS * _Z95 * self._estimator.split_error
        ends = np.sin(np.clip(angles, 0, np.pi / 2)) ** 2
        return np.asarray(np.clip(_widened(shares[:, None], ends, variance[:, None]), 0, 1))

    def with_interval(self, kidney: int) -> Array:
        """One kidney's uptake in mL/mL/s, and the ends of its 95% interval."""
        value, between = self.per_s[kidney], mean_and_sd(self._cases[:, kidney], self._weights)[1]
        ends = value * np.exp(_WAYS * _Z95 * self._estimator.total_error)
        return np.asarray(
            np.maximum(_widened(value, ends, self._variances[kidney] + between**2), 0)
        )


def _widened(value: Array, ends: Array, variance: Array) -> Array:
    """The value, and the ends of its interval with an independent error added."""
    return np.asarray(value + _WAYS * np.hypot(ends - value, _Z95 * np.sqrt(variance)))


def _shares(values: Array, variances: Array) -> tuple[Array, Array]:
    """Each one's share along the last axis, and that share's variance."""
    total = values.sum(axis=-1, keepdims=True) + 1e-30
    shares, others = values / total, variances.sum(axis=-1, keepdims=True) - variances
    return shares, ((1 - shares) ** 2 * variances + shares**2 * others) / total**2


def _discounted(uptakes: Array, variances: Array, estimator: Estimator) -> tuple[Array, Array]:
    """Each case's expected uptakes, given that kidneys are often alike; and how plausible it is."""
    shares, errors = _shares(uptakes, variances)
    error = errors.mean(axis=1)
    spread = error + estimator.alike_spread**2
    alike = estimator.alike * np.exp(-shares.var(axis=1) / spread / 2) / np.sqrt(2 * np.pi * spread)
    plausibility = alike + 1 - estimator.alike
    discount = alike / plausibility * error / spread
    apart = uptakes - uptakes.mean(axis=1, keepdims=True)
    return uptakes - discount[:, None] * apart, plausibility


def _cases(kidneys: int, estimator: Estimator) -> tuple[Array, Array]:
    """Each case's kind of tubule for each kidney, and its prior probability."""
    transits = TUBULAR_TRANSITS_S
    usual = np.exp(-0.5 * (np.log(transits / estimator.usual_transit_s) / _TRANSIT_SPREAD) ** 2)
    shared = usual / usual.sum() + _UNUSUAL_TRANSIT / len(transits)
    shared *= np.exp(-0.5 * (PLUG_SHARES / _PLUG_SPREAD) ** 2)
    tubules = [np.tile(np.arange(len(transits))[:, None], kidneys)]
    priors = [shared * (1 - estimator.one_drains_poorly)]
    slower = (transits > _SLOWER * transits[:, None]) & (PLUG_SHARES[:, None] == PLUG_SHARES)
    others, own = np.nonzero(slower)
    spans = np.minimum(transits, _BLOCKED_S)  # a slow transit is any number of seconds alike
    chances = estimator.one_drains_poorly / kidneys * spans[own] / (slower @ spans)[others]
    for kidney in range(kidneys * (kidneys > 1)):
        tubules.append(np.where(np.arange(kidneys) == kidney, own[:, None], others[:, None]))
        priors.append(shared[others] * chances)
    return np.concatenate(tubules), np.concatenate(priors)

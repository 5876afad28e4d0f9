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
_LEAST_PER_S = 1e-4  # a fortieth of a healthy kidney's; the model's own error gives as much
_SLOWER = 1.3  # times the other kidney's transit; less cannot be told from the same
_TRANSIT_SPREAD = 0.3  # the standard deviation of the usual transit's logarithm
_UNUSUAL_TRANSIT = 0.02  # the chance of any other, as when every kidney is blocked
_PLUG_SPREAD = 0.3  # about a half: nephrons are tubes, but of many lengths


@dataclass(frozen=True, kw_only=True)
class Estimator:
    """Chosen on real renographies, by the cross-validation that the function benchmark repeats."""

    usual_transit_s: float = 140.0
    one_drains_poorly: float = 0.2  # the chance, before the curves are seen
    # Either a millilitre of each kidney takes up much the same, or any shares are as likely.
    alike: float = 0.7  # the chance of the first
    alike_spread: float = 0.05  # the standard deviation of a share, then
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
        self._cases, variances, misfits = (
            np.column_stack([values[kinds] for values, kinds in zip(own, tubules.T, strict=True)])
            for own in zip(
                *((fit.uptake, fit.uptake_variance, np.log(fit.residual)) for fit in fits),
                strict=True,
            )
        )

        def posterior(frames: Array) -> Array:
            belief = np.log(prior) - misfits @ frames / 2
            weights = np.exp(belief - belief.max())
            return np.asarray(weights / weights.sum())

        frames = np.array([fit.independent_frames for fit in fits])
        self._weights = posterior(frames)
        self._means = self._weights @ self._cases
        self._variances = self._weights @ variances + (scale_errors * self._means) ** 2
        self.slow = self._weights @ (tubules > tubules.min(axis=1, keepdims=True))
        cautious = posterior(np.minimum(frames, estimator.frames_for_total)) @ self._cases
        draining = 1 - self.slow
        level = (draining @ cautious + 1e-12) / (draining @ self._means + 1e-12)
        self.per_s = level * self._discounted()

    @property
    def measurable(self) -> Array:
        """Which kidneys' uptake can be told from none."""
        return np.asarray(self._means > np.maximum(_Z95 * np.sqrt(self._variances), _LEAST_PER_S))

    def shares(self, sizes: Array) -> Array:
        """Each kidney's share of uptake x size, and the ends of its 95% interval: (kidneys, 3)."""
        shares, variance = self.per_s * sizes / (self.per_s @ sizes), self._share_variances(sizes)
        # On this scale the error against radio-isotope is the same for even and uneven splits.
        angle, ways = np.arcsin(np.sqrt(shares))[:, None], np.array([0, -1, 1])
        ends = np.sin(np.clip(angle + ways * _Z95 * self._estimator.split_error, 0, np.pi / 2)) ** 2
        reach = np.hypot(ends - shares[:, None], _Z95 * np.sqrt(variance)[:, None])
        return np.asarray(np.clip(shares[:, None] + ways * reach, 0, 1))

    def with_interval(self, kidney: int) -> Array:
        """One kidney's uptake in mL/mL/s, and the ends of its 95% interval."""
        between = mean_and_sd(self._cases[:, kidney], self._weights)[1]
        fit_error = np.sqrt(self._variances[kidney] + between**2)
        value, ways = self.per_s[kidney], np.array([0, -1, 1])
        ends = value * np.exp(ways * _Z95 * self._estimator.total_error)
        return np.asarray(np.maximum(value + ways * np.hypot(ends - value, _Z95 * fit_error), 0))

    def _share_variances(self, sizes: Array) -> Array:
        total = self._means @ sizes + 1e-30
        shares = self._means * sizes / total
        by_case = self._cases * sizes / (self._cases @ sizes + 1e-30)[:, None]
        slopes = (np.eye(len(sizes)) - shares[:, None]) * sizes / total
        return np.asarray(slopes**2 @ self._variances + self._weights @ (by_case - shares) ** 2)

    def _discounted(self) -> Array:
        """The expected uptakes, given that kidneys are often alike and the fits are uncertain."""
        if len(self._means) < 2 or not self._means.any():
            return np.asarray(self._means)
        apart, alike = self._means - self._means.mean(), self._estimator.alike
        error = self._share_variances(np.ones(len(apart))).mean()
        spread = error + self._estimator.alike_spread**2
        distance = np.mean((apart / self._means.sum()) ** 2) / spread
        density = alike * np.exp(-distance / 2) / np.sqrt(2 * np.pi * spread)
        return np.asarray(self._means - apart * density / (density + 1 - alike) * error / spread)


def _cases(kidneys: int, estimator: Estimator) -> tuple[Array, Array]:
    """Each case's kind of tubule for each kidney, and its prior probability."""
    transits = TUBULAR_TRANSITS_S
    usual = np.exp(-0.5 * (np.log(transits / estimator.usual_transit_s) / _TRANSIT_SPREAD) ** 2)
    shared = usual / usual.sum() + _UNUSUAL_TRANSIT / len(transits)
    shared *= np.exp(-0.5 * ((PLUG_SHARES - 0.5) / _PLUG_SPREAD) ** 2)
    tubules = [np.tile(np.arange(len(transits))[:, None], kidneys)]
    priors = [shared * (1 - estimator.one_drains_poorly)]
    slower = (transits > _SLOWER * transits[:, None]) & (PLUG_SHARES[:, None] == PLUG_SHARES)
    others, own = np.nonzero(slower)
    for kidney in range(kidneys * (kidneys > 1)):
        tubules.append(np.where(np.arange(kidneys) == kidney, own[:, None], others[:, None]))
        chance = estimator.one_drains_poorly / kidneys / slower.sum(axis=1)[others]
        priors.append(shared[others] * chance)
    return np.concatenate(tubules), np.concatenate(priors)

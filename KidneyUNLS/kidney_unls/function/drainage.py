"""How a kidney passes its filtrate on: the tubular peak, washout, and excretion."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

import numpy as np

from ..core.arrays import Array
from .bolus import crossing, noise_of
from .measurement import Missing
from .renogram import Renogram, still_rising
from .study import LONGEST_GAP_S, Study

_WASHOUT_S = 60.0
_FILLED = 0.5  # of the parenchyma's enhancement, beyond what it spills: only urine gives so much
_ONSET = 0.15  # of the urine's, or at least of the parenchyma's: where filling is taken to begin
_ABOVE_NOISE = 4.0


class NoExcretion(Missing):
    """The collecting system was seen, and stayed empty."""


class Drainage:
    """`sought` names the curves that the images were searched for, found or not."""

    def __init__(self, study: Study, kidney: str, sought: Collection[str] = ()) -> None:
        self._study, self._kidney, self._sought = study, kidney, sought
        self._renogram = Renogram(study, kidney)

    def tubular_time_to_peak_s(self) -> float:
        return float(self._study.times[self._passed_peak()] - self._renogram.arrival_s())

    def washout_percent(self) -> float:
        times, peak = self._study.times, self._passed_peak()
        if times[-1] < times[peak] + _WASHOUT_S:
            raise Missing(f"The scan ends less than {_WASHOUT_S:.0f} s after the tubular peak.")
        rise = self._renogram.rise
        return float(100 * (1 - np.interp(times[peak] + _WASHOUT_S, times, rise) / rise[peak]))

    def remaining_percent(self) -> float:
        peak, rise = self._peak, self._renogram.rise
        return float(100 * np.clip(rise[-1] / rise[peak], 0, 1))

    def collecting_arrival_s(self) -> float:
        if (onset := self._onset_s("collecting")) is None:
            raise NoExcretion(
                f"No excretion by {self._study.scanned_s:.0f} s after contrast arrives."
            )
        return onset

    def calyceal_transit_s(self) -> float:
        return self.collecting_arrival_s() - self._study.arrival_s

    def renal_transit_s(self) -> float:
        calyces = self.collecting_arrival_s()
        if (onset := self._onset_s("ureter")) is None or onset < calyces:
            raise Missing(
                f"No ureter is seen to fill below the kidney by {self._study.scanned_s:.0f} s "
                "after contrast arrives. It may lie outside the images."
            )
        return onset - self._study.arrival_s

    @cached_property
    def _tubular(self) -> Array:
        """The fitted curve after the first pass, less the blood's part if the model gives that."""
        study, rise = self._study, self._renogram.rise.copy()
        start = max(study.bolus.end, self._renogram.arrival)
        study.check_uptake_scanned()
        filters = True
        with suppress(Missing):
            filters = study.uptakes.measurable[study.names.index(self._kidney)]
            fit = study.good_fit(self._kidney)
            blood = fit.plasma_volume * fit.plasma / np.maximum(fit.fitted, 1e-9)
            rise = study.smoother(
                rise * (1 - np.interp(study.times, study.aif_times, blood.clip(0, 1)))
            )
        rise[:start] = 0
        if not filters or rise.max() <= 0 or self._renogram.rise[rise.argmax()] <= 0:
            raise Missing("This kidney takes up too little for its drainage to be judged.")
        return rise

    @property
    def _peak(self) -> int:
        return int(self._tubular.argmax())

    def _passed_peak(self) -> int:
        if still_rising(self._tubular):
            raise Missing(
                f"The nephrogram has not begun to fall {self._study.scanned_s:.0f} s after "
                "contrast arrives."
            )
        return self._peak

    def _onset_s(self, part: str) -> float | None:
        """When the part begins to fill, beyond what the parenchyma beside it spills into it."""
        study, name = self._study, f"{self._kidney}_{part}"
        times, first = study.times, slice(self._renogram.arrival, study.bolus.excretory)
        if name in self._sought and name not in study.curves.signals:
            return None
        urine, tissue = study.rise(name), self._renogram.rise
        spill = np.clip(
            urine[first] @ tissue[first] / (tissue[first] @ tissue[first] + 1e-30), 0, 1
        )
        excess, held = urine - spill * tissue, np.maximum.accumulate(tissue)
        noise = _ABOVE_NOISE * noise_of(excess)
        filled = excess > np.maximum(_FILLED * held, noise)
        filled[: max(first.stop, first.start + 1)] = False
        lasting = filled & np.append(filled[1:], True)
        if not lasting.any():
            return None
        full = int(lasting.argmax())
        level = np.clip(_ONSET * excess.max(), _ONSET * held, _FILLED * held)
        beyond = (excess - np.maximum(level, noise / 2))[: full + 1]
        empty = max(np.flatnonzero(beyond <= 0), default=0)
        if times[empty + 1] - times[empty] > LONGEST_GAP_S:
            start, end = times[empty : empty + 2] - study.arrival_s
            raise Missing(
                f"Urine appears between two frames, {start:.0f} and {end:.0f} s after contrast arrives."
            )
        return crossing(times[empty : full + 1], beyond[empty:], 0)

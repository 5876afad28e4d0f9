"""Descriptors of an enhancement curve, taken from a smooth fit to it and not from single frames."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property

import numpy as np

from ..core.arrays import Array
from .bolus import arrival_frame, crossing, first_pass
from .kinetics import integral
from .measurement import Missing
from .study import Study

_AREA_S = 90.0  # the uptake phase
_FIRST_PASS_S = 30.0  # at the least; a slow bolus takes longer
_SHORTEST_FOR_PEAK_S = 60.0  # until then, filtrate may yet outgrow the first pass
_PLATEAU_S = (60.0, 120.0)  # after arrival: the first pass is over, and little has been excreted
_FOOT = 0.2  # of the first pass's height: clear of noise, and hardly delayed by dispersion
_STILL_RISING = 0.98  # of the highest value, on the last frame


class Renogram:
    """Of the curve `name`: a kidney or one of its compartments."""

    def __init__(self, study: Study, name: str) -> None:
        self._study, self._name = study, name

    @cached_property
    def rise(self) -> Array:
        """The fitted signal above its baseline."""
        return self._study.smoother(self._study.rise(self._name))

    @cached_property
    def arrival(self) -> int:
        baseline, frame = self._study.baseline_count, arrival_frame(self._study.signal(self._name))
        if frame is None:
            raise Missing("The curve does not rise above its noise.")
        return max(frame, baseline)

    def arrival_s(self) -> float:
        return float(self._study.times[self.arrival])

    def time_to_first_pass_peak_s(self) -> float:
        during = self._first_pass()
        peak = during.start + int(self.rise[during].argmax())
        if peak == during.stop - 1:
            raise Missing("The curve shows no separate peak in the first pass.")
        return float(self._study.times[peak] - self.arrival_s())

    def time_to_first_peak_s(self) -> float:
        """To the first pass's peak, or to the shoulder where a curve that goes on rising has it."""
        self._study.check_first_pass_sampled()
        start, times = self.arrival_s(), self._study.times
        bolus = first_pass(self.rise + self._study.baseline_signal(self._name), times)
        if not bolus or bolus.peak == len(times) - 1:
            raise Missing("The scan does not show the end of the upstroke.")
        with suppress(Missing):
            if (peak := self.time_to_first_pass_peak_s()) <= 2 * (times[bolus.peak] - start):
                return peak
        return max(float(times[bolus.peak] - start), 0)

    def time_to_peak_s(self) -> float:
        return float(self._study.times[self._peak()] - self.arrival_s())

    def peak_enhancement_percent(self) -> float:
        return float(self._percent()[self._peak()])

    def upslope_percent_per_s(self) -> float:
        during = self._first_pass()
        self._study.check_first_pass_sampled()
        steps = slice(during.start - 1, during.stop)
        slopes = np.diff(self._percent()[steps]) / np.diff(self._study.times[steps])
        if slopes.argmax() + during.start == len(self.rise) - 1:
            raise Missing("The scan ends while the curve is at its steepest.")
        return float(slopes.max())

    def area_percent_s(self) -> float:
        return self._area(0, _AREA_S)

    def plateau_percent(self) -> float:
        return self._area(*_PLATEAU_S) / (_PLATEAU_S[1] - _PLATEAU_S[0])

    def foot_s(self) -> float:
        """When the first pass begins, between frames."""
        self._study.check_first_pass_sampled()
        stop = max(self._study.bolus.end, self.arrival + 1)
        during = slice(self._study.bolus.arrival - 1, stop)
        rise = self.rise[during]
        return crossing(self._study.times[during], rise, _FOOT * rise.max())

    def _percent(self) -> Array:
        return 100 * self.rise / self._study.baseline_signal(self._name)

    def _first_pass(self) -> slice:
        stop = np.searchsorted(self._study.times, self.arrival_s() + _FIRST_PASS_S, "right")
        return slice(self.arrival, min(max(int(stop), self._study.bolus.end + 1), len(self.rise)))

    def _area(self, *span_s: float) -> float:
        times, ends = self._study.times, self.arrival_s() + np.array(span_s)
        if times[-1] < ends[1]:
            raise Missing(f"The scan ends less than {span_s[1]:.0f} s after contrast arrives.")
        return float(np.diff(np.interp(ends, times, integral(times, self._percent())))[0])

    def _peak(self) -> int:
        peak = self.arrival + int(self.rise[self.arrival :].argmax())
        if self._study.curves.times_s is not None and self._study.scanned_s < _SHORTEST_FOR_PEAK_S:
            raise Missing("The scan is too short to show the curve's peak.")
        if still_rising(self.rise):
            raise Missing("The curve is still at its highest when the scan ends.")
        return peak


def still_rising(fitted: Array) -> bool:
    return bool(fitted[-1] >= _STILL_RISING * fitted.max())


def cortex_medulla_ratio(study: Study, kidney: str) -> float:
    """Of their signals, when the cortex leads most."""
    cortex, medulla = (
        Renogram(study, name).rise + study.baseline_signal(name)
        for name in (f"{kidney}_cortex", f"{kidney}_medulla")
    )
    arrival = Renogram(study, kidney).arrival
    frame = arrival + int((cortex - medulla)[arrival:].argmax())
    if medulla[frame] <= 0:
        raise Missing("The medulla's signal is not above zero.")
    return float(cortex[frame] / medulla[frame])

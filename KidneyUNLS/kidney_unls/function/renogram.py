"""The descriptive numbers of one kidney's curve."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.arrays import Array
from .curves import Curves
from .kinetics import arrival_frame, baseline_of, integral, noise_of
from .measurement import Missing, or_reason

_AREA_S = 90.0
_WASHOUT_S = 60.0
_FIRST_PASS_S = 30.0


class Renogram:
    def __init__(self, curves: Curves, name: str, baseline_frames: Callable[[], int]) -> None:
        self._curves, self._name, self._baseline_frames = curves, name, baseline_frames

    def numbers(self) -> dict[str, Any]:
        measures = (
            self.arrival_s,
            self.collecting_arrival_s,
            self.time_to_first_pass_peak_s,
            self.time_to_peak_s,
            self.peak_enhancement_percent,
            self.upslope_percent_per_s,
            self.area_percent_s,
            self.washout_percent,
            self.cortex_medulla_ratio,
        )
        return {measure.__name__: or_reason(measure) for measure in measures}

    def arrival_s(self) -> float:
        return float(self._times()[self._arrival()])

    def collecting_arrival_s(self) -> float:
        """When the collecting system first outgrows what the parenchyma spills into it."""
        times, start = self._times(), self._arrival()
        urine, tissue = self._rise("collecting"), self._rise()
        early = (times >= times[start]) & (times <= times[start] + _FIRST_PASS_S)
        excess = urine - tissue * (urine[early] @ tissue[early]) / (tissue[early] @ tissue[early])
        filled = excess > max(0.15 * excess.max(), 4 * noise_of(excess), 0.1 * tissue.max())
        lasting = np.flatnonzero(filled[:-1] & filled[1:] & (times[:-1] > times[early][-1]))
        if not lasting.size:
            raise Missing("No contrast reaches the collecting system before the scan ends.")
        return float(times[lasting[0]])

    def time_to_first_pass_peak_s(self) -> float:
        times, start = self._times(), self._arrival()
        end = int(np.searchsorted(times, times[start] + _FIRST_PASS_S, "right"))
        peak = start + int(self._signal()[start:end].argmax())
        if peak == end - 1:
            raise Missing("The curve shows no separate peak in the first pass.")
        return float(times[peak] - times[start])

    def time_to_peak_s(self) -> float:
        return float(self._times()[self._peak()] - self.arrival_s())

    def peak_enhancement_percent(self) -> float:
        return float(self._percent()[self._peak()])

    def upslope_percent_per_s(self) -> float:
        times, start = self._times(), self._arrival()
        steps = slice(start - 1, int(np.searchsorted(times, times[start] + _FIRST_PASS_S, "right")))
        slopes = np.diff(self._percent()[steps]) / np.diff(times[steps])
        if slopes.argmax() + start == len(times) - 1:
            raise Missing("The scan ends while the curve is at its steepest.")
        return float(slopes.max())

    def area_percent_s(self) -> float:
        times, start = self._times(), self.arrival_s()
        if times[-1] < start + _AREA_S:
            raise Missing(f"The scan ends less than {_AREA_S:.0f} s after contrast arrives.")
        area = np.interp([start, start + _AREA_S], times, integral(times, self._percent()))
        return float(area[1] - area[0])

    def washout_percent(self) -> float:
        times, percent, peak = self._times(), self._percent(), self._peak()
        if times[-1] < times[peak] + _WASHOUT_S:
            raise Missing(f"The scan ends less than {_WASHOUT_S:.0f} s after the peak.")
        later = np.abs(times - times[peak] - _WASHOUT_S)
        return float(100 * (1 - percent[later <= max(5, later.min())].mean() / percent[peak]))

    def cortex_medulla_ratio(self) -> float:
        cortex, medulla = self._signal("cortex"), self._signal("medulla")
        frame = self._arrival() + int((cortex - medulla)[self._arrival() :].argmax())
        return float(cortex[frame] / medulla[frame])

    def _times(self) -> Array:
        if self._curves.times_s is None:
            raise Missing("The frame times are unknown.")
        return self._curves.times_s

    def _signal(self, part: str = "") -> Array:
        signal = self._curves.signals.get(f"{self._name}_{part}" if part else self._name)
        if signal is None:
            raise Missing(
                f"There is no curve of the {part.replace('collecting', 'collecting system')}."
            )
        return signal

    def _rise(self, part: str = "") -> Array:
        return self._signal(part) - baseline_of(self._signal(part), self._baseline_frames())

    def _percent(self) -> Array:
        if (baseline := baseline_of(self._signal(), self._baseline_frames())) <= 0:
            raise Missing("The baseline signal is not above zero: give the scanner's own signal.")
        return 100 * self._rise() / baseline

    def _arrival(self) -> int:
        baseline, frame = self._baseline_frames(), arrival_frame(self._signal())
        if frame is None:
            raise Missing("This kidney does not enhance above the noise.")
        return max(frame, baseline)

    def _peak(self) -> int:
        start, signal, times = self._arrival(), self._signal(), self._curves.times_s
        peak = start + int(signal[start:].argmax())
        if peak >= len(signal) - 2:
            raise Missing("The curve is still rising when the scan ends.")
        if times is not None and times[-1] < times[start] + _WASHOUT_S:
            raise Missing("The scan is too short to show the curve's peak.")
        return peak

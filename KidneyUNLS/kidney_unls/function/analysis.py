"""The numbers that curves support. In place of each that they do not stands the reason."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from math import isfinite
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import KidneyUNLSError
from ..core.labels import KEYS
from .curves import Curves
from .kinetics import (
    Patlak,
    baseline_of,
    concentration,
    first_pass_frame,
    integral,
    patlak_with_transit,
)
from .measurement import Missing, or_reason
from .renogram import Renogram
from .split import split_percent

PATLAK_END_S = 90.0  # after arrival in the artery; later, filtrate leaves the parenchyma
SPLIT_UNCERTAINTY = (
    "In 78 real studies this split was on average 6.8 points from the radio-isotope value, "
    "and 95% were within 20 points."
)
_PATLAK_SHORTEST_S = 60.0
_PATLAK_FEWEST_FRAMES = 6
_FITS = 0.7  # of the enhancement, by sum of squares, that the model must explain
_BLOOD_T1_S = 1.65


@dataclass(frozen=True, kw_only=True)
class Acquisition:
    """A spoiled gradient echo's settings, which absolute GFR needs."""

    flip_deg: float
    tr_s: float
    kidney_t1_s: float
    blood_t1_s: float = _BLOOD_T1_S
    haematocrit: float = 0.42

    def __post_init__(self) -> None:
        limits = {
            "flip_deg": 90,
            "tr_s": 0.2,
            "kidney_t1_s": 5,
            "blood_t1_s": 5,
            "haematocrit": 0.8,
        }
        for field in fields(self):
            if not 0 < getattr(self, field.name) <= limits[field.name]:
                raise KidneyUNLSError(
                    f"{field.name} must be above 0 and at most {limits[field.name]}."
                )


def analyse_curves(
    curves: Curves,
    volumes_ml: Mapping[str, float | Missing],
    *,
    baseline_frames: int | None = None,
    acquisition: Acquisition | None = None,
) -> dict[str, Any]:
    """Per-kidney numbers and split function. `volumes_ml` is the parenchyma of each kidney."""
    names = [name for name in KEYS.values() if name in curves.signals]
    for name, volume in volumes_ml.items():
        if name not in names:
            raise KidneyUNLSError(f"A volume is given for the {name} kidney, but it has no curve.")
        if not isinstance(volume, Missing) and not (isfinite(volume) and volume > 0):
            raise KidneyUNLSError(f"The volume of the {name} kidney must be above zero.")
    if baseline_frames is not None and not 0 < baseline_frames < curves.frames:
        raise KidneyUNLSError(f"The baseline must be from 1 to {curves.frames - 1} frames.")
    study = _Study(curves, names, volumes_ml, baseline_frames, acquisition)
    return {
        "baseline_frames": or_reason(lambda: study.baseline),
        "kidneys": {name: study.numbers(name) for name in names},
        "split_percent": or_reason(study.split),
        "split_interval_percent": or_reason(study.split_interval),
        "split_by_volume_percent": or_reason(study.split_by_volume),
        "split_by_slope_percent": or_reason(study.split_by_slope),
        "split_uncertainty": SPLIT_UNCERTAINTY,
        "patlak": or_reason(study.patlak_plot),
    }


class _Study:
    """Each method raises `Missing` where the data cannot support its number."""

    def __init__(
        self,
        curves: Curves,
        names: list[str],
        volumes: Mapping[str, float | Missing],
        baseline: int | None,
        acquisition: Acquisition | None,
    ) -> None:
        self._curves, self._names, self._volumes = curves, names, volumes
        self._acquisition, self._given_baseline = acquisition, baseline
        self._fits: dict[tuple[str, bool], tuple[Patlak, Array]] = {}
        # The agent reaches the artery first, and its curve shows the moment best.
        arrivals = {
            n: first_pass_frame(curves.signals[n], curves.times_s)
            for n in ("artery", *names)
            if n in curves.signals
        }
        self._artery_arrival = arrivals.get("artery")
        # A kidney that rises only slowly says nothing against one that shows the first pass.
        known = [frame for frame in arrivals.values() if frame] or [0] * (0 in arrivals.values())
        self._arrival = (
            min(known, default=None) if self._artery_arrival is None else self._artery_arrival
        )

    @property
    def baseline(self) -> int:
        if self._arrival is None:
            raise Missing("No contrast arrives in this series.")
        if self._given_baseline is not None:
            return min(self._given_baseline, self._arrival or self._given_baseline)
        if self._arrival == 0:
            raise Missing("There is no baseline: the scan does not show contrast arriving.")
        return self._arrival

    def numbers(self, name: str) -> dict[str, Any]:
        renogram = Renogram(self._curves, name, lambda: self.baseline)
        return {
            "parenchyma_ml": or_reason(lambda: self._volume(name)),
            **renogram.numbers(),
            "patlak_slope_per_min": or_reason(lambda: 60 * self._measured_slope(name)),
            "gfr_ml_min_research_only": or_reason(lambda: self._gfr(name)),
        }

    def split(self) -> dict[str, Any]:
        return self._by_name(split_percent(self._split_fits(), self._sizes())[0])

    def split_interval(self) -> dict[str, Any]:
        return self._by_name(split_percent(self._split_fits(), self._sizes())[1])

    def split_by_volume(self) -> dict[str, Any]:
        return self._by_name(100 * self._sizes() / self._sizes().sum())

    def split_by_slope(self) -> dict[str, Any]:
        return self._by_name(split_percent(self._split_fits(), np.ones(len(self._names)))[0])

    def patlak_plot(self) -> dict[str, Any]:
        times, window = self._window()
        kidneys = {}
        for name in self._names:
            fit, artery = self._fit(name)
            shown = (times >= times[window][0]) & (artery > 0.05 * artery.max())
            kidneys[name] = {
                "stretched_time_s": (integral(times, artery)[shown] / artery[shown]).tolist(),
                "ratio": (self._enhancement(name, absolute=False)[shown] / artery[shown]).tolist(),
                "in_window": window[shown].tolist(),
                "intercept": fit.vascular_share,
                "slope_per_s": fit.slope_per_s,
            }
        if not kidneys:
            raise Missing("No kidney was found.")
        return {"window_s": times[window][[0, -1]].tolist(), "kidneys": kidneys}

    def _by_name(self, values: Array) -> dict[str, Any]:
        return dict(zip(self._names, values.tolist(), strict=True))

    def _several(self) -> list[str]:
        if len(self._names) < 2:
            raise Missing("Split function needs two kidneys, and fewer were found.")
        return self._names

    def _sizes(self) -> Array:
        return np.array([self._volume(name) for name in self._several()])

    def _split_fits(self) -> list[Patlak]:
        fits = [self._fit(name)[0] for name in self._several()]
        if all(fit.explained < _FITS for fit in fits):
            raise Missing("The Patlak model does not fit either kidney's curve.")
        return fits

    def _volume(self, name: str) -> float:
        volume = self._volumes.get(name, Missing("The kidney's volume was not given."))
        if isinstance(volume, Missing):
            raise volume
        return volume

    def _window(self) -> tuple[Array, Array]:
        """All times, and which of them lie between the artery's arrival and any outflow."""
        times = self._curves.times_s
        if times is None:
            raise Missing("The frame times are unknown.")
        if self._artery_arrival is None:
            raise Missing("No enhancing artery was found.")
        start = times[max(self._artery_arrival, self.baseline)]
        end = start + PATLAK_END_S
        for name in self._names:
            outflow = or_reason(
                Renogram(self._curves, name, lambda: self.baseline).collecting_arrival_s
            )
            if isinstance(outflow, float):
                end = min(end, max(outflow, start + _PATLAK_SHORTEST_S))
        if times[-1] - start < _PATLAK_SHORTEST_S:
            raise Missing(
                f"The scan is too short: it ends {times[-1] - start:.0f} s after contrast "
                f"arrives, and {_PATLAK_SHORTEST_S:.0f} s are needed."
            )
        window = (times >= start) & (times <= end)
        if window.sum() < _PATLAK_FEWEST_FRAMES:
            raise Missing("The frames are too far apart for a Patlak fit.")
        return times, window

    def _enhancement(self, name: str, *, absolute: bool) -> Array:
        """Relative to the baseline, which cancels the coil's shading; or as a concentration."""
        signal = self._curves.signals[name]
        if (baseline := baseline_of(signal, self.baseline)) <= 0:
            raise Missing("The baseline signal is not above zero: give the scanner's own signal.")
        if not (absolute and (settings := self._acquisition)):
            return np.asarray(signal / baseline - 1)
        t1_s = settings.blood_t1_s if name == "artery" else settings.kidney_t1_s
        # The relaxivity cancels between the kidney and the artery.
        agent = concentration(
            signal,
            baseline,
            flip_deg=settings.flip_deg,
            tr_s=settings.tr_s,
            t1_s=t1_s,
            relaxivity=1,
        )
        if np.isnan(agent).any():
            raise Missing("The signal rises higher than these acquisition settings allow.")
        return agent / (1 - settings.haematocrit) if name == "artery" else agent

    def _fit(self, name: str, *, absolute: bool = False) -> tuple[Patlak, Array]:
        if (name, absolute) not in self._fits:
            times, window = self._window()
            tissue, artery = (self._enhancement(n, absolute=absolute) for n in (name, "artery"))
            artery = np.where(np.arange(len(times)) < self.baseline, 0, artery)
            self._fits[name, absolute] = patlak_with_transit(times, tissue, artery, window)
        return self._fits[name, absolute]

    def _measured_slope(self, name: str, *, absolute: bool = False) -> float:
        fit, _ = self._fit(name, absolute=absolute)
        if fit.explained < _FITS or fit.slope_per_s <= 2 * fit.slope_error_per_s:
            raise Missing("The Patlak fit cannot tell this kidney's uptake from none.")
        return fit.slope_per_s

    def _gfr(self, name: str) -> float:
        if self._acquisition is None:
            raise Missing("The acquisition settings (flip angle, TR and T1) were not given.")
        return 60 * self._measured_slope(name, absolute=True) * self._volume(name)

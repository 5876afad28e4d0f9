"""The scan's and the patient's settings, and the conversion from signal to concentration."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import KidneyUNLSError
from ..core.labels import KEYS
from ..core.series import Protocol
from .measurement import Missing
from .quantities import SETTINGS

# Typical values before contrast, as dcmri tabulates them. An unknown field is taken as the last.
_FIELDS_T = (1.0, 1.5, 3.0)
_KIDNEY_T1_S = (1.02, 1.15, 1.54)
_BLOOD_T1_S = (1.38, 1.44, 1.65)
_HAEMATOCRIT = 0.42  # an adult's
_HIGHEST_R1_PER_S = 60.0  # about 13 mM; no bolus gives more, so the baseline or a setting is wrong


@dataclass(frozen=True, kw_only=True)
class Acquisition:
    """What plasma flow and GFR need. The sequence is a spoiled gradient echo.

    Flip angle, TR and field strength come from the series' files unless they are given here. A T1
    (before contrast) or the haematocrit that is not given is taken as typical.

    Example:
        >>> Acquisition(flip_deg=17, tr_s=0.005, right_t1_s=1.5, left_t1_s=1.35).tr_s
        0.005
    """

    flip_deg: float | None = None
    tr_s: float | None = None
    field_strength_t: float | None = None
    kidney_t1_s: float | None = None  # of each kidney that has none of its own
    right_t1_s: float | None = None
    left_t1_s: float | None = None
    transplant_t1_s: float | None = None
    blood_t1_s: float | None = None
    haematocrit: float | None = None
    height_cm: float | None = None
    weight_kg: float | None = None

    def __post_init__(self) -> None:
        for key, value in asdict(self).items():
            if value is not None and not SETTINGS[key].allows(value):
                setting = SETTINGS[key]
                limits = f"{setting.lowest:g} to {setting.highest:g} {setting.unit}".strip()
                raise KidneyUNLSError(f"{setting.name} ({key}) must be from {limits}.")

    def completed_by(self, protocol: Protocol) -> Acquisition:
        """With what the files say, where the user has said nothing and it is credible."""
        recorded: dict[str, Any] = {
            key: value
            for key, value in asdict(protocol).items()
            if value and getattr(self, key) is None and SETTINGS[key].allows(value)
        }
        return replace(self, **recorded)

    def t1_s(self, name: str) -> float:
        """Of the artery or of a kidney."""
        field = self.field_strength_t or _FIELDS_T[-1]
        if name == "artery":
            return self.blood_t1_s or float(np.interp(field, _FIELDS_T, _BLOOD_T1_S))
        own = {key: t1 for key in KEYS.values() if (t1 := getattr(self, f"{key}_t1_s"))}
        # A measured T1 beside a typical one would tilt the split.
        other = np.mean(list(own.values())) if own else np.interp(field, _FIELDS_T, _KIDNEY_T1_S)
        return float(own.get(name) or self.kidney_t1_s or other)

    def relaxation(self, name: str, enhancement: Array) -> Array:
        """The rise in R1 (/s) of a kidney, or of the artery's plasma: concentration x relaxivity."""
        if self.flip_deg is None or self.tr_s is None:
            raise Missing("The acquisition settings (flip angle and TR) were not given.")
        rise = relaxation_rise(enhancement, self.flip_deg, self.tr_s, self.t1_s(name))
        return rise / (1 - (self.haematocrit or _HAEMATOCRIT)) if name == "artery" else rise

    def enhancement(self, name: str, relaxation: Array) -> Array:
        """The inverse of `relaxation`, for a kidney."""
        assert self.flip_deg is not None
        assert self.tr_s is not None
        before, after = (
            _relaxed_share(self.flip_deg, self.tr_s, 1 / self.t1_s(name) + rise)
            for rise in (np.zeros(1), relaxation)
        )
        return np.asarray(after / before - 1)

    def body_surface_m2(self) -> float:
        """By Mosteller's formula."""
        if self.height_cm is None or self.weight_kg is None:
            raise Missing("The patient's height and weight were not given.")
        return float(np.sqrt(self.height_cm * self.weight_kg / 3600))

    def serialised(self, kidneys: list[str]) -> dict[str, Any]:
        """The values in use, and which of them are assumed. Height and weight are left out."""
        given = {key: value for key, value in asdict(self).items() if value is not None}
        used = {key: given[key] for key in asdict(Protocol()) if key in given}
        if self.flip_deg and self.tr_s:
            used |= {f"{name}_t1_s": self.t1_s(name) for name in kidneys}
            used["blood_t1_s"] = self.t1_s("artery")
            used["haematocrit"] = self.haematocrit or _HAEMATOCRIT
        known = {*given, *(f"{name}_t1_s" for name in kidneys if self.kidney_t1_s)}
        return {**used, "assumed": [key for key in used if key not in known]}


def relaxation_rise(enhancement: Array, flip_deg: float, tr_s: float, t1_s: float) -> Array:
    """The rise in R1 (/s) that gives this relative enhancement; NaN where no contrast could."""
    share = (1 + enhancement) * float(_relaxed_share(flip_deg, tr_s, np.array(1 / t1_s)))
    share = np.where(
        share < _relaxed_share(flip_deg, tr_s, np.array(_HIGHEST_R1_PER_S)).item(), share, np.nan
    )
    rate = -np.log((1 - share) / (1 - float(np.cos(np.radians(flip_deg))) * share)) / tr_s
    return np.asarray(rate - 1 / t1_s)


def _relaxed_share(flip_deg: float, tr_s: float, r1_per_s: Array) -> Array:
    """A spoiled gradient echo's signal, as a share of the fully relaxed one."""
    decay = np.exp(-tr_s * r1_per_s)
    return np.asarray((1 - decay) / (1 - np.cos(np.radians(flip_deg)) * decay))

"""The name, unit and precision of every number, for all that show them. Light to import."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Quantity:
    name: str
    unit: str  # as shown; empty for a ratio
    decimals: int  # as many as the data supports
    group: str
    ucum: str = "1"  # the unit's code, for DICOM
    caplex: str | None = None  # the code in OSIPI's lexicon, where it has the quantity

    @property
    def title(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def text(self, value: float) -> str:
        """The value without its unit."""
        return f"{value:z.{self.decimals}f}"


SPLIT, SIZE, PERFUSION, FILTRATION, DRAINAGE, CURVE = (
    "Split function",
    "Size",
    "Perfusion",
    "Filtration",
    "Drainage",
    "Enhancement curves",
)


def _percent(name: str, group: str) -> Quantity:
    return Quantity(name, "%", 0, group, "%")


def _seconds(name: str, group: str, caplex: str | None = None) -> Quantity:
    return Quantity(name, "s", 0, group, "s", caplex)


def _upslope(name: str) -> Quantity:
    return Quantity(name, "%/s", 1, CURVE, "%/s")


def _flow(name: str, group: str, caplex: str | None = None) -> Quantity:
    return Quantity(name, "mL/100 mL/min", 0, group, "mL/(100.mL)/min", caplex)


# At the top of the numbers, each with a value for each kidney.
SPLIT_QUANTITIES = {
    "split_percent": _percent("Split function", SPLIT),
    "split_by_volume_percent": _percent("Split by volume", SPLIT),
    "split_by_slope_percent": _percent("Split by Patlak slope", SPLIT),
}
_PARTS = {
    "whole": "Whole kidney",
    "parenchyma": "Functioning parenchyma",
    "cortex": "Cortex",
    "medulla": "Medulla",
    "pelvis": "Collecting system",
}
# Under each kidney, in the order in which they are shown. Only a single slice has areas.
KIDNEY_QUANTITIES = {
    **{
        f"{key}_ml": Quantity(name, "mL", int(key == "pelvis"), SIZE, "mL")
        for key, name in _PARTS.items()
    },
    **{f"{key}_cm2": Quantity(name, "cm\u00b2", 1, SIZE, "cm2") for key, name in _PARTS.items()},
    "length_mm": Quantity("Length", "mm", 0, SIZE, "mm"),
    "nonenhancing_percent": _percent("Non-enhancing parenchyma", SIZE),
    "plasma_flow_ml_100ml_min": _flow("Plasma flow", PERFUSION, "Q.PH1.002"),
    "vascular_transit_s": _seconds("Vascular transit time", PERFUSION, "Q.PH1.006"),
    "artery_to_cortex_delay_s": _seconds("Delay from artery to cortex", PERFUSION, "Q.PH1.007"),
    "gfr_ml_min_research_only": Quantity("GFR, research only", "mL/min", 0, FILTRATION, "mL/min"),
    "gfr_ml_min_1_73m2": Quantity(
        "GFR for body surface area", "mL/min/1.73 m\u00b2", 0, FILTRATION, "mL/min/{1.73_m2}"
    ),
    "filtration_ml_100ml_min": _flow("Filtration", FILTRATION),
    "filtration_fraction_percent": _percent("Filtration fraction", FILTRATION),
    "patlak_slope_per_min": Quantity("Patlak slope", "/min", 2, FILTRATION, "/min"),
    "tubular_transit_s": _seconds("Tubular transit time", DRAINAGE, "Q.PH1.006"),
    "tubular_time_to_peak_s": _seconds("Time to the tubular peak", DRAINAGE),
    "calyceal_transit_s": _seconds("Calyceal transit time", DRAINAGE),
    "renal_transit_s": _seconds("Renal transit time", DRAINAGE),
    "collecting_arrival_s": _seconds("Excretion begins, in the scan", DRAINAGE),
    "remaining_percent": _percent("Remaining at the end, of the tubular peak", DRAINAGE),
    "washout_percent": _percent("Washout, 60 s after the tubular peak", DRAINAGE),
    "arrival_s": _seconds("Arrival, in the scan", CURVE, "Q.BA1.001"),
    "time_to_first_pass_peak_s": _seconds("Time to the first-pass peak", CURVE),
    "time_to_peak_s": _seconds("Time to peak", CURVE, "Q.CD1.010"),
    "peak_enhancement_percent": _percent("Peak enhancement", CURVE),
    "upslope_percent_per_s": _upslope("Upslope"),
    "area_percent_s": Quantity(
        "Area under the curve, 90 s", "%\u00b7s", 0, CURVE, "%.s", "Q.CD1.013"
    ),
    "cortex_upslope_percent_per_s": _upslope("Cortex: upslope"),
    "cortex_time_to_peak_s": _seconds("Cortex: time to peak", CURVE, "Q.CD1.010"),
    "cortex_plateau_percent": _percent("Cortex: plateau", CURVE),
    "medulla_upslope_percent_per_s": _upslope("Medulla: upslope"),
    "medulla_time_to_peak_s": _seconds("Medulla: time to peak", CURVE, "Q.CD1.010"),
    "medulla_plateau_percent": _percent("Medulla: plateau", CURVE),
    "cortex_medulla_ratio": Quantity("Cortex-to-medulla ratio", "", 2, CURVE),
}
QUANTITIES = SPLIT_QUANTITIES | KIDNEY_QUANTITIES
# The key of a number's 95% interval, which stands beside it as [low, high] or as a reason.
INTERVALS = {
    "split_percent": "split_interval_percent",
    "gfr_ml_min_research_only": "gfr_interval_ml_min",
    "gfr_ml_min_1_73m2": "gfr_interval_ml_min_1_73m2",
}
MAPS = ("plasma_flow_ml_100ml_min", "vascular_transit_s", "filtration_ml_100ml_min")


@dataclass(frozen=True)
class Setting:
    """A field of `Acquisition`, and the values that it may take."""

    name: str
    unit: str
    decimals: int
    lowest: float
    highest: float

    def allows(self, value: float) -> bool:
        return self.lowest <= value <= self.highest


def _t1(name: str) -> Setting:
    return Setting(name, "s", 2, 0.1, 5)


# The limits are wide of any study, and catch a value given in the wrong unit.
SETTINGS = {
    "flip_deg": Setting("Flip angle", "\u00b0", 1, 1, 90),
    "tr_s": Setting("Repetition time", "s", 5, 0.0005, 0.2),
    "field_strength_t": Setting("Field strength", "T", 2, 0.05, 12),
    "kidney_t1_s": _t1("T1 of every kidney"),
    "right_t1_s": _t1("T1 of the right kidney"),
    "left_t1_s": _t1("T1 of the left kidney"),
    "transplant_t1_s": _t1("T1 of the transplant"),
    "blood_t1_s": _t1("T1 of blood"),
    "haematocrit": Setting("Haematocrit", "", 2, 0.05, 0.8),
    "height_cm": Setting("Height", "cm", 0, 25, 250),
    "weight_kg": Setting("Weight", "kg", 1, 0.4, 400),
}

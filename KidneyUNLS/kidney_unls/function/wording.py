"""How the numbers are named and shown, wherever they are shown."""

from __future__ import annotations

from typing import Any

SPLITS = {
    "split_percent": "Split function, uptake and volume (%)",
    "split_by_volume_percent": "Split by volume (%)",
    "split_by_slope_percent": "Split by Patlak slope (%)",
}
MEASURES = {
    "parenchyma_ml": "Parenchymal volume (mL)",
    "parenchyma_cm2": "Parenchymal area (cm\u00b2)",
    "arrival_s": "Arrival (s)",
    "collecting_arrival_s": "Arrival in the collecting system (s)",
    "time_to_first_pass_peak_s": "Time to the first-pass peak (s)",
    "time_to_peak_s": "Time to peak (s)",
    "peak_enhancement_percent": "Peak enhancement (%)",
    "upslope_percent_per_s": "Upslope (%/s)",
    "area_percent_s": "Area under the curve, 90 s (%\u00b7s)",
    "washout_percent": "Washout, 60 s after the peak (%)",
    "cortex_medulla_ratio": "Cortex-to-medulla ratio",
    "patlak_slope_per_min": "Patlak slope (/min)",
    "gfr_ml_min_research_only": "GFR, research only (mL/min)",
}


def as_text(value: Any) -> str:
    """A number to about three figures, or the reason that stands in its place."""
    if isinstance(value, dict):
        return str(value["reason"])
    return (
        f"{value:.0f}"
        if abs(value) >= 100
        else f"{value:.1f}"
        if abs(value) >= 10
        else f"{value:.2f}"
    )


def rows_of(numbers: dict[str, Any]) -> list[tuple[str, list[Any]]]:
    """Each measure's title, and its value or reason for each kidney."""
    kidneys = numbers["kidneys"]
    rows = [
        (title, [numbers[key].get(name, numbers[key]) for name in kidneys])
        for key, title in SPLITS.items()
    ]
    return rows + [
        (title, [kidney[key] for kidney in kidneys.values()])
        for key, title in MEASURES.items()
        if all(key in kidney for kidney in kidneys.values())
    ]


def split_text(numbers: dict[str, Any]) -> str:
    """The headline."""
    split, interval = numbers["split_percent"], numbers["split_interval_percent"]
    if "reason" in split:
        return f"not given. {split['reason']}"
    return ", ".join(
        f"{name} {share:.0f}% (fit: {interval[name][0]:.0f} to {interval[name][1]:.0f})"
        for name, share in split.items()
    )

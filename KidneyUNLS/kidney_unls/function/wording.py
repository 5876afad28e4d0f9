"""How the numbers are put into words, wherever they are shown."""

from __future__ import annotations

from typing import Any

from .measurement import Measurement, measurements_of
from .quantities import QUANTITIES

# For a lone kidney: of each group, the first that is given.
_HEADLINE = (
    ("parenchyma_ml", "whole_ml", "parenchyma_cm2", "whole_cm2"),
    ("length_mm",),
    ("plasma_flow_ml_100ml_min", "vascular_transit_s"),
    ("gfr_ml_min_research_only",),
)


def table_of(numbers: dict[str, Any]) -> list[list[Measurement]]:
    """A row for each quantity that the numbers hold, with a measurement for each kidney."""
    columns = [measurements_of(numbers, name) for name in numbers["kidneys"]]
    keys = [key for key in QUANTITIES if columns and all(key in column for column in columns)]
    return [[column[key] for column in columns] for key in keys]


def headline(numbers: dict[str, Any]) -> str:
    """The study in a line: the split, or else what is known of each kidney."""
    if not numbers["kidneys"]:
        return "No kidney was found."
    if "reason" not in numbers["split_percent"]:
        return f"Split function: {split_text(numbers)}"
    if len(numbers["kidneys"]) == 1:
        (name,) = numbers["kidneys"]
        found = measurements_of(numbers, name).values()
        given = {one.key: one for one in found if one.value is not None}
        chosen = [next((given[key] for key in keys if key in given), None) for keys in _HEADLINE]
        facts = [f"{_lower(one.quantity.name)} {one.text} {one.unit}" for one in chosen if one]
        if facts:
            return f"{name.capitalize()} kidney: {'; '.join(facts)}."
    line, slopes = f"Split function: {split_text(numbers)}", numbers["split_by_slope_percent"]
    if "reason" in slopes:
        return line
    shares = ", ".join(f"{name} {share:.0f}%" for name, share in slopes.items())
    return f"Uptake for each millilitre: {shares}. {line}"


def drainage_text(numbers: dict[str, Any], kidney: str) -> str:
    """When the kidney excretes, or the reason why that is not known."""
    transit = measurements_of(numbers, kidney).get("calyceal_transit_s")
    if transit is None:
        return "not measured"
    return (
        _lower(transit.text).rstrip(".")
        if transit.value is None
        else f"excretion after {transit.text} s"
    )


def _lower(text: str) -> str:
    """With a small first letter, unless it begins with an abbreviation."""
    return text if text[:2].isupper() else text[0].lower() + text[1:]


def split_text(numbers: dict[str, Any]) -> str:
    """The split in a line."""
    split, interval = numbers["split_percent"], numbers["split_interval_percent"]
    if "reason" in split:
        return f"not given. {split['reason']}"
    return ", ".join(
        f"{name} {share:.0f}% ({interval[name][0]:.0f} to {interval[name][1]:.0f})"
        for name, share in split.items()
    )

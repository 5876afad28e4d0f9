"""How the numbers are put into words, wherever they are shown."""

from __future__ import annotations

from typing import Any

from .measurement import Measurement, measurements_of
from .quantities import KIDNEY_QUANTITIES, QUANTITIES, SPLIT_QUANTITIES

SPLITS = {key: quantity.title for key, quantity in SPLIT_QUANTITIES.items()}
MEASURES = {key: quantity.title for key, quantity in KIDNEY_QUANTITIES.items()}


def table_of(numbers: dict[str, Any]) -> list[list[Measurement]]:
    """A row for each quantity that the numbers hold, with a measurement for each kidney."""
    columns = [measurements_of(numbers, name) for name in numbers["kidneys"]]
    keys = [key for key in QUANTITIES if columns and all(key in column for column in columns)]
    return [[column[key] for column in columns] for key in keys]


def as_text(value: Any) -> str:
    """A number to about three figures, or the reason that stands in its place."""
    if isinstance(value, dict):
        return str(value["reason"])
    return f"{value:.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"


def rows_of(numbers: dict[str, Any]) -> list[tuple[str, list[Any]]]:
    """Each measure's title, and its value or reason for each kidney."""
    return [
        (row[0].quantity.title, [one.serialised()[one.key] for one in row])
        for row in table_of(numbers)
    ]


def split_text(numbers: dict[str, Any]) -> str:
    """The split in a line."""
    split, interval = numbers["split_percent"], numbers["split_interval_percent"]
    if "reason" in split:
        return f"not given. {split['reason']}"
    return ", ".join(
        f"{name} {share:.0f}% ({interval[name][0]:.0f} to {interval[name][1]:.0f})"
        for name, share in split.items()
    )

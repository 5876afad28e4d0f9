"""A measurement is a value with its unit, or the reason why the data cannot support one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .quantities import INTERVALS, QUANTITIES, Quantity


class Missing(Exception):  # noqa: N818
    """Why a number cannot be given."""


@dataclass(frozen=True)
class Measurement:
    key: str  # in QUANTITIES
    value: float | None = None
    reason: str | None = None  # where there is no value
    interval: tuple[float, float] | None = None  # 95%

    @property
    def quantity(self) -> Quantity:
        return QUANTITIES[self.key]

    @property
    def unit(self) -> str:
        return self.quantity.unit

    @property
    def text(self) -> str:
        """The value and any interval, at the quantity's precision and without its unit; or the reason."""
        if self.value is None:
            return str(self.reason)
        value, *ends = map(self.quantity.text, (self.value, *(self.interval or ())))
        return f"{value} ({ends[0]} to {ends[1]})" if ends else value

    def required(self) -> float:
        """The value, for a measure that rests on it."""
        if self.value is None:
            raise Missing(self.reason)
        return self.value

    def serialised(self) -> dict[str, Any]:
        """Its entries in the numbers."""
        if self.value is None:
            keys = [self.key, INTERVALS[self.key]] if self.key in INTERVALS else [self.key]
            return {key: {"reason": self.reason} for key in keys}
        beside = {INTERVALS[self.key]: list(self.interval)} if self.interval else {}
        return {self.key: self.value, **beside}


def measured(key: str, measure: Callable[[], float | tuple[float, float, float]]) -> Measurement:
    """Call `measure`, which gives a value, or one with its interval's ends, or raises `Missing`."""
    try:
        found = measure()
    except Missing as reason:
        return Measurement(key, reason=str(reason))
    if isinstance(found, tuple):
        return Measurement(key, float(found[0]), interval=(float(found[1]), float(found[2])))
    return Measurement(key, float(found))


def or_reason(measure: Callable[[], Any]) -> Any:
    """What `measure` gives, or `{"reason": ...}` in its place."""
    try:
        return measure()
    except Missing as reason:
        return {"reason": str(reason)}


def measurements_of(numbers: Mapping[str, Any], kidney: str) -> dict[str, Measurement]:
    """One kidney's measurements, from the numbers of this or any earlier version."""
    entries = dict(numbers["kidneys"][kidney])
    for key in (*QUANTITIES, *INTERVALS.values()):
        if key in numbers:  # a split: by kidney, or one reason for all
            entries[key] = numbers[key].get(kidney, numbers[key])

    def read(key: str) -> Measurement:
        if isinstance(value := entries[key], dict):
            return Measurement(key, reason=value["reason"])
        ends = entries.get(INTERVALS.get(key, ""))
        return Measurement(key, value, interval=(ends[0], ends[1]) if ends else None)

    return {key: read(key) for key in QUANTITIES if key in entries}

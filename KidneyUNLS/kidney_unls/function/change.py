"""The least change between two studies that is more than the method's own scatter."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class LeastChange:
    amount: float  # in the quantity's unit, or as a share of the earlier value
    relative: bool
    source: str


LEAST_CHANGE: dict[str, LeastChange] = {}


def least_change(key: str, earlier: float) -> float | None:
    """In the quantity's unit; None where no source gives one."""
    if (change := LEAST_CHANGE.get(key)) is None:
        return None
    return change.amount * abs(earlier) if change.relative else change.amount

"""The least change between two studies that is more than the method's own scatter."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class LeastChange:
    amount: float  # in the quantity's unit, or as a share of the smaller of the two values
    relative: bool
    source: str


# The function benchmark computes these. The pairs lie before and after treatment, so they say
# nothing of a number that has no reference whose own change can be taken out.
_PAIRS = "{} pairs of real renographies, less the change that radio-isotope showed (95% limit)"
_FILTRATION = LeastChange(2.1, relative=True, source=_PAIRS.format(10))
LEAST_CHANGE = {
    "split_percent": LeastChange(14, relative=False, source=_PAIRS.format(11)),
    "gfr_ml_min_research_only": _FILTRATION,
    "gfr_ml_min_1_73m2": _FILTRATION,
}


def least_change(key: str, smaller: float) -> float | None:
    """In the quantity's unit, given the smaller of two values; None where no source gives one."""
    if (change := LEAST_CHANGE.get(key)) is None:
        return None
    return change.amount * abs(smaller) if change.relative else change.amount

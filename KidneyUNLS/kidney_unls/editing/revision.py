"""What every correction shares: the checks on its arguments, and the evidence that it leaves."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from ..core.errors import KidneyUNLSError
from ..core.flags import Flag
from ..core.labels import NAMES, TRANSPLANT
from ..core.segmentation import Evidence, Kidney
from ..core.series import Series


def revised(evidence: Evidence, kidneys: Sequence[Kidney]) -> Evidence:
    """The evidence with other kidneys, and without the series' flags that they answer."""

    def gained(labels: Collection[int], at_least: int) -> bool:
        before, after = (
            sum(kidney.label in labels for kidney in some) for some in (evidence.kidneys, kidneys)
        )
        return after > max(before, at_least - 1)

    for label, name in NAMES.items():
        if gained([label], at_least=2):
            raise KidneyUNLSError(
                f"There is a {name.lower()} already, and two kidneys cannot share a label. "
                "Remove that one or change its label first."
            )
    answered = {flag for flag in evidence.series_flags if gained(flag.answered_by, at_least=1)}
    if {kidney.label for kidney in kidneys} == {TRANSPLANT}:  # the lone kidney is a graft after all
        answered.add(Flag.ONE_NATIVE)
    return replace(
        evidence,
        kidneys=tuple(sorted(kidneys, key=lambda kidney: kidney.label)),
        series_flags=tuple(flag for flag in evidence.series_flags if flag not in answered),
        corrected=True,
    )


def check_frame(series: Series, frame: int) -> int:
    """The frame's number as a plain int, whatever kind of number was given."""
    if frame not in range(series.frames):
        raise KidneyUNLSError(f"There is no frame {frame}; they run from 0 to {series.frames - 1}.")
    return int(frame)

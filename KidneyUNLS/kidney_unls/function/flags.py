"""What a reader of the numbers should know, as codes that are worded only when shown."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

_WORDING = {
    "unmeasurable_frames": "Left out of the curves: frames {}, whose signal scale differs.",
    "blank_frames": "Left out of the numbers: frames {}, which are blank.",
    "spikes": "Left out of the numbers: frames {}, where the signal jumps and returns.",
    "second_injection": "Contrast arrives again on frame {}. Only the frames before it are used.",
    "subtracted": "The baseline is zero or nearly so, as in a subtraction series. "
    "Give the scanner's own signal.",
    "implausible_times": "No contrast passage has these frame times. "
    "Give them in seconds, not milliseconds or minutes.",
    "not_an_artery": "The artery's curve is not an arterial input function: {}. Draw it again.",
    "weak_artery": "The artery enhances less than the kidney, so it is only partly blood. "
    "Draw it again.",
    "inflow": "The artery is brighter than the kidney before contrast, from inflow or fat, so "
    "flow, filtration and GFR may read high. Draw it further downstream.",
    "nonenhancing": "{:.0f}% of the parenchyma does not enhance.",
    "no_uptake": "Its filtration cannot be told from none.",
    "no_excretion": "No excretion by {:.0f} s after contrast arrives.",
    "slow_transit": "Contrast stays longer in this kidney than in the other. Its share is from "
    "what it takes up, not from what it holds.",
}


@dataclass(frozen=True)
class FunctionFlag:
    code: str
    detail: str | float = ""
    kidney: str | None = None  # None: the whole study

    @classmethod
    def on_frames(cls, code: str, frames: list[int]) -> FunctionFlag:
        most = 8  # that a line can list
        more = f" and {len(frames) - most} more" if len(frames) > most else ""
        return cls(code, ", ".join(map(str, frames[:most])) + more)

    @property
    def message(self) -> str:
        return _WORDING[self.code].format(self.detail)

    def serialised(self) -> dict[str, Any]:
        return {"code": self.code, "kidney": self.kidney, "message": self.message}

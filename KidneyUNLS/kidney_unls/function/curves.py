"""Signal curves, and their CSV form."""

from __future__ import annotations

import csv
import io
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, Mask
from ..core.labels import KEYS

COMPARTMENTS = ("cortex", "medulla", "collecting")
COLUMNS = (
    "artery",
    *KEYS.values(),
    *(f"{k}_{part}" for k in KEYS.values() for part in (*COMPARTMENTS, "ureter")),
)


@dataclass(frozen=True, eq=False)
class Curves:
    """Mean signal, in the scanner's units, by the names in `COLUMNS`. A kidney is its parenchyma."""

    frames: int
    times_s: Array | None
    signals: dict[str, Array]
    frame_numbers: Array | None = None  # in the series, if some of its frames are left out

    @property
    def numbers(self) -> Array:
        return np.arange(self.frames) if self.frame_numbers is None else self.frame_numbers

    def subset(self, rows: Mask) -> Curves:
        times = None if self.times_s is None else self.times_s[rows]
        signals = {name: signal[rows] for name, signal in self.signals.items()}
        return Curves(int(rows.sum()), times, signals, self.numbers[rows])

    @property
    def axis(self) -> tuple[str, Array]:
        return ("frame", self.numbers) if self.times_s is None else ("time_s", self.times_s)

    def to_csv(self) -> str:
        """The artery and both native kidneys always have a column, empty if they were not found."""
        names = [name for name in COLUMNS if name in self.signals or name in COLUMNS[:3]]
        axis_name, axis = self.axis
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        writer.writerow([axis_name, *names])
        for frame, moment in enumerate(axis):
            cells = (f"{self.signals[n][frame]:.7g}" if n in self.signals else "" for n in names)
            writer.writerow([f"{moment:.7g}", *cells])
        return text.getvalue()

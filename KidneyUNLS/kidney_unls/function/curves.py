"""Signal curves, and their CSV form."""

from __future__ import annotations

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.arrays import Array
from ..core.errors import KidneyUNLSError, reading
from ..core.labels import KEYS

COMPARTMENTS = ("cortex", "medulla", "collecting")
COLUMNS = (
    "artery",
    *KEYS.values(),
    *(f"{k}_{part}" for k in KEYS.values() for part in COMPARTMENTS),
)
_MAX_BYTES = 10_000_000
_TIME_UNITS_S = {
    "time_s": 1.0,
    "time_sec": 1.0,
    "time_seconds": 1.0,
    "time_ms": 1e-3,
    "time_min": 60.0,
}


@dataclass(frozen=True, eq=False)
class Curves:
    """Mean signal, in the scanner's units, by the names in `COLUMNS`. A kidney is its parenchyma."""

    frames: int
    times_s: Array | None
    signals: dict[str, Array]

    @property
    def axis(self) -> tuple[str, Array]:
        return (
            ("frame", np.arange(self.frames)) if self.times_s is None else ("time_s", self.times_s)
        )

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


def read_curves(path: Path | str) -> Curves:
    """Read a CSV of curves, also after a spreadsheet has saved it."""
    path = Path(path)
    with reading(path):
        if path.stat().st_size > _MAX_BYTES:
            raise KidneyUNLSError("It is over 10 MB, far larger than a table of curves.")
        from charset_normalizer import from_bytes

        header, rows = _table(str(from_bytes(path.read_bytes()).best() or "").splitlines())
        wanted = [name for name in header if name in (*COLUMNS, *_TIME_UNITS_S, "frame")]
        if repeated := {name for name in wanted if wanted.count(name) > 1}:
            raise KidneyUNLSError(f"It has more than one column named {min(repeated)}.")
        cells = {name: [(line, row[header.index(name)]) for line, row in rows] for name in wanted}
        cells = {name: column for name, column in cells.items() if any(cell for _, cell in column)}
        mark = _decimal_mark([cell for column in cells.values() for _, cell in column])
        columns = {
            name: np.array([_number(*c, name, mark) for c in column])
            for name, column in cells.items()
        }
        return _curves(columns, [line for line, _ in rows])


def _curves(columns: dict[str, Array], lines: list[int]) -> Curves:
    axis = next((name for name in (*_TIME_UNITS_S, "frame") if name in columns), None)
    if axis is None or not set(KEYS.values()) & set(columns):
        raise KidneyUNLSError("It needs values under time_s or frame, and under a kidney's name.")
    order = np.argsort(columns[axis], kind="stable")
    if (again := np.flatnonzero(np.diff(columns[axis][order]) == 0)).size:
        raise KidneyUNLSError(f"Line {lines[order[again[0] + 1]]} repeats an earlier {axis}.")
    times = None if axis == "frame" else columns[axis][order] * _TIME_UNITS_S[axis]
    signals = {name: columns[name][order] for name in COLUMNS if name in columns}
    return Curves(len(order), None if times is None else times - times[0], signals)


def _table(lines: list[str]) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header's names, and the rows under it with their line numbers."""
    for start, line in enumerate(lines):
        for delimiter in ",;\t|":
            header = [_name(cell) for cell in next(csv.reader([line], delimiter=delimiter), [])]
            if set(header) & set(KEYS.values()) and set(header) & {*_TIME_UNITS_S, "frame"}:
                return header, _rows(lines, start + 1, delimiter, header)
    raise KidneyUNLSError(
        "No line names the columns: time_s, artery, and right, left or transplant."
    )


def _rows(
    lines: list[str], start: int, delimiter: str, header: list[str]
) -> list[tuple[int, list[str]]]:
    rows = []
    for line, cells in enumerate(csv.reader(lines[start:], delimiter=delimiter), start + 1):
        row = [cell.strip() for cell in cells]
        if any(row[len(header) :]):
            raise KidneyUNLSError(f"Line {line} has more cells than the header has names.")
        if any(row) and not row[0].startswith("# ") and [_name(cell) for cell in row] != header:
            rows.append((line, row + [""] * (len(header) - len(row))))
    return rows


def _name(cell: str) -> str:
    name = "_".join(re.findall(r"[a-z]+", cell.lower())).removesuffix("_kidney")
    return "artery" if name == "aorta" else name


def _decimal_mark(cells: list[str]) -> str:
    """A mark is surely decimal if it comes last of two, or could not be grouping thousands."""
    for cell in cells:
        marks = re.findall("[.,]", cell)
        if marks and (
            len(set(marks)) == 2 or not re.fullmatch(r"-?[1-9]\d{0,2}([.,]\d{3})+", cell)
        ):
            return str(marks[-1])
    if unclear := next((cell for cell in cells if "," in cell), None):
        raise KidneyUNLSError(
            f"The comma in {unclear} may be decimal or group thousands. Save it with a decimal point."
        )
    return "."


def _number(line: int, cell: str, column: str, mark: str) -> float:
    grouping = rf"(?<=\d)[{',' if mark == '.' else '.'}'\u2019\s](?=\d{{3}}(\D|$))"
    text = re.sub(grouping, "", cell.lstrip("'")).replace("\u2212", "-")
    if not re.fullmatch(rf"[+-]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][+-]?\d{{1,2}})?", text):
        raise KidneyUNLSError(f"Line {line} has no number under {column}.")
    return float(text.replace(",", "."))

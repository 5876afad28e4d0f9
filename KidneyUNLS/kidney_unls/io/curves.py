"""Reads a CSV of signal curves."""

from __future__ import annotations

import csv
import re
from pathlib import Path

import numpy as np

from ..core.arrays import Array
from ..core.errors import KidneyUNLSError, reading
from ..core.labels import KEYS
from ..core.series import MAX_FRAMES
from ..function.curves import COLUMNS, Curves

_MAX_BYTES = 10_000_000  # MAX_FRAMES rows of every column take a tenth of this
_TIME_UNITS_S = {"time_s": 1.0, "time_ms": 1e-3, "time_min": 60.0}
_AXES = (*_TIME_UNITS_S, "frame")
_MAY_GROUP_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")

_Rows = dict[int, list[str]]  # cells, by line number


def read_curves(path: Path | str) -> Curves:
    """Read signal curves from a CSV file, also after a spreadsheet has saved it.

    Args:
        path: A table of raw signal, with the columns `time_s` (or `time_ms`, `time_min`,
            `frame`), `artery`, and `right`, `left` or `transplant`. Commas, semicolons or tabs
            divide the cells; decimal commas and a title above the header are fine.

    Returns:
        The curves, with times in seconds from the first row.

    Raises:
        ReadError: With the line and the cause, if a cell is not plainly one number.

    Example:
        >>> read_curves("results/curves.csv").signals["right"]  # doctest: +SKIP
    """
    from charset_normalizer import from_bytes

    with reading(path := Path(path)):
        if path.stat().st_size > _MAX_BYTES:
            raise KidneyUNLSError("It is over 10 MB, far larger than a table of curves.")
        header, rows, delimiter = _table(
            str(from_bytes(path.read_bytes()).best() or "").splitlines()
        )
        wanted = [name for name in header if name in (*COLUMNS, *_AXES)]
        if repeated := {name for name in wanted if wanted.count(name) > 1}:
            raise KidneyUNLSError(f"It has more than one column named {min(repeated)}.")
        cells = {name: {n: row[header.index(name)] for n, row in rows.items()} for name in wanted}
        mark = _decimal_mark([cell for one in cells.values() for cell in one.values()], delimiter)
        columns = {
            name: np.array([_number(cell, mark, line, name) for line, cell in column.items()])
            for name, column in cells.items()
            if any(column.values())
        }
        return _curves(columns, list(rows))


def _table(lines: list[str]) -> tuple[list[str], _Rows, str]:
    """The header's names, the rows under it, and the delimiter."""
    for start, line in enumerate(lines, 1):
        for delimiter in ",;\t":
            header = [_name(cell) for cell in next(csv.reader([line], delimiter=delimiter), [])]
            if set(header) & set(KEYS.values()) and set(header) & set(_AXES):
                return header, _rows(lines, start, delimiter, len(header)), delimiter
    raise KidneyUNLSError(
        "No line names the columns (time_s, artery, and right, left or transplant) "
        "with commas, semicolons or tabs between them."
    )


def _name(cell: str) -> str:
    """`Time (s)` is time_s, and `Left kidney` is left."""
    name = "_".join(re.findall(r"[a-z]+", cell.lower())).removesuffix("_kidney")
    return "artery" if name == "aorta" else name


def _rows(lines: list[str], start: int, delimiter: str, width: int) -> _Rows:
    rows = {}
    for line, cells in enumerate(csv.reader(lines[start:], delimiter=delimiter), start + 1):
        row = [cell.strip() for cell in cells]
        if any(row[width:]):
            raise KidneyUNLSError(f"Line {line} has more cells than the header has names.")
        if any(row):
            rows[line] = row + [""] * (width - len(row))
    if len(rows) > MAX_FRAMES:
        raise KidneyUNLSError(f"It has {len(rows):,} rows; the limit is {MAX_FRAMES:,}.")
    return rows


def _decimal_mark(cells: list[str], delimiter: str) -> str:
    """The one mark of the file: the first that could not be grouping thousands."""
    marked = [cell for cell in cells if cell.count(".") + cell.count(",") == 1]
    if plain := next((cell for cell in marked if not _MAY_GROUP_THOUSANDS.fullmatch(cell)), None):
        return "," if "," in plain else "."
    if unclear := next((cell for cell in marked if "," in cell or delimiter == ";"), None):
        raise KidneyUNLSError(
            f"The mark in {unclear} may be decimal or group thousands. "
            "Save it with commas between cells, decimal points and no grouping."
        )
    return "."


def _number(cell: str, mark: str, line: int, column: str) -> float:
    if not re.fullmatch(rf"[+-]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][+-]?\d{{1,2}})?", cell):
        raise KidneyUNLSError(
            f"Line {line} has no number under {column}. Write each like 1234{mark}5, and no more."
        )
    return float(cell.replace(",", "."))


def _curves(columns: dict[str, Array], lines: list[int]) -> Curves:
    axis = next((name for name in _AXES if name in columns), None)
    if axis is None or not set(KEYS.values()) & set(columns):
        raise KidneyUNLSError("It needs values under time_s or frame, and under a kidney's name.")
    order = np.argsort(columns[axis], kind="stable")
    moments = columns[axis][order]
    if (again := np.flatnonzero(np.diff(moments) == 0)).size:
        raise KidneyUNLSError(f"Line {lines[order[again[0] + 1]]} repeats an earlier {axis}.")
    times = None if axis == "frame" else (moments - moments[0]) * _TIME_UNITS_S[axis]
    signals = {name: columns[name][order] for name in COLUMNS if name in columns}
    return Curves(len(order), times, signals)

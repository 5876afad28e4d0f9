"""The cohort's table, and its overview page."""

from __future__ import annotations

import csv
import io
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import Image

from ..core.errors import ReadError, explain, reading
from ..core.labels import KEYS
from ..function.measurement import measurements_of
from ..function.quantities import INTERVALS, QUANTITIES
from ..io.layout import CURVES, LABELS, PICTURE, SUMMARY
from ..io.provenance import is_of_earlier_version
from ..io.results import changed_files, changed_flag
from ..io.sources import natural_order
from ..io.staging import check_writable, staged
from ..io.summary import flags_of, read_summary
from ..report.html import data_url, render

TABLE, OVERVIEW = "cohort.csv", "cohort.html"
type Row = dict[str, Any]
_NUMBERS = [*QUANTITIES, *(f"{key}_{end}" for key in INTERVALS for end in ("low", "high"))]
_COLUMNS = [
    *("study", "status", "message", "frames", "doubtful_frames"),
    *(f"{name}_{key}" for name in KEYS.values() for key in _NUMBERS),
    *("version", "model", "method", "images", "flags", "reviewed", "corrected", "in_this_run"),
]
_STATUSES = ("doubtful", "no kidney", "failed", "ok")  # in the order in which to look at them
_FORMULA_STARTS = tuple("=+-@\t\r")  # a spreadsheet would run text that starts so
_DECIMALS = 3
_THUMBNAIL_PIXELS = 720  # across a page


def row_of(results: Path) -> Row:
    summary = read_summary(results)
    function, flags = summary["function"], flags_of(summary)
    flags += map(changed_flag, changed_files(results, summary, (SUMMARY, LABELS, CURVES)))
    codes = {flag.get("code") for flag in (*summary["doubts"], *function.get("flags", ()))}
    row = {
        "study": results.name,
        "status": "no kidney" if not summary["kidneys"] else "doubtful" if flags else "ok",
        "message": " ".join([summary["message"], *flags]),
        "frames": summary["size"][3],
        "doubtful_frames": len(summary["doubtful_frames"]),
        **{key: summary[key] for key in ("version", "model", "method", "reviewed", "corrected")},
        "images": summary["images"] and summary["images"]["fingerprint"],
        "flags": " ".join(sorted(codes - {None})),
        "in_this_run": True,
        "of_earlier_version": is_of_earlier_version(summary),
    }
    for kidney in function["kidneys"]:
        for key, one in measurements_of(function, kidney).items():
            values = zip(("", "_low", "_high"), (one.value, *(one.interval or ())), strict=False)
            row |= {
                f"{kidney}_{key}{end}": round(v, _DECIMALS) for end, v in values if v is not None
            }
    return row


def failed_row(name: str, cause: str) -> Row:
    return {"study": name, "status": "failed", "message": cause, "in_this_run": True}


def earlier_rows(output: Path, rows: list[Row], failures: Mapping[str, str]) -> list[Row]:
    """The results and failures in `output` that are not among `rows`, by name or by images."""
    names, images = ({row.get(key) for row in rows} for key in ("study", "images"))
    earlier = {name: failed_row(name, cause) for name, cause in failures.items()}
    for name in {path.parent.name for path in output.glob(f"[!.]*/{SUMMARY}")} - names:
        try:
            earlier.setdefault(name, row_of(output / name))
        except Exception as error:  # noqa: BLE001  one study must not end the cohort
            cause = error.cause if isinstance(error, ReadError) else explain(error)
            earlier[name] = failed_row(name, f"Its results cannot be read. {cause}")
    return [
        earlier[name] | {"in_this_run": False}
        for name in sorted(earlier, key=natural_order)
        if name not in names and earlier[name].get("images") not in images - {None}
    ]


def check_cohort_free(output: Path) -> None:
    check_writable(output, [OVERVIEW, TABLE], overwrite=True)


def write_cohort(output: Path, rows: list[Row]) -> None:
    """Our own table is always brought up to date. One that the user has changed is refused."""
    studies = [(row, _thumbnail(output, row)) for row in _flagged_first(rows)]
    with staged(output, [OVERVIEW, TABLE], overwrite=True) as scratch:
        page = render("cohort.html", studies=studies)
        (scratch / OVERVIEW).write_text(page, "utf-8", "replace")
        with (scratch / TABLE).open("w", encoding="utf-8", errors="replace", newline="") as stream:
            writer = csv.DictWriter(stream, _COLUMNS, extrasaction="ignore")
            writer.writeheader()
            writer.writerows({key: _cell(value) for key, value in row.items()} for row in rows)


def read_cohort(output: Path) -> list[Row]:
    """A row for each results folder in `output`, as it is now, with flagged studies first."""
    with reading(output):
        output.stat()
        return _flagged_first(earlier_rows(output, [], {}))


def refresh_cohort(output: Path) -> None:
    """Bring the table and the page, if there are any, up to date with the results folders."""
    if not (output / TABLE).exists():
        return
    check_cohort_free(output)
    with reading(output / TABLE), (output / TABLE).open(encoding="utf-8", newline="") as stream:
        listed = [{key: _text(cell) for key, cell in row.items()} for row in csv.DictReader(stream)]
    rows, current = [], {row["study"]: row for row in read_cohort(output)}
    for row in listed:
        own = current.get(row["study"])
        if row["status"] == "failed":
            own = failed_row(row["study"], row["message"])
        if own:
            rows.append(own | {"in_this_run": row.get("in_this_run") != "no"})
    write_cohort(output, rows)


def _flagged_first(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda r: (_STATUSES.index(r["status"]), -r.get("doubtful_frames", 0)))


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _text(cell: str) -> str:
    """What `_cell` was given."""
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(_FORMULA_STARTS) else cell


def _thumbnail(output: Path, row: Row) -> str | None:
    if row["status"] == "failed":
        return None
    results = output / row["study"]
    with suppress(ReadError), reading(results / PICTURE):
        if not changed_files(results, read_summary(results), [PICTURE]):
            with Image.open(results / PICTURE) as picture:
                small = picture.convert("RGB")
            small.thumbnail((_THUMBNAIL_PIXELS, _THUMBNAIL_PIXELS))
            small.save(stream := io.BytesIO(), "JPEG", quality=80)
            return data_url(stream.getvalue(), "jpeg")
    return None

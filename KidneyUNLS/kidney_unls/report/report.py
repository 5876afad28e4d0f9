"""A one-page, self-contained, printable report."""

from __future__ import annotations

from html import escape
from pathlib import Path
from typing import Any

from ..core.errors import reading
from ..core.labels import COLOURS, KEYS, RESEARCH_ONLY
from ..function.curves import Curves, read_curves
from ..function.wording import as_text, rows_of, split_text
from ..io.results import CURVES, PICTURE, REPORT
from ..io.staging import write_text
from ..io.summary import read_summary, warnings_of
from .html import Line, embedded, page, plot, table

_COLOURS = {KEYS[label]: f"rgb{colour}" for label, colour in COLOURS.items()}
_DASHES = {"": "", "cortex": "5 2", "medulla": "1.5 2", "collecting": "7 2 1.5 2"}


def write_report(
    folder: Path, label: str = "", path: Path | None = None, *, overwrite: bool = False
) -> Path:
    """The report of a results folder."""
    summary = read_summary(folder)
    with reading(folder / PICTURE):
        picture = (folder / PICTURE).read_bytes()
    curves = read_curves(folder / CURVES) if summary["function"]["kidneys"] else None
    write_text(
        path := path or folder / REPORT,
        report_html(summary, curves, picture, label),
        overwrite=overwrite,
    )
    return path


def report_html(summary: dict[str, Any], curves: Curves | None, picture: bytes, label: str) -> str:
    function = summary["function"]
    state = "Reviewed by the user" if summary["reviewed"] else "Automatic result, not reviewed"
    facts = [state, summary["message"], "Simulated series, not a patient." * summary["simulated"]]
    parts = [
        f"<h1>Kidney function{': ' if label else ''}{escape(label)}</h1>",
        f"<p><strong class=warn>{RESEARCH_ONLY}</strong> {escape(facts[0] + '. ' + ' '.join(facts[1:]))}</p>",
        *(f"<p class=warn>{escape(warning)}</p>" for warning in warnings_of(summary)),
        embedded(picture, "png", "Outlines on key frames"),
    ]
    if curves is not None:
        parts += [
            f"<h2>Split function: {escape(split_text(function))}</h2>",
            *(
                []
                if "reason" in function["split_percent"]
                else [f"<p>{escape(function['split_uncertainty'])}</p>"]
            ),
            f"<div class=plots>{_curves_plot(curves)}{_patlak_plot(function['patlak'])}</div>",
            _numbers(function),
        ]
    size = " \u00d7 ".join(map(str, summary["size"]))
    footer = (
        f"KidneyUNLS {summary['version']}, model {summary['model']}, method {summary['method']}. "
        f"Size {size}. Frame times: {summary['time_source'] or 'unknown'}."
    )
    return page("KidneyUNLS report", "\n".join([*parts, f"<footer>{escape(footer)}</footer>"]))


def _numbers(function: dict[str, Any]) -> str:
    """The table. Reasons go in footnotes, since many cells share one."""
    kidneys = function["kidneys"]
    reasons: list[str] = []

    def cell(value: Any) -> str:
        if not isinstance(value, dict):
            return as_text(value)
        reasons.extend({value["reason"]} - set(reasons))
        return f"note {reasons.index(value['reason']) + 1}"

    rows = [[title, *map(cell, values)] for title, values in rows_of(function)]
    notes = "".join(f"<li>{escape(reason)}</li>" for reason in reasons)
    return f"<div class=numbers>{table(['', *map(str.capitalize, kidneys)], rows)}<ol>{notes}</ol></div>"


def _curves_plot(curves: Curves) -> str:
    axis_name, axis = curves.axis
    lines = []
    for name, signal in curves.signals.items():
        kidney, _, part = name.partition("_")
        colour = _COLOURS.get(kidney, "#c22")
        lines.append(
            Line(axis, signal, colour, "" if part else name, _DASHES[part], 0.7 if part else 1.7)
        )
    lines += [
        Line(axis[:0], axis[:0], "#555", part, dashes, 0.9)
        for part, dashes in _DASHES.items()
        if part
    ]
    return plot(lines, "Time (s)" if axis_name == "time_s" else "Frame", "Signal")


def _patlak_plot(patlak: dict[str, Any]) -> str:
    if "reason" in patlak:
        return f"<p>No Patlak plot. {escape(patlak['reason'])}</p>"
    lines = []
    for name, fit in patlak["kidneys"].items():
        points = list(zip(fit["stretched_time_s"], fit["ratio"], fit["in_window"], strict=True))
        for fitted, colour in ((False, "#ccc"), (True, _COLOURS[name])):
            chosen = [(x, y) for x, y, inside in points if inside == fitted]
            lines.append(Line([x for x, _ in chosen], [y for _, y in chosen], colour, dots=True))
        ends = [0, max(lines[-1].x, default=0)]
        lines.append(
            Line(
                ends,
                [fit["intercept"] + fit["slope_per_s"] * x for x in ends],
                _COLOURS[name],
                name,
            )
        )
    start, end = patlak["window_s"]
    return plot(
        lines,
        f"Patlak time (s). Fitted: {start:.0f} to {end:.0f} s of the scan; grey is outside",
        "Kidney / artery",
    )

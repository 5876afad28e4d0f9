"""Pieces of a self-contained page. Text that goes through them stays text."""

from __future__ import annotations

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

import numpy as np

from ..core.arrays import Array

_STYLE = """
@page { size: A4; margin: 10mm }
body { font: 9pt/1.3 system-ui, sans-serif; max-width: 190mm; margin: auto; color: #111 }
h1 { font-size: 15pt; margin: 2mm 0; overflow-wrap: anywhere } h2 { font-size: 11pt; margin: 2mm 0 0 }
p { margin: 1mm 0 } .warn { color: #a30 } footer { margin-top: 2mm; color: #555 }
img { display: block; max-width: 100%; max-height: 78mm; margin: 2mm auto }
.plots, .numbers { display: grid; grid-template-columns: 1fr 1fr; gap: 3mm; align-items: start }
.numbers { grid-template-columns: 3fr 2fr } svg { font-size: 10px } ol { margin: 0 }
table { border-collapse: collapse; width: 100% } tr { border-bottom: 1px solid #ddd }
td, th { padding: 0.3mm 2mm; text-align: right } :is(td, th):first-child { text-align: left }
"""
_WIDTH, _HEIGHT, _LEFT, _TOP, _BOTTOM = 400, 230, 48, 22, 34


@dataclass(frozen=True)
class Line:
    x: Sequence[float] | Array
    y: Sequence[float] | Array
    colour: str
    name: str = ""
    dashes: str = ""
    width: float = 1.5
    dots: bool = False


def page(title: str, body: str) -> str:
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta http-equiv="Content-Security-Policy" content="default-src \'none\'; img-src data:; '
        f"style-src 'unsafe-inline'\"><title>{escape(title)}</title><style>{_STYLE}</style>\n{body}\n</html>\n"
    )


def embedded(picture: bytes, kind: str, description: str) -> str:
    data = base64.b64encode(picture).decode()
    return f'<img alt="{escape(description)}" src="data:image/{kind};base64,{data}">'


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return "<table>" + row("th", header) + "".join(row("td", cells) for cells in rows) + "</table>"


def plot(lines: Sequence[Line], x_title: str, y_title: str) -> str:
    """An SVG chart."""
    x_ticks, y_ticks = (
        _ticks(np.concatenate([getattr(line, axis) for line in lines])) for axis in "xy"
    )

    def across(x: float) -> float:
        return round(float(np.interp(x, x_ticks[[0, -1]], (_LEFT, _WIDTH - 12))), 1)

    def up(y: float) -> float:
        return round(float(np.interp(y, y_ticks[[0, -1]], (_HEIGHT - _BOTTOM, _TOP))), 1)

    parts = [
        f'<text x="{across(x)}" y="{_HEIGHT - 21}" text-anchor="middle">{x:g}</text>'
        for x in x_ticks
    ]
    for y in y_ticks:
        parts.append(f'<path d="M{_LEFT} {up(y)}H{_WIDTH - 12}" stroke="#e4e4e4"/>')
        parts.append(f'<text x="{_LEFT - 4}" y="{up(y) + 3}" text-anchor="end">{y:g}</text>')
    legend_x = 4
    for line in lines:
        points = [(across(x), up(y)) for x, y in zip(line.x, line.y, strict=True)]
        pen = f'fill="none" stroke="{line.colour}" stroke-width="{line.width}"'
        pen += f' stroke-dasharray="{line.dashes}"' if line.dashes else ""
        if line.dots:
            parts += [
                f'<circle cx="{x}" cy="{y}" r="1.8" fill="{line.colour}"/>' for x, y in points
            ]
        else:
            parts.append(f'<polyline {pen} points="{" ".join(f"{x},{y}" for x, y in points)}"/>')
        if line.name:
            parts.append(
                f'<path d="M{legend_x} 9h14" {pen}/><text x="{legend_x + 16}" y="12">{escape(line.name)}</text>'
            )
            legend_x += 23 + 6 * len(line.name)
    parts.append(
        f'<text x="{_WIDTH // 2}" y="{_HEIGHT - 5}" text-anchor="middle">{escape(x_title)}</text>'
    )
    parts.append(
        f'<text transform="translate(10 {_HEIGHT // 2}) rotate(-90)" text-anchor="middle">{escape(y_title)}</text>'
    )
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img">{"".join(parts)}</svg>'


def _ticks(values: Array) -> Array:
    """Round numbers that span the values and zero."""
    low, high = float(values.min(initial=0)), max(float(values.max(initial=0)), 1e-9)
    power = 10 ** np.floor(np.log10((high - low) / 6))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= 7)
    return np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step

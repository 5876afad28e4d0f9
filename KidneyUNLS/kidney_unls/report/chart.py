"""Line charts, as SVG."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from ..core.arrays import Array
from ..core.labels import COLOURS, KEYS
from .html import render

KIDNEY_COLOURS = {KEYS[label]: f"rgb{colour}" for label, colour in COLOURS.items()}
ARTERY_COLOUR = "rgb(220, 30, 50)"
# In the chart's units, in which its text is 10 high.
_LEFT, _RIGHT, _TOP, _BOTTOM = 46, 12, 22, 32
_KEY_WIDTH, _LETTER_WIDTH, _TICK_ROOM = 26, 6, 36
_UNDERSHOOT = 0.03  # of the range: noise about the baseline earns no step of its own below zero


@dataclass(frozen=True)
class Line:
    x: Sequence[float] | Array
    y: Sequence[float] | Array
    colour: str
    name: str = ""  # for the legend
    dashes: str = ""
    width: float = 1.5
    dots: bool = False


def plot(
    lines: Sequence[Line], x_title: str, y_title: str, width: int = 400, height: int = 230
) -> Markup:
    right, bottom = width - _RIGHT, height - _BOTTOM
    x_ticks = round_ticks(np.concatenate([line.x for line in lines]), (right - _LEFT) // _TICK_ROOM)
    y_ticks = round_ticks(np.concatenate([line.y for line in lines]), 7)

    def across(x: Sequence[float] | Array) -> list[float]:
        return _placed(x, x_ticks, _LEFT, right)

    def up(y: Sequence[float] | Array) -> list[float]:
        return _placed(y, y_ticks, bottom, _TOP)

    named = [line for line in lines if line.name]
    keys = np.cumsum([_LEFT, *(_KEY_WIDTH + _LETTER_WIDTH * len(line.name) for line in named)])
    return Markup(
        render(
            "chart.svg",
            size=(width, height),
            frame=(_LEFT, _TOP, right, bottom),
            titles=(x_title, y_title),
            x_ticks=zip(across(x_ticks), (f"{x:zg}" for x in x_ticks), strict=True),
            y_ticks=zip(up(y_ticks), (f"{y:zg}" for y in y_ticks), strict=True),
            lines=[(line, list(zip(across(line.x), up(line.y), strict=True))) for line in lines],
            legend=zip(named, keys.tolist(), strict=False),
        )
    )


def round_ticks(values: Array, most: int) -> Array:
    """Round numbers that span the values and zero, with about `most` steps at most."""
    low, high = float(values.min(initial=0)), max(float(values.max(initial=0)), 1e-9)
    low = low if -low > _UNDERSHOOT * high else 0
    least = (high - low) / most
    power = 10 ** np.floor(np.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least)
    return np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step


def _placed(values: Sequence[float] | Array, ticks: Array, start: int, end: int) -> list[float]:
    shares = (np.asarray(values, float) - ticks[0]) / (ticks[-1] - ticks[0])
    return (start + shares * (end - start)).round(1).tolist()

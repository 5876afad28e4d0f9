"""The charts of a report."""

from __future__ import annotations

from dataclasses import dataclass

from ..function.curves import COMPARTMENTS
from .chart import ARTERY_COLOUR, KIDNEY_COLOURS, Line, plot
from .study import Study

ENHANCEMENT = "Enhancement (%)"
ROW_SIZE = _WIDTH, _HEIGHT = 720, 170  # of a row of charts, at which their text prints at 7.5 pt
_DASHES = dict(zip(COMPARTMENTS, ("", "5 2", "1.5 2"), strict=True))
_GREY = "#555"


@dataclass(frozen=True)
class Chart:
    svg: str
    caption: str
    is_wide: bool = False


def curve_charts(study: Study) -> list[Chart]:
    """The kidneys with their fits; and apart, since it would flatten them, the artery."""
    numbers, lines = study.summary["function"], []
    fits = numbers.get("fits", {}).get("kidneys", {})
    for name in numbers["kidneys"]:
        if (curve := study.enhancement(name)) is None:
            continue
        fitted = fits.get(name, {}).get("fitted")
        if fitted:
            lines.append(Line(*curve, KIDNEY_COLOURS[name], width=1.4, dots=True))
        lines.append(Line(curve[0], fitted or curve[1], KIDNEY_COLOURS[name], name.capitalize()))
    if not lines:
        return []
    caption, artery = "Parenchyma.", study.enhancement("artery")
    if any(line.dots for line in lines):
        caption += " Dots are measured; the line through them is the fitted model."
    svg = plot(lines, _axis(study), ENHANCEMENT, 2 * _WIDTH // 3, _HEIGHT)
    charts = [Chart(svg, caption, is_wide=artery is not None)]
    if artery:
        line = Line(*artery, ARTERY_COLOUR, "Artery")
        svg = plot([line], _axis(study), ENHANCEMENT, _WIDTH // 3, _HEIGHT)
        charts.append(Chart(svg, "Arterial input function."))
    return charts


def fit_charts(study: Study) -> list[Chart]:
    charts = [_compartment_chart(study), _patlak_chart(study)]
    return [chart for chart in charts if chart]


def _axis(study: Study) -> str:
    return "Frame" if study.summary["times_s"] is None else "Time (s)"


def _compartment_chart(study: Study) -> Chart | None:
    lines = [
        Line(*curve, KIDNEY_COLOURS[name], dashes=dashes, width=1.1)
        for name in study.summary["function"]["kidneys"]
        for part, dashes in _DASHES.items()
        if (curve := study.enhancement(f"{name}_{part}"))
    ]
    if not lines:
        return None
    lines += [
        Line([], [], _GREY, part.capitalize(), dashes, 1.1) for part, dashes in _DASHES.items()
    ]
    svg = plot(lines, _axis(study), ENHANCEMENT, _WIDTH // 2, _HEIGHT)
    return Chart(svg, "The compartments, in the colours of their kidneys.")


def _patlak_chart(study: Study) -> Chart | None:
    patlak, lines = study.summary["function"]["patlak"], []
    if "reason" in patlak:
        return None
    for name, fit in patlak["kidneys"].items():
        points = list(zip(fit["stretched_time_s"], fit["ratio"], fit["in_window"], strict=True))
        for is_fitted, colour in ((False, "#ccc"), (True, KIDNEY_COLOURS[name])):
            chosen = [(x, y) for x, y, inside in points if inside == is_fitted]
            lines.append(Line([x for x, _ in chosen], [y for _, y in chosen], colour, dots=True))
        ends = [0, max(lines[-1].x, default=0)]
        heights = [fit["intercept"] + fit["slope_per_s"] * x for x in ends]
        lines.append(Line(ends, heights, KIDNEY_COLOURS[name], name.capitalize()))
    start, end = patlak["window_s"]
    return Chart(
        plot(lines, "Patlak time (s)", "Kidney / artery", _WIDTH // 2, _HEIGHT),
        f"Patlak plot, fitted from {start:.0f} to {end:.0f} s of the scan.",
    )

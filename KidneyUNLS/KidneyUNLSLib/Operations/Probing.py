"""The curve under the mouse, plotted beside the kidneys'."""

from __future__ import annotations

import numpy as np

from kidney_unls.core.arrays import Array

from ..Scene import Plot
from ..Scene.FunctionNodes import CHART
from ..Scene.Nodes import referenced, references, removeNode
from .Session import Session

_TABLE = "CursorCurve"


def curveAt(session: Session, point: Array) -> Array | None:
    """The signal at a place in the scene, on every frame; None outside the series.

    Within a kidney the place moves with its breathing.
    """
    result = session.result()
    series, size = result.series, np.array(result.series.shape[1:])
    index = np.rint(series.toIndex(np.array([point]))[0]).astype(int)
    if ((index < 0) | (index >= size)).any():
        return None
    label = result.frameLabels(series.frame)[*index]
    kidney = next((one for one in result.evidence.kidneys if one.label == label), None)
    path = np.tile(index, (series.shape[0], 1))
    if kidney is not None:
        path = np.clip(path + result.shifts(kidney, series.frame), 0, size - 1)
    return np.array([series.pixels(frame)[*place] for frame, place in enumerate(path)], float)


def showCurveAt(session: Session, point: Array | None) -> None:
    """Add the curve at a place to the plot, in black; None takes it away."""
    chart = session.function(session.result()).get(CHART) if session.resultNode else None
    signal = None if chart is None or point is None else curveAt(session, point)
    table = session.node(_TABLE)
    for line in session.scene.GetNodesByClass("vtkMRMLPlotSeriesNode") if table else ():
        if line.GetTableNode() is table and (
            signal is None or line not in references(chart, "plotSeries")
        ):
            removeNode(line)
    if chart is None or signal is None:
        return
    times = session.series.times[0]
    table = referenced(session.parameterNode, _TABLE, "vtkMRMLTableNode", "Cursor", saved=False)
    axis = np.arange(len(signal)) if times is None else times - times[0]
    Plot.fillNumbers(table, {"axis": axis, Plot.CURSOR: signal})
    if not any(line.GetTableNode() is table for line in references(chart, "plotSeries")):
        Plot.addLine(chart, table, Plot.CURSOR)

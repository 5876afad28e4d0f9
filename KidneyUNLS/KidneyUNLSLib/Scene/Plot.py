"""Tables, and the chart of the curves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import vtk
from vtk.util import numpy_support

from kidney_unls.core.arrays import Array
from kidney_unls.core.labels import COLOURS, KEYS

from .Nodes import Node, fractions, references, removeNode

ARTERY_COLOUR = (220, 20, 30)
CURSOR = "cursor"  # the column of the curve under the mouse
_COLOURS = {KEYS[label]: colour for label, colour in COLOURS.items()} | {CURSOR: (0, 0, 0)}
_STYLES = {"": "solid", "cortex": "dash", "medulla": "dot", "collecting": "dash-dot"}
# In place of a legend, which Slicer can only draw over the curves.
_KEY = "Cortex dashed, medulla dotted, urine dash-dot.\nArtery red, under the mouse black."
_HEADROOM = 1.6  # the top of the chart, over the parenchyma's peak


def fillNumbers(node: Node, columns: Mapping[str, Array]) -> None:
    table = vtk.vtkTable()
    for name, values in columns.items():
        column = numpy_support.numpy_to_vtk(np.asarray(values, float), deep=True)
        column.SetName(name)
        table.AddColumn(column)
    _setTable(node, table)


def fillText(node: Node, rows: Sequence[Sequence[str]]) -> None:
    """The first row is the header."""
    table = vtk.vtkTable()
    for name, *cells in zip(*rows, strict=True):
        column = vtk.vtkStringArray()
        column.SetName(name)
        for cell in cells:
            column.InsertNextValue(cell)
        table.AddColumn(column)
    _setTable(node, table)


def readText(node: Node) -> list[list[str]]:
    columns, rows = range(node.GetNumberOfColumns()), range(node.GetNumberOfRows())
    cells = [[node.GetCellText(row, column) for column in columns] for row in rows]
    return [[node.GetColumnName(column) for column in columns], *cells]


def drawCurves(chart: Node, table: Node) -> list[Node]:
    """Plot the table's columns against its first. Returns the lines."""
    clearChart(chart)
    axis, *names = (table.GetColumnName(n) for n in range(table.GetNumberOfColumns()))
    chart.SetTitle(_KEY)
    chart.SetTitleFontSize(12)
    chart.SetLegendVisibility(False)
    chart.SetXAxisTitle("Time (s)" if axis == "time_s" else "Frame")
    chart.SetYAxisTitle("Signal")
    # The peaks of the artery and the urine would flatten the parenchyma's curves.
    kidneys = [table.GetTable().GetColumnByName(n).GetRange() for n in names if n in KEYS.values()]
    chart.SetYAxisRangeAuto(not kidneys)
    chart.SetYAxisRange(min(np.min(kidneys, initial=0), 0), _HEADROOM * np.max(kidneys, initial=1))
    return [addLine(chart, table, name) for name in names]


def addLine(chart: Node, table: Node, name: str) -> Node:
    owner, _, part = name.partition("_")
    line = chart.GetScene().AddNewNodeByClass("vtkMRMLPlotSeriesNode", name.replace("_", " "))
    line.SetAndObserveTableNodeID(table.GetID())
    line.SetPlotType(line.PlotTypeScatter)
    line.SetXColumnName(table.GetColumnName(0))
    line.SetYColumnName(name)
    line.SetMarkerStyle(line.MarkerStyleNone)
    line.SetLineStyle(line.GetLineStyleFromString(_STYLES.get(part, "dash-dot-dot")))
    line.SetLineWidth(1.5 if part else 3)
    line.SetColor(*fractions(_COLOURS.get(owner, ARTERY_COLOUR)))
    line.SetSaveWithScene(table.GetSaveWithScene())
    chart.AddAndObservePlotSeriesNodeID(line.GetID())
    return line


def clearChart(chart: Node) -> None:
    lines = references(chart, "plotSeries")
    chart.RemoveAllPlotSeriesNodeIDs()
    for line in lines:
        removeNode(line)


def _setTable(node: Node, table: Node) -> None:
    node.SetAndObserveTable(table)
    node.SetUseColumnTitleAsColumnHeader(True)
    node.StorableModified()

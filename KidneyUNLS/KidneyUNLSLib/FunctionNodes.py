"""A result's function in the scene: compartments, enhancement map, tables and a plot."""

from __future__ import annotations

import io
from collections.abc import Sequence

import numpy as np
import vtk
from vtk.util import numpy_support

from kidney_unls.core.arrays import Array
from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.labels import COLOURS, KEYS, NOT_LABELLED
from kidney_unls.function.curves import Curves
from kidney_unls.function.measure import Function
from kidney_unls.function.regions import ARTERY, REGION_KEYS, REGION_NAMES
from kidney_unls.function.wording import as_text, rows_of, split_text

from .Browsing import proxyOf
from .Nodes import Node, fillVolume, referenced, removeNode, storeBytes, storedBytes
from .Result import Result
from .SceneSeries import localAffine, shapeOf
from .Segments import Kind, makeSegmentation, readLabels

_ROLES = COMPARTMENTS, ENHANCEMENT, CURVES, NUMBERS, CHART, _EDITS = tuple(
    f"KidneyUNLS.{name}"
    for name in ("Compartments", "Enhancement", "Curves", "Numbers", "Chart", "RegionEdits")
)
_FRAME, _HEADLINE = "KidneyUNLS.FunctionFrame", "KidneyUNLS.Headline"
_PART_COLOURS = ((235, 110, 90), (110, 130, 235), (245, 230, 80))
_ARTERY_COLOUR = (220, 20, 30)
REGIONS = {
    value: Kind(
        key,
        REGION_NAMES[value],
        _ARTERY_COLOUR if value == ARTERY else _PART_COLOURS[(value - 1) % 3],
    )
    for value, key in REGION_KEYS.items()
}


class FunctionNodes:
    def __init__(self, result: Result) -> None:
        self._result, self._owner = result, result.node

    def get(self, role: str) -> Node | None:
        return self._owner.GetNodeReference(role)

    @property
    def frame(self) -> int | None:
        """The frame that the compartments lie on; None until function is measured."""
        frame = self._owner.GetAttribute(_FRAME)
        return int(frame) if frame else None

    @property
    def headline(self) -> str:
        return self._owner.GetAttribute(_HEADLINE) or ""

    def regions(self) -> Array | None:
        """The compartments and artery as they are shown."""
        if (node := self.get(COMPARTMENTS)) is None:
            return None
        series = self._result.series
        return readLabels(node.GetSegmentation(), localAffine(series), shapeOf(series)[1:], REGIONS)

    def edits(self) -> Array | None:
        """What the user has changed in the regions so far, with 255 elsewhere; None if nothing."""
        shown, stored = self.regions(), storedBytes(self._owner, _EDITS)
        if shown is None or stored is None:
            return None
        computed, edits = np.load(io.BytesIO(stored))["regions"]
        edits[shown != computed] = shown[shown != computed]
        if not np.array_equal(shown == ARTERY, computed == ARTERY):
            edits[shown == ARTERY] = ARTERY
        return edits if (edits != NOT_LABELLED).any() else None

    def hasEdits(self) -> bool:
        try:
            return self.edits() is not None
        except KidneyUNLSError:  # segments of the user's own
            return True

    def write(self, function: Function, edits: Array | None) -> None:
        series, owner = self._result.series, self._owner
        affine, transform = localAffine(series), proxyOf(series).GetTransformNodeID()
        labels = {kidney.label for kidney in self._result.evidence.kidneys}
        kinds = {
            v: kind for v, kind in REGIONS.items() if v == ARTERY or (v - 1) // 3 + 1 in labels
        }
        parts = referenced(owner, COMPARTMENTS, "vtkMRMLSegmentationNode", "Kidney compartments")
        if self.frame is None:
            parts.SetDisplayVisibility(False)
        parts.SetAndObserveSegmentation(makeSegmentation(function.regions, affine, kinds))
        enhancement = referenced(
            owner, ENHANCEMENT, "vtkMRMLScalarVolumeNode", "Kidney enhancement (%)"
        )
        fillVolume(enhancement, function.enhancement, affine)
        for node in (parts, enhancement):
            node.SetAndObserveTransformNodeID(transform)
        edits = np.full_like(function.regions, NOT_LABELLED) if edits is None else edits
        np.savez_compressed(stream := io.BytesIO(), regions=np.stack([function.regions, edits]))
        storeBytes(owner, _EDITS, stream.getvalue())

        rows = [[title, *map(as_text, values)] for title, values in rows_of(function.numbers)]
        header = ["Measure", *map(str.capitalize, function.numbers["kidneys"])]
        columns = [_textColumn(name, cells) for name, *cells in zip(header, *rows, strict=True)]
        self._fillTable(NUMBERS, "Kidney function", columns)
        self._plot(function.curves)
        owner.SetAttribute(_HEADLINE, split_text(function.numbers))
        owner.SetAttribute(_FRAME, str(function.frame))

    def numbers(self) -> list[list[str]]:
        """The table of numbers, header first."""
        if (table := self.get(NUMBERS)) is None:
            return []
        columns = range(table.GetNumberOfColumns())
        rows = [
            [table.GetCellText(row, column) for column in columns]
            for row in range(table.GetNumberOfRows())
        ]
        return [[table.GetColumnName(column) for column in columns], *rows]

    def remove(self) -> None:
        self._clearPlot()
        for role in _ROLES:
            removeNode(self.get(role))

    def _fillTable(self, role: str, name: str, columns: list[Node]) -> Node:
        table = vtk.vtkTable()
        for column in columns:
            table.AddColumn(column)
        node = referenced(self._owner, role, "vtkMRMLTableNode", name)
        node.SetAndObserveTable(table)
        node.SetUseColumnTitleAsColumnHeader(True)
        return node

    def _plot(self, curves: Curves) -> None:
        self._clearPlot()
        axisName, axis = curves.axis
        columns = [
            _numberColumn(name, values)
            for name, values in {axisName: axis, **curves.signals}.items()
        ]
        table = self._fillTable(CURVES, "Renogram curves", columns)
        chart = referenced(self._owner, CHART, "vtkMRMLPlotChartNode", "Renogram")
        chart.SetXAxisTitle("Time (s)" if axisName == "time_s" else "Frame")
        chart.SetYAxisTitle("Signal")
        colours = {KEYS[label]: colour for label, colour in COLOURS.items()}
        for name in curves.signals:
            kidney, _, part = name.partition("_")
            line = table.GetScene().AddNewNodeByClass(
                "vtkMRMLPlotSeriesNode", name.replace("_", " ")
            )
            line.SetAndObserveTableNodeID(table.GetID())
            line.SetPlotType(line.PlotTypeScatter)
            line.SetXColumnName(axisName)
            line.SetYColumnName(name)
            line.SetMarkerStyle(line.MarkerStyleNone)
            styles = {
                "cortex": line.LineStyleDash,
                "medulla": line.LineStyleDot,
                "collecting": line.LineStyleDashDot,
            }
            line.SetLineStyle(styles.get(part, line.LineStyleSolid))
            line.SetColor(*(channel / 255 for channel in colours.get(kidney, _ARTERY_COLOUR)))
            chart.AddAndObservePlotSeriesNodeID(line.GetID())

    def _clearPlot(self) -> None:
        if (chart := self.get(CHART)) is not None:
            lines = [
                chart.GetNthPlotSeriesNode(n) for n in range(chart.GetNumberOfPlotSeriesNodes())
            ]
            chart.RemoveAllPlotSeriesNodeIDs()
            for line in lines:
                removeNode(line)


def _numberColumn(name: str, values: Array) -> Node:
    column = numpy_support.numpy_to_vtk(np.asarray(values, float), deep=True)
    column.SetName(name)
    return column


def _textColumn(name: str, cells: Sequence[str]) -> Node:
    column = vtk.vtkStringArray()
    column.SetName(name)
    for cell in cells:
        column.InsertNextValue(cell)
    return column

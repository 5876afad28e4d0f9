"""The Logic's function steps: curves, numbers, compartments and the report."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import slicer

from kidney_unls.core.arrays import Array
from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.labels import NOT_LABELLED
from kidney_unls.core.segmentation import Segmentation
from kidney_unls.editing.contour import contour_section
from kidney_unls.function.regions import ARTERY
from kidney_unls.io.results import write_results
from kidney_unls.worker import jobs

from . import Contours, SceneSeries, Views
from .Browsing import frameOf
from .FunctionNodes import CHART, COMPARTMENTS, ENHANCEMENT, FunctionNodes
from .Nodes import Node, removeNode, requirePresent, voxelsOf
from .Operations import Job, Steps, operation
from .Result import Result
from .State import OUTLINE, State


class Measuring(State):
    def functionNodes(self, sequence: Node | None = None) -> FunctionNodes:
        return FunctionNodes(self.result(sequence))

    @operation
    def measureFunction(self, sequence: Node | None = None) -> Steps:
        """Measure from the outlines and compartments as they are shown. Returns a `Function`."""
        return (yield from self._measure(self.result(sequence)))[2]

    @operation
    def replaceArtery(self, curve: Node | None = None) -> Steps:
        """Take what lies inside a closed curve, on its slice, as the artery; and measure again."""
        result = self.result()
        evidence, curve = result.evidence, curve or self.node(OUTLINE)
        points = Contours.curvePoints(curve, result.series, evidence.affine)
        inside, box = contour_section(points, evidence.affine, evidence.shape)
        if not inside.any():
            raise KidneyUNLSError("The curve encloses no pixel of the series.")
        edits = FunctionNodes(result).edits()
        edits = np.full(evidence.shape[1:], NOT_LABELLED, np.uint8) if edits is None else edits
        edits[edits == ARTERY] = NOT_LABELLED
        edits[box][inside] = ARTERY
        measured = yield from self._measure(result, edits)
        removeNode(self.node(OUTLINE))
        return measured[2]

    @operation
    def writeReport(self, path: Path | str, label: str = "", overwrite: bool = False) -> Steps:
        """Measure afresh, so that the report shows what is in the scene, and write it."""
        measured = yield from self._measure(self.result())
        yield Job(jobs.report, *measured, label, Path(path), overwrite)
        return Path(path)

    @operation
    def exportResults(self, folder: Path | str, overwrite: bool = False) -> Steps:
        """Write what `kidney-unls segment` writes: labels, compartments, curves and the summary."""
        series, segmentation, function = yield from self._measure(result := self.result())
        series = replace(series, affine=SceneSeries.localAffine(result.series))
        write = partial(
            write_results, series, segmentation, folder, function=function, overwrite=overwrite
        )
        yield Job(jobs.call, "Writing", write)
        return Path(folder)

    def showCompartments(self, shown: bool) -> None:
        nodes = self.functionNodes()
        if (parts := nodes.get(COMPARTMENTS)) is not None:
            parts.SetDisplayVisibility(shown)

    def showEnhancement(self) -> None:
        if (volume := self.functionNodes().get(ENHANCEMENT)) is not None:
            values = voxelsOf(volume.GetImageData())
            top = np.percentile(values[values > 0], 95) if (values > 0).any() else 1
            Views.showOverlay(self.scene, volume, (0, float(top)))

    def showPlot(self) -> None:
        """Switch to a layout with a plot view, and put the curves in it."""
        if (chart := self.functionNodes().get(CHART)) is not None:
            Views.setLayout(self.series, slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpPlotView)
            for view in self.scene.GetNodesByClass("vtkMRMLPlotViewNode"):
                view.SetPlotChartNodeID(chart.GetID())

    def _measure(self, result: Result, edits: Array | None = None) -> Steps:
        """Returns the series, the segmentation and its function."""
        nodes, evidence = FunctionNodes(result), result.evidence
        series = yield from SceneSeries.readSeries(result.series, evidence.affine)
        labels = yield from result.labels()
        segmentation = Segmentation(labels, evidence, len(result.reviewedFrames()) == len(labels))
        edits = nodes.edits() if edits is None else edits
        frame = (
            None
            if edits is None
            else nodes.frame
            if nodes.frame is not None
            else frameOf(result.series)
        )
        function = yield Job(jobs.measure, series, segmentation, edits, frame)
        requirePresent(self.scene, result.node, "result")
        nodes.write(function, edits)
        return series, segmentation, function

"""The Logic's first steps: the series, the network, the start contour and the level set."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from kidney_unls.core.arrays import Box, Mask
from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.segmentation import Evidence, Segmentation
from kidney_unls.core.series import user_times
from kidney_unls.evaluation.phantom import simulate_series
from kidney_unls.io.reading import read_series
from kidney_unls.worker import jobs

from . import Browsing, Contours, SceneSeries, Views
from .FunctionNodes import COMPARTMENTS, FunctionNodes
from .Nodes import Node, fillVolume, referenced, removeNode, requirePresent
from .Operations import Job, Steps, operation
from .Result import IS_RESULT, Result
from .Segments import Kind, makeSegmentation
from .State import FRONT, OUTLINE, OVERLAY, RESULT, SERIES, START_CONTOUR, State

OVERLAYS = ("probability", "prior")
_FRONT = Kind("front", "Level set front", (255, 240, 60))


class Segmenting(State):
    @operation
    def loadSeries(self, path: Path | str, series: int | None = None) -> Steps:
        """Read a folder or file into the scene, and return its sequence."""
        read = yield Job(jobs.call, "Reading the series", partial(read_series, path, series=series))
        return (
            yield from self._select(
                (yield from SceneSeries.addSeries(self.scene, read, "DCE series"))
            )
        )

    @operation
    def loadSample(self) -> Steps:
        phantom = yield Job(jobs.call, "Simulating the sample", simulate_series)
        return (
            yield from self._select(
                (
                    yield from SceneSeries.addSeries(
                        self.scene, phantom.series, "Simulated DCE series"
                    )
                )
            )
        )

    @operation
    def selectSeries(self, node: Node) -> Steps:
        """Work on a sequence, a MultiVolume or a volume. Returns the sequence of its frames."""
        return (yield from self._select(node))

    def selectResult(self, sequence: Node | None) -> None:
        """Show this result, and hide the others."""
        if sequence is not None:
            self._switchTo(self.result(sequence).series)
        self.setNode(RESULT, sequence)
        for other in self._resultNodes():
            if (browser := Browsing.findBrowser(other)) is not None and browser.GetProxyNode(other):
                browser.GetProxyNode(other).SetDisplayVisibility(other is sequence)
            if (parts := other.GetNodeReference(COMPARTMENTS)) is not None:
                parts.SetDisplayVisibility(False)

    def setUpViews(self) -> None:
        Views.showSeries(self.series)

    def setFrameTimes(self, seconds: float | Sequence[float] | None) -> None:
        """The step between frames, or every frame's time; None goes back to the series' own."""
        frames = self.series.GetNumberOfDataNodes()
        SceneSeries.setUserTimes(
            self.series, None if seconds is None else user_times(seconds, frames)
        )

    @property
    def frame(self) -> int:
        return Browsing.frameOf(self.series)

    @frame.setter
    def frame(self, frame: int) -> None:
        Browsing.showFrame(self.series, frame)

    @operation
    def segment(self, node: Node | None = None, replaceEarlier: bool = False) -> Steps:
        """Run everything, and return a sequence of segmentations that follows the series' browser.

        With `replaceEarlier`, the current result is removed unless it was edited or reviewed.
        """
        sequence = yield from self._select(node or self.series)
        series = yield from SceneSeries.readSeries(sequence)
        made = yield Job(jobs.segment, series, self.settings)
        return (yield from self._addResult(sequence, made, replaceEarlier))

    @operation
    def runNetwork(self, node: Node | None = None) -> Steps:
        """Run BCD-UNet and build the shape priors, but not the level set."""
        sequence = yield from self._select(node or self.series)
        examined = yield Job(
            jobs.examine, (yield from SceneSeries.readSeries(sequence)), self.settings
        )
        requirePresent(self.scene, sequence, "series")
        self._setExamined(examined)
        return examined[0]

    @operation
    def settle(self, replaceEarlier: bool = False) -> Steps:
        """After `runNetwork`: run the level set on every frame, and return the result."""
        sequence = self.series
        made = yield Job(jobs.settle, self._withSettings())
        return (yield from self._addResult(sequence, made, replaceEarlier))

    def showOverlay(self, which: str | None) -> None:
        """Lay "probability" or "prior" over the frame in view; None takes it away."""
        if which is None or (evidence := self.evidence) is None:
            removeNode(self.node(OVERLAY))
            return
        volume = referenced(
            self.parameterNode, OVERLAY, "vtkMRMLScalarVolumeNode", "KidneyUNLS overlay"
        )
        volume.SetHideFromEditors(True)
        toLocal = SceneSeries.localAffine(self.series) @ np.linalg.inv(evidence.affine)
        fillVolume(
            volume, evidence.maps(self.frame)[OVERLAYS.index(which)], toLocal @ evidence.grid.affine
        )
        volume.SetAndObserveTransformNodeID(Browsing.proxyOf(self.series).GetTransformNodeID())
        Views.showOverlay(self.scene, volume)

    def startContour(self, reset: bool = False) -> Node:
        """The start contour; ready-made, on the slice in view, if there is none yet."""
        isNew = self.node(START_CONTOUR) is None
        curve = Contours.curveNode(
            self.parameterNode, START_CONTOUR, "Start contour", (100, 255, 100)
        )
        if isNew or reset:
            shape = SceneSeries.shapeOf(self.series)[1:]
            Contours.setPoints(
                curve, self.series, Contours.ellipse(shape, *Views.sliceInView(self.series))
            )
            Contours.addMoveHandle(curve)
        return curve

    @operation
    def evolve(self, frame: int | None = None) -> Steps:
        """Return the level set's iterates from the start contour, as (box, mask within the box)."""
        evidence = self._withSettings()
        contour = Contours.curvePoints(
            self.node(START_CONTOUR) or self.startContour(), self.series, evidence.affine
        )
        return (yield Job(jobs.evolve, evidence, self.frame if frame is None else frame, contour))

    def showIterate(self, iterate: tuple[Box, Mask] | None) -> None:
        """Draw one iterate in place of the result; None shows the result again."""
        if self.node(RESULT) is not None:
            self.result().proxy.SetDisplayVisibility(iterate is None)
        if iterate is None:
            removeNode(self.node(FRONT))
            return
        affine, isNew = SceneSeries.localAffine(self.series), self.node(FRONT) is None
        front = referenced(self.parameterNode, FRONT, "vtkMRMLSegmentationNode", _FRONT.name)
        if isNew:
            front.SetAndObserveTransformNodeID(Browsing.proxyOf(self.series).GetTransformNodeID())
            front.GetDisplayNode().SetOpacity2DFill(0.12)
            front.GetDisplayNode().SetSliceIntersectionThickness(2)
            for node in (front, front.GetDisplayNode()):
                node.SetSaveWithScene(False)
        box, mask = iterate
        corner = tuple(part.start - 1 for part in box)
        front.SetAndObserveSegmentation(
            makeSegmentation(np.pad(mask, 1), affine, {1: _FRONT}, corner)
        )

    def _withSettings(self) -> Evidence:
        """The evidence, with the level set's parameters as they are set now."""
        if (evidence := self.evidence) is None:
            raise KidneyUNLSError("Run BCD-UNet first.")
        fixed = {name: getattr(evidence.settings, name) for name in ("method", "beta", "model")}
        return replace(evidence, settings=replace(self.settings, **fixed))

    def _select(self, node: Node) -> Steps:
        sequence = yield from SceneSeries.asSequence(node)
        if sequence is not self.node(SERIES):
            self._switchTo(sequence)
            own = [other for other in self._resultNodes() if self.result(other).belongsTo(sequence)]
            self.selectResult(own[-1] if own else None)
        return sequence

    def _switchTo(self, sequence: Node) -> None:
        if sequence is not self.node(SERIES):
            self._setExamined(None)
            for role in (START_CONTOUR, OUTLINE, OVERLAY, FRONT):
                removeNode(self.node(role))
            self.setNode(RESULT, None)
            self.setNode(SERIES, sequence)

    def _addResult(
        self, series: Node, made: tuple[Segmentation, bytes], replaceEarlier: bool
    ) -> Steps:
        requirePresent(self.scene, series, "series")
        earlier = self.result() if replaceEarlier and self.node(RESULT) else None
        if earlier and (FunctionNodes(earlier).hasEdits() or (yield from earlier.holdsWork())):
            earlier = None
        result = yield from Result.add(series, *made)
        self._results[result.node] = result
        self._setExamined(None)
        self.selectResult(result.node)
        if earlier:
            FunctionNodes(earlier).remove()
            earlier.remove()
        return result.node

    def _resultNodes(self) -> list[Node]:
        return [
            node
            for node in self.scene.GetNodesByClass("vtkMRMLSequenceNode")
            if node.GetAttribute(IS_RESULT)
        ]

"""Keeps Slicer's own actions from damaging results. Light to import, for Slicer's start.

A proxy shares its frame's segments, so whatever reaches the proxy reaches the result.
"""

from __future__ import annotations

from itertools import product
from typing import Any

import slicer
import vtk

IS_RESULT = "KidneyUNLS.Result"  # an attribute that holds the product's version
MODULE, RESULT = "KidneyUNLS", "Result"  # the parameter node, and its reference to the current one
SIMULATED = "KidneyUNLS.Simulated"  # an attribute of each series that we have added
STORED_ROLES = EVIDENCE, EDITS, ARTERIAL = tuple(
    f"KidneyUNLS.{name}" for name in ("Evidence", "RegionEdits", "ArterialSlice")
)
_BROWSER = "vtkMRMLSequenceBrowserNode"
_BEFORE_SLICER = 1000.0  # an observer's priority; the Data tree's own is lower


def resultNodes(scene: Any) -> list[Any]:
    return [n for n in scene.GetNodesByClass("vtkMRMLSequenceNode") if n.GetAttribute(IS_RESULT)]


def segmentationsOf(result: Any) -> list[Any]:
    return [
        result.GetNthDataNode(n).GetSegmentation() for n in range(result.GetNumberOfDataNodes())
    ]


def guard(scene: Any) -> None:
    """Watch the scene from now on. Calling it again does nothing."""
    if not hasattr(scene, "kidneyUNLSGuard"):
        scene.kidneyUNLSGuard = _Guard(scene)


def _browsedResults(scene: Any) -> list[tuple[Any, Any]]:
    pairs = product(scene.GetNodesByClass(_BROWSER), resultNodes(scene))
    return [
        (browser, result) for browser, result in pairs if browser.IsSynchronizedSequenceNode(result)
    ]


def _linesOf(chart: Any) -> list[str]:
    return [chart.GetNthPlotSeriesNodeID(n) for n in range(chart.GetNumberOfPlotSeriesNodes())]


class _Guard:
    def __init__(self, scene: Any) -> None:
        self._held: list[tuple[Any, bool]] = []
        self._segments: list[tuple[Any, str]] = []  # that were visible as the import ended
        self._backgrounds: list[tuple[Any, str | None]] = []  # of each view
        self._lines: list[tuple[Any, list[str]]] = []  # of each chart
        scene.AddObserver(scene.NodeAddedEvent, self._onAdded, _BEFORE_SLICER)
        scene.AddObserver(scene.EndImportEvent, self._onImported, _BEFORE_SLICER)
        scene.AddObserver(scene.NodeAboutToBeRemovedEvent, self._onRemoving, _BEFORE_SLICER)
        scene.AddObserver(scene.EndBatchProcessEvent, self._onSettled, -_BEFORE_SLICER)
        scene.AddObserver(scene.StartCloseEvent, self._onClosing, _BEFORE_SLICER)
        self._resync(scene)

    @vtk.calldata_type(vtk.VTK_OBJECT)  # type: ignore[untyped-decorator]
    def _onAdded(self, scene: Any, _: str, node: Any) -> None:
        """Until an imported browser's references are renumbered, they name another patient's nodes."""
        if scene.IsImporting() and node.IsA(_BROWSER):
            self._held.append((node, node.StartModify()))

    def _onImported(self, scene: Any, _: str) -> None:
        self._resync(scene)
        while self._held:
            browser, wasHeld = self._held.pop()
            browser.EndModify(wasHeld)
        state = scene.GetSingletonNode(MODULE, "vtkMRMLScriptedModuleNode")
        for browser, result in _browsedResults(
            scene
        ):  # or two patients' outlines would show at once
            if (
                state
                and result is not state.GetNodeReference(RESULT)
                and browser.GetProxyNode(result)
            ):
                browser.GetProxyNode(result).SetDisplayVisibility(False)
        self._backgrounds = [
            (composite, composite.GetBackgroundVolumeID())
            for composite in scene.GetNodesByClass("vtkMRMLSliceCompositeNode")
        ]
        self._segments = [
            (display, segment)
            for node in scene.GetNodesByClass("vtkMRMLSegmentationNode")
            if (display := node.GetDisplayNode()) is not None
            for segment in node.GetSegmentation().GetSegmentIDs()
            if display.GetSegmentVisibility(segment)
        ]
        self._lines = [(c, _linesOf(c)) for c in scene.GetNodesByClass("vtkMRMLPlotChartNode")]

    def _onSettled(self, scene: Any, _: str) -> None:
        """The view controllers undo part of an import, going by what they showed before it."""
        while self._backgrounds:
            composite, volume = self._backgrounds.pop()
            composite.SetBackgroundVolumeID(composite.GetBackgroundVolumeID() or volume)
        while self._segments:
            display, segment = self._segments.pop()
            display.SetSegmentVisibility(segment, True)
        while self._lines:
            chart, lines = self._lines.pop()
            if _linesOf(chart) != lines:
                wasHeld = chart.StartModify()
                chart.RemoveAllPlotSeriesNodeIDs()
                for line in lines:
                    chart.AddAndObservePlotSeriesNodeID(line)
                chart.EndModify(wasHeld)

    def _onClosing(self, scene: Any, _: str) -> None:
        """The Data tree goes first, and would log errors as the view controllers touch each display."""
        for display in scene.GetNodesByClass("vtkMRMLSegmentationDisplayNode"):
            display.DisableModifiedEventOn()

    def _resync(self, scene: Any) -> None:
        """A proxy is read from a file of its own, which may be stale: the sequence counts."""
        for browser, _ in _browsedResults(scene):
            browser.Modified()

    @vtk.calldata_type(vtk.VTK_OBJECT)  # type: ignore[untyped-decorator]
    def _onRemoving(self, scene: Any, _: str, node: Any) -> None:
        if scene.IsClosing():
            return
        if node.IsA("vtkMRMLSegmentationNode"):
            _detach(scene, node)
        elif node.IsA("vtkMRMLSequenceNode"):
            _removeUnlisted(scene, node)


def _removeUnlisted(scene: Any, sequence: Any) -> None:
    """What a deleted sequence of ours would leave behind, out of the user's reach or sight."""
    for role in STORED_ROLES:
        if (text := sequence.GetNodeReference(role)) is not None:
            scene.RemoveNode(text)
    for browser in list(scene.GetNodesByClass(_BROWSER)):
        proxy = browser.IsSynchronizedSequenceNode(sequence, True) and browser.GetProxyNode(
            sequence
        )
        if proxy and sequence.GetAttribute(IS_RESULT):
            proxy.SetDisplayVisibility(False)
        elif sequence.GetAttribute(SIMULATED) and browser.GetMasterSequenceNode() is sequence:
            tree = slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(scene)
            item = proxy and tree.GetItemByDataNode(proxy)
            scene.RemoveNode(browser)
            if item and tree.GetItemParent(item) == tree.GetSceneItemID():
                scene.RemoveNode(proxy)  # the browser made it anew while its folder was deleted


def _detach(scene: Any, node: Any) -> None:
    """The Data tree deletes a segmentation's segments with it, so give it none of a result's."""
    shared = node.GetSegmentation()
    if not any(shared in segmentationsOf(result) for result in resultNodes(scene)):
        return
    own = [pair for pair in _browsedResults(scene) if pair[0].GetProxyNode(pair[1]) is node]
    for browser, result in own:
        browser.SetPlayback(result, False)  # until a new proxy is wanted
        browser.SetSaveChanges(result, False)
    copy = slicer.vtkSegmentation()
    copy.DeepCopy(shared)
    node.SetAndObserveSegmentation(copy)

"""Keeps Slicer's own actions from damaging results. Light to import, for Slicer's start.

A proxy shares its frame's segments, so whatever reaches the proxy reaches the result.
"""

from __future__ import annotations

from typing import Any

import slicer
import vtk

from . import Roles
from .Roles import findBrowser, findProxy, resultNodes

_BEFORE_SLICER = 1000.0  # an observer's priority; those of Slicer's widgets are lower


def guard(scene: Any) -> None:
    """Watch the scene from now on. Calling it again does nothing."""
    if hasattr(scene, "kidneyUNLSGuard"):
        return
    scene.kidneyUNLSGuard = imports = _Imports()
    scene.AddObserver(scene.NodeAddedEvent, imports.onAdded, _BEFORE_SLICER)
    scene.AddObserver(scene.EndImportEvent, imports.onImported, _BEFORE_SLICER)
    scene.AddObserver(scene.EndBatchProcessEvent, imports.onSettled, -_BEFORE_SLICER)
    scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _onRemoving, _BEFORE_SLICER)
    scene.AddObserver(scene.StartCloseEvent, _onClosing, _BEFORE_SLICER)
    _takeUp(scene)


class _Imports:
    def __init__(self) -> None:
        self._held: list[tuple[Any, bool]] = []
        # As the import ended: each view's image, the visible segments, and each chart's lines.
        self._backgrounds: list[tuple[Any, str | None]] = []
        self._segments: list[tuple[Any, str]] = []
        self._lines: list[tuple[Any, list[str]]] = []

    @vtk.calldata_type(vtk.VTK_OBJECT)  # type: ignore[untyped-decorator]
    def onAdded(self, scene: Any, _: str, node: Any) -> None:
        """Until an imported browser's references are renumbered, they name another patient's nodes."""
        if scene.IsImporting() and node.IsA("vtkMRMLSequenceBrowserNode"):
            self._held.append((node, node.StartModify()))

    def onImported(self, scene: Any, _: str) -> None:
        while self._held:
            browser, wasHeld = self._held.pop()
            browser.EndModify(wasHeld)
        _takeUp(scene)
        state = Roles.parameterNodeOf(scene)
        series = state and state.GetNodeReference(Roles.SERIES)
        images = series and findProxy(series)
        self._backgrounds = [
            (composite, composite.GetBackgroundVolumeID() or (images and images.GetID()))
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

    def onSettled(self, scene: Any, _: str) -> None:
        """The view controllers undo part of an import, going by what they showed before it."""
        if self._backgrounds:  # Slicer saves the item even of a node that it does not save
            for item in Roles.itemsWith(tree := Roles.treeOf(scene), Roles.UNSAVED):
                if tree.GetItemDataNode(item) is None:
                    tree.RemoveItem(item)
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


def _linesOf(chart: Any) -> list[str]:
    return [chart.GetNthPlotSeriesNodeID(n) for n in range(chart.GetNumberOfPlotSeriesNodes())]


def _takeUp(scene: Any) -> None:
    """Show the current result alone, from its sequence: a proxy's own file may be stale."""
    if (state := Roles.parameterNodeOf(scene)) is None:
        return
    for result in resultNodes(scene):
        if proxy := findProxy(result):
            findBrowser(result).Modified()
            if result is not state.GetNodeReference(Roles.RESULT):
                proxy.SetDisplayVisibility(False)
    # Format 1 showed a start contour, whose move handle logs an error at every redraw.
    contour = state.GetNodeReference(Roles.START_CONTOUR)
    if contour is not None and state.GetParameter("FormatVersion") == "1":
        contour.GetDisplayNode().SetHandlesInteractive(False)
        contour.SetDisplayVisibility(False)


def _onClosing(scene: Any, _: str) -> None:
    """The Data tree goes first, and would log errors as the view controllers touch each display."""
    for display in scene.GetNodesByClass("vtkMRMLSegmentationDisplayNode"):
        display.DisableModifiedEventOn()


@vtk.calldata_type(vtk.VTK_OBJECT)  # type: ignore[untyped-decorator]
def _onRemoving(scene: Any, _: str, node: Any) -> None:
    if scene.IsClosing():
        return
    if node.IsA("vtkMRMLSegmentationNode"):
        _detach(scene, node)
    elif node.IsA("vtkMRMLSequenceNode"):
        _removeUnlisted(scene, node)


def _detach(scene: Any, node: Any) -> None:
    """The Data tree deletes a segmentation's segments with it, so give it none of a result's."""
    for result in resultNodes(scene):
        if node.GetSegmentation() in Roles.segmentationsOf(result):
            if findProxy(result) is node:
                findBrowser(result).SetPlayback(result, False)  # until a new proxy is wanted
                findBrowser(result).SetSaveChanges(result, False)
            copy = slicer.vtkSegmentation()
            copy.DeepCopy(node.GetSegmentation())
            node.SetAndObserveSegmentation(copy)


def _removeUnlisted(scene: Any, sequence: Any) -> None:
    """What a deleted sequence of ours would leave behind, out of the user's reach or sight."""
    for role in Roles.STORED_ROLES:
        if text := Roles.ownStore(sequence, role):
            scene.RemoveNode(text)
    browser, proxy = findBrowser(sequence), findProxy(sequence)
    if proxy and sequence.GetAttribute(Roles.IS_RESULT):
        proxy.SetDisplayVisibility(False)
    elif (
        browser
        and sequence.GetAttribute(Roles.SIMULATED)
        and browser.GetMasterSequenceNode() is sequence
    ):
        tree = Roles.treeOf(scene)
        item = proxy and tree.GetItemByDataNode(proxy)
        scene.RemoveNode(browser)
        if item and tree.GetItemParent(item) == tree.GetSceneItemID():
            scene.RemoveNode(proxy)  # the browser made it anew while its folder was deleted

"""How our nodes are marked in a scene, and found. Light to import, for Slicer's start."""

from __future__ import annotations

from typing import Any

import slicer
import vtk

MODULE = "KidneyUNLS"  # the parameter node's tag
SERIES, RESULT, START_CONTOUR = "Series", "Result", "StartContour"  # its references
IS_RESULT = "KidneyUNLS.Result"  # an attribute that holds the product's version
UNSAVED = "KidneyUNLS.Unsaved"  # marks the Data tree's item of a node that is only displayed
SIMULATED = "KidneyUNLS.Simulated"  # an attribute of each series that we have added
STORED_ROLES = EVIDENCE, EDITS, ARTERIAL = tuple(
    f"KidneyUNLS.{name}" for name in ("Evidence", "RegionEdits", "ArterialSlice")
)


def parameterNodeOf(scene: Any) -> Any:
    return scene.GetSingletonNode(MODULE, "vtkMRMLScriptedModuleNode")


def resultNodes(scene: Any) -> list[Any]:
    return [n for n in scene.GetNodesByClass("vtkMRMLSequenceNode") if n.GetAttribute(IS_RESULT)]


def segmentationsOf(result: Any) -> list[Any]:
    count = result.GetNumberOfDataNodes()
    return [result.GetNthDataNode(n).GetSegmentation() for n in range(count)]


def ownStore(owner: Any, role: str) -> Any:
    """The node that holds the owner's stored data; None if a clone of the owner needs it too."""
    node, sequences = (
        owner.GetNodeReference(role),
        owner.GetScene().GetNodesByClass("vtkMRMLSequenceNode"),
    )
    shared = any(other is not owner and other.GetNodeReference(role) is node for other in sequences)
    return None if shared else node


def treeOf(scene: Any) -> Any:
    return slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(scene)


def itemsWith(tree: Any, attribute: str) -> list[int]:
    tree.GetItemChildren(tree.GetSceneItemID(), items := vtk.vtkIdList(), True)
    every = map(items.GetId, range(items.GetNumberOfIds()))
    return [item for item in every if tree.HasItemAttribute(item, attribute)]


def findBrowser(sequence: Any) -> Any:
    scene = sequence.GetScene()
    browsers = scene.GetNodesByClass("vtkMRMLSequenceBrowserNode") if scene else []
    return next((b for b in browsers if b.IsSynchronizedSequenceNode(sequence, True)), None)


def findProxy(sequence: Any) -> Any:
    browser = findBrowser(sequence)
    return browser and browser.GetProxyNode(sequence)

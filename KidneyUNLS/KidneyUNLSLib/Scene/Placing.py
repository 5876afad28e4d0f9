"""Slicer's place mode, in which clicks in the views put down a node's points."""

from __future__ import annotations

from .Nodes import Node


def interactionNode(scene: Node) -> Node:
    return scene.GetNodeByID("vtkMRMLInteractionNodeSingleton")


def startPlacing(node: Node) -> None:
    """Empty the node and let the user click its points: one for a point list, else until a right click."""
    scene = node.GetScene()
    node.RemoveAllControlPoints()
    node.SetDisplayVisibility(True)
    selection = scene.GetNodeByID("vtkMRMLSelectionNodeSingleton")
    selection.SetReferenceActivePlaceNodeClassName(node.GetClassName())
    selection.SetActivePlaceNodeID(node.GetID())
    interaction = interactionNode(scene)
    interaction.SetPlaceModePersistence(0)
    interaction.SetCurrentInteractionMode(interaction.Place)


def stopPlacing(scene: Node) -> None:
    interactionNode(scene).SwitchToViewTransformMode()


def isPlacing(scene: Node) -> bool:
    interaction = interactionNode(scene)
    return bool(interaction.GetCurrentInteractionMode() == interaction.Place)

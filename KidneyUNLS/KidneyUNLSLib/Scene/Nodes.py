"""Small helpers for MRML nodes."""

from __future__ import annotations

import base64
import hashlib
import json
from itertools import count
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from kidney_unls.core.arrays import Array
from kidney_unls.core.errors import KidneyUNLSError

from .Roles import UNSAVED, ownStore, treeOf

Node = Any
Colour = tuple[int, int, int]
HELPER = "KidneyUNLS.Helper"  # marks the nodes that we derive, which are no input


def toMatrix(array: Array) -> Any:
    matrix = vtk.vtkMatrix4x4()
    matrix.DeepCopy(array.ravel().tolist())
    return matrix


def readMatrix(getter: Any) -> Array:
    """The result of a VTK getter that fills in a matrix."""
    getter(matrix := vtk.vtkMatrix4x4())
    return np.array([[matrix.GetElement(row, column) for column in range(4)] for row in range(4)])


def transformed(affine: Array, points: Array) -> Array:
    return points @ affine[:3, :3].T + affine[:3, 3]


def fractions(colour: Colour) -> list[float]:
    return [channel / 255 for channel in colour]


def voxelsOf(image: Any) -> Array:
    """A view (k, j, i) or (k, j, i, component) of the image's own memory."""
    values = numpy_support.vtk_to_numpy(image.GetPointData().GetScalars())
    return values.reshape(*image.GetDimensions()[::-1], *values.shape[1:])


def setVoxels(image: Any, values: Array, start: tuple[int, ...] = (0, 0, 0)) -> Any:
    """Copy `values` into the image, with their first voxel at `start` (k, j, i)."""
    ends = [(first, first + size - 1) for first, size in zip(start, values.shape, strict=True)]
    image.SetExtent(*(end for pair in ends[::-1] for end in pair))
    scalars = numpy_support.numpy_to_vtk(values.ravel(), deep=True)
    scalars.SetName("ImageScalars")  # by which Slicer's DICOM exporter finds them
    image.GetPointData().SetScalars(scalars)
    return image


def fillVolume(volume: Node, values: Array, affine: Array) -> Node:
    volume.SetIJKToRASMatrix(toMatrix(affine))
    volume.SetAndObserveImageData(setVoxels(vtk.vtkImageData(), values))
    return volume


def setSegmentation(node: Node, segmentation: Any) -> None:
    node.SetAndObserveSegmentation(segmentation)
    node.StorableModified()  # or Save would skip it


def isImage(node: Node) -> bool:
    return bool(
        node is not None
        and node.IsA("vtkMRMLScalarVolumeNode")
        and not node.IsA("vtkMRMLLabelMapVolumeNode")
        and node.GetImageData() is not None
        and node.GetImageData().GetNumberOfPoints()
    )


def freeName(scene: Node, name: str) -> str:
    """Slicer's own would go on counting names that are no longer in use."""
    names = (f"{name} ({number})" if number > 1 else name for number in count(1))
    return next(one for one in names if scene.GetFirstNodeByName(one) is None)


def addNode(scene: Node, className: str, name: str, *, saved: bool = True) -> Node:
    """One that is not `saved` serves the display alone, and is listed nowhere."""
    node = getattr(slicer, className)()
    node.SetName(freeName(scene, name))
    node.SetAttribute(HELPER, "1")
    node.SetSaveWithScene(saved)
    # Slicer logs errors for a segmentation that is hidden before the Data tree has its item.
    node.SetHideFromEditors(not (saved or node.IsA("vtkMRMLSegmentationNode")))
    scene.AddNode(node).SetHideFromEditors(not saved)
    if not saved and (item := treeOf(scene).GetItemByDataNode(node)):
        treeOf(scene).SetItemAttribute(item, UNSAVED, "1")
    if node.IsA("vtkMRMLDisplayableNode"):
        node.CreateDefaultDisplayNodes()
        node.GetDisplayNode().SetSaveWithScene(saved)
    return node


def referenced(owner: Node, role: str, className: str, name: str, *, saved: bool = True) -> Node:
    """The node that `owner` refers to as `role`; made on first use."""
    if owner.GetNodeReference(role) is None:
        owner.SetNodeReferenceID(
            role, addNode(owner.GetScene(), className, name, saved=saved).GetID()
        )
    return owner.GetNodeReference(role)


def references(owner: Node, role: str) -> list[Node]:
    nodes = (
        owner.GetNthNodeReference(role, n) for n in range(owner.GetNumberOfNodeReferences(role))
    )
    return [node for node in nodes if node is not None]


def removeNode(node: Node) -> None:
    """Remove a node, if there is one, with its display and storage nodes."""
    if node is None or (scene := node.GetScene()) is None:
        return
    helpers = references(node, "display") + references(node, "storage")
    scene.RemoveNode(node)
    for helper in helpers:
        if scene.IsNodePresent(helper):
            scene.RemoveNode(helper)


def storeJson(node: Node, attribute: str, value: Any) -> None:
    node.SetAttribute(attribute, json.dumps(value))


def storedJson(node: Node, attribute: str, default: Any = None) -> Any:
    text = node.GetAttribute(attribute)
    return json.loads(text) if text else default


def storeBytes(owner: Node, role: str, data: bytes) -> None:
    """Keep data in a hidden text node, which is saved with the scene.

    Its file is named after its content, so that no other scene in the folder can overwrite it.
    """
    name = f"{role.replace('.', ' ')} {hashlib.sha256(data).hexdigest()[:12]}"
    if (earlier := owner.GetNodeReference(role)) is not None and earlier.GetName() == name:
        return
    node = slicer.vtkMRMLTextNode()
    node.SetName(name)
    node.SetHideFromEditors(True)
    node.SetForceCreateStorageNode(node.CreateStorageNodeAlways)
    node.SetText(base64.b64encode(data).decode())
    earlier = ownStore(owner, role)
    owner.SetNodeReferenceID(role, owner.GetScene().AddNode(node).GetID())
    removeNode(earlier)


def storedBytes(owner: Node, role: str) -> bytes | None:
    """None also if the scene has lost the file."""
    node = owner.GetNodeReference(role)
    return None if node is None else base64.b64decode(node.GetText()) or None


def requirePresent(node: Node, what: str) -> None:
    if node is None or node.GetScene() is None:
        raise KidneyUNLSError(f"The {what} is no longer in the scene.")

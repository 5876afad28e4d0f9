"""Small helpers for MRML nodes."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from kidney_unls.core.arrays import Array
from kidney_unls.core.errors import KidneyUNLSError

Node = Any


def toMatrix(array: Array) -> Any:
    matrix = vtk.vtkMatrix4x4()
    matrix.DeepCopy(array.ravel().tolist())
    return matrix


def readMatrix(getter: Any) -> Array:
    """The result of a VTK getter that fills in a matrix."""
    getter(matrix := vtk.vtkMatrix4x4())
    return np.array([[matrix.GetElement(row, column) for column in range(4)] for row in range(4)])


def voxelsOf(image: Any) -> Array:
    """A view (k, j, i) or (k, j, i, component) of the image's own memory."""
    values = numpy_support.vtk_to_numpy(image.GetPointData().GetScalars())
    return values.reshape(*image.GetDimensions()[::-1], *values.shape[1:])


def setVoxels(image: Any, values: Array, start: tuple[int, ...] = (0, 0, 0)) -> Any:
    """Copy `values` into the image, with their first voxel at `start` (k, j, i)."""
    ends = [(first, first + size - 1) for first, size in zip(start, values.shape, strict=True)]
    image.SetExtent(*(end for pair in ends[::-1] for end in pair))
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(values.ravel(), deep=True))
    return image


def fillVolume(volume: Node, values: Array, affine: Array) -> Node:
    volume.SetIJKToRASMatrix(toMatrix(affine))
    volume.SetAndObserveImageData(setVoxels(vtk.vtkImageData(), values))
    return volume


def referenced(owner: Node, role: str, className: str, name: str) -> Node:
    """The node that `owner` refers to as `role`; made on first use."""
    node = owner.GetNodeReference(role)
    if node is None:
        scene = owner.GetScene()
        node = scene.AddNewNodeByClass(className, scene.GetUniqueNameByString(name))
        if node.IsA("vtkMRMLDisplayableNode"):
            node.CreateDefaultDisplayNodes()
        owner.SetNodeReferenceID(role, node.GetID())
    return node


def removeNode(node: Node) -> None:
    """Remove a node, if there is one, with its display and storage nodes."""
    if node is None or (scene := node.GetScene()) is None:
        return
    helpers = [
        node.GetNthNodeReference(role, n)
        for role in ("display", "storage")
        for n in range(node.GetNumberOfNodeReferences(role))
    ]
    scene.RemoveNode(node)
    for helper in helpers:
        if helper is not None and scene.IsNodePresent(helper):
            scene.RemoveNode(helper)


def storeBytes(owner: Node, role: str, data: bytes) -> None:
    """Keep data in a hidden text node, which is saved with the scene."""
    node = referenced(owner, role, "vtkMRMLTextNode", role.replace(".", " "))
    node.SetHideFromEditors(True)
    node.SetForceCreateStorageNode(slicer.vtkMRMLTextNode.CreateStorageNodeAlways)
    node.SetText(base64.b64encode(data).decode())


def storedBytes(owner: Node, role: str) -> bytes | None:
    node = owner.GetNodeReference(role)
    return None if node is None else base64.b64decode(node.GetText())


def requirePresent(scene: Node, node: Node, what: str) -> None:
    if node is None or not scene.IsNodePresent(node):
        raise KidneyUNLSError(f"The {what} is no longer in the scene.")

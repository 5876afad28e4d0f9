"""Markups closed curves, to and from the series' voxels."""

from __future__ import annotations

from typing import Any

import numpy as np
import vtk
from vtk.util import numpy_support

from kidney_unls.core.arrays import Array, Mask
from kidney_unls.core.errors import KidneyUNLSError

from .Browsing import proxyOf
from .Nodes import Node, referenced, setVoxels
from .SceneSeries import localAffine

_OUTLINE_POINTS = 18


def curveNode(owner: Node, role: str, name: str, colour: tuple[int, int, int]) -> Node:
    curve = referenced(owner, role, "vtkMRMLMarkupsClosedCurveNode", name)
    display = curve.GetDisplayNode()
    display.SetSelectedColor(*(channel / 255 for channel in colour))
    display.SetPropertiesLabelVisibility(False)
    display.SetGlyphScale(1.8)
    display.SetLineThickness(0.2)
    display.SetVisibility3D(False)
    display.SetVisibility(True)
    return curve


def addMoveHandle(curve: Node) -> None:
    """A handle in the middle that moves the whole curve."""
    display = curve.GetDisplayNode()
    display.SetHandlesInteractive(True)
    display.SetRotationHandleVisibility(False)
    display.SetScaleHandleVisibility(False)
    display.SetTranslationHandleComponentVisibility(False, False, False, True)


def setPoints(curve: Node, series: Node, index: Array) -> None:
    """Put the control points at these voxel positions (n, 3) as (k, j, i)."""
    points = vtk.vtkPoints()
    for point in _mapped(
        proxyOf(series).TransformPointToWorld, _apply(localAffine(series), index[:, ::-1])
    ):
        points.InsertNextPoint(*point)
    curve.SetControlPointPositionsWorld(points)


def curvePoints(curve: Node, series: Node, affine: Array) -> Array:
    """Points along the curve, in the space that `affine` puts the series in."""
    if curve is None or curve.GetNumberOfDefinedControlPoints() < 3:
        raise KidneyUNLSError("Draw a closed curve with at least three points first.")
    world = numpy_support.vtk_to_numpy(curve.GetCurvePointsWorld().GetData())
    return _apply(affine, _apply(np.linalg.inv(localAffine(series)), _toLocal(series, world)))


def voxelAt(series: Node, world: Array) -> Array:
    """The position (k, j, i) of a point in the scene."""
    return _apply(np.linalg.inv(localAffine(series)), _toLocal(series, world[None]))[0, ::-1]


def ellipse(shape: tuple[int, ...], axis: int, section: int) -> Array:
    """Eight points (k, j, i) around the middle of one slice."""
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    sizes = np.delete(shape, axis) - 1
    points = sizes * (0.5 + 0.38 * np.column_stack([np.cos(angles), np.sin(angles)]))
    return np.insert(points, axis, section, axis=1)


def outline(mask: Mask, axis: int, section: int) -> Array:
    """Evenly spaced points (k, j, i) on the longest outline in one slice; none if it is empty."""
    inside = np.pad(np.take(mask, section, axis), 3).astype(np.float32)
    smooth = vtk.vtkImageGaussianSmooth()
    smooth.SetInputData(setVoxels(vtk.vtkImageData(), inside[None]))
    smooth.SetStandardDeviations(0.8, 0.8, 0)
    contour = vtk.vtkContourFilter()
    contour.SetInputConnection(smooth.GetOutputPort())
    contour.SetValue(0, 0.5)
    joined = vtk.vtkStripper()
    joined.SetInputConnection(contour.GetOutputPort())
    joined.JoinContiguousSegmentsOn()
    joined.SetMaximumLength(100_000)
    joined.Update()
    lines = joined.GetOutput()
    loops = [
        numpy_support.vtk_to_numpy(lines.GetCell(n).GetPoints().GetData())[:, 1::-1] - 3
        for n in range(lines.GetNumberOfCells())
    ]
    if not loops:
        return np.empty((0, 3))
    loop = max(loops, key=len)
    along = np.append(0, np.cumsum(np.linalg.norm(np.diff(loop, axis=0), axis=1)))
    stops = np.linspace(0, along[-1], _OUTLINE_POINTS, endpoint=False)
    return np.insert(
        np.column_stack([np.interp(stops, along, side) for side in loop.T]), axis, section, axis=1
    )


def startDrawing(curve: Node) -> None:
    """Empty the curve and let the user click its points; a right click ends that."""
    scene = curve.GetScene()
    curve.RemoveAllControlPoints()
    selection = scene.GetNodeByID("vtkMRMLSelectionNodeSingleton")
    selection.SetReferenceActivePlaceNodeClassName(curve.GetClassName())
    selection.SetActivePlaceNodeID(curve.GetID())
    interaction = scene.GetNodeByID("vtkMRMLInteractionNodeSingleton")
    interaction.SetPlaceModePersistence(0)
    interaction.SetCurrentInteractionMode(interaction.Place)


def isDrawing(scene: Node) -> bool:
    interaction = scene.GetNodeByID("vtkMRMLInteractionNodeSingleton")
    return bool(interaction.GetCurrentInteractionMode() == interaction.Place)


def _toLocal(series: Node, world: Array) -> Array:
    return _mapped(proxyOf(series).TransformPointFromWorld, world)


def _mapped(transform: Any, points: Array) -> Array:
    mapped = np.empty(points.shape)
    for point, target in zip(points.tolist(), mapped, strict=True):
        transform(point, target)
    return mapped


def _apply(affine: Array, points: Array) -> Array:
    return points @ affine[:3, :3].T + affine[:3, 3]

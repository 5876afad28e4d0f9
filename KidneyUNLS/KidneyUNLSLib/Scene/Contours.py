"""Markups closed curves, to and from the series' voxels."""

from __future__ import annotations

import numpy as np
import vtk
from vtk.util import numpy_support

from kidney_unls.core.arrays import Array, Mask
from kidney_unls.core.errors import KidneyUNLSError

from .Nodes import Colour, Node, addNode, fractions, referenced, setVoxels, transformed
from .SceneSeries import SceneSeries

_OUTLINE_POINTS = 18
_UNMOVED_MM = 0.01


def markupsNode(owner: Node, role: str, name: str, colour: Colour, saved: bool = True) -> Node:
    """It has no move handle: on a curve, Slicer 5.12 logs an error for one at every redraw."""
    return _styled(
        referenced(owner, role, "vtkMRMLMarkupsClosedCurveNode", name, saved=saved), colour
    )


def promptNode(scene: Node, kind: str, colour: Colour) -> Node:
    """A "Fiducial" or "ClosedCurve" that serves only to take the user's clicks."""
    node = _styled(addNode(scene, f"vtkMRMLMarkups{kind}Node", "KidneyUNLS", saved=False), colour)
    if kind == "ClosedCurve":
        node.SetCurveTypeToLinear()
    return node


def _styled(node: Node, colour: Colour) -> Node:
    display = node.GetDisplayNode()
    display.SetSelectedColor(*fractions(colour))
    display.SetPropertiesLabelVisibility(False)
    display.SetPointLabelsVisibility(False)
    display.SetGlyphScale(1.5)
    display.SetLineThickness(0.25)
    display.SetVisibility3D(False)
    return node


def setPoints(node: Node, world: Array) -> None:
    points = vtk.vtkPoints()
    for point in world:
        points.InsertNextPoint(*point)
    node.SetControlPointPositionsWorld(points)


def controlPoints(node: Node) -> Array:
    """The places in the scene of those that the user has put down."""
    placed = [
        tuple(node.GetNthControlPointPositionWorld(n))
        for n in range(node.GetNumberOfControlPoints())
        if node.GetNthControlPointPositionStatus(n) == node.PositionDefined
    ]
    return np.reshape(placed, (-1, 3))


def hasPoints(node: Node, world: Array) -> bool:
    """Whether the node's control points are these."""
    now = controlPoints(node)
    return len(now) == len(world) and np.allclose(now.ravel(), np.ravel(world), 0, _UNMOVED_MM)


def curvePoints(curve: Node | Array) -> Array:
    """Places in the scene along a curve, which may be given as those places."""
    if isinstance(curve, np.ndarray | list | tuple):
        return np.asarray(curve, float)
    if curve is None or curve.GetNumberOfDefinedControlPoints() < 3:
        raise KidneyUNLSError("Draw a closed curve with at least three points first.")
    return np.array(numpy_support.vtk_to_numpy(curve.GetCurvePointsWorld().GetData()), float)


def fromWorld(world: Array, series: SceneSeries, affine: Array) -> Array:
    """Places in the scene, in the space that `affine` puts the series in."""
    return transformed(affine, series.toIndex(world)[:, ::-1])


def toWorld(points: Array, series: SceneSeries, affine: Array) -> Array:
    return series.toWorld(transformed(np.linalg.inv(affine), points)[:, ::-1])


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

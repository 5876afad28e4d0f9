"""Points the slice views at a series, through their MRML nodes alone."""

from __future__ import annotations

import numpy as np
import slicer

from kidney_unls.core.arrays import Array
from kidney_unls.core.grid import WorkingGrid

from . import Browsing
from .Contours import voxelAt
from .Nodes import Node, readMatrix, toMatrix, voxelsOf
from .SceneSeries import framesOf, shapeOf, worldAffine

_LAYOUT = slicer.vtkMRMLLayoutNode
# By the patient axis that the slices face: the view that users expect, and its layout alone.
_VIEWS = (
    ("Yellow", _LAYOUT.SlicerLayoutOneUpYellowSliceView),
    ("Green", _LAYOUT.SlicerLayoutOneUpGreenSliceView),
    ("Red", _LAYOUT.SlicerLayoutOneUpRedSliceView),
)


def gridOf(series: Node) -> WorkingGrid:
    return WorkingGrid(worldAffine(series), shapeOf(series)[1:])


def showSeries(series: Node) -> None:
    """Show an enhanced frame in the plane of its slices, with a window that suits it."""
    samples = [voxelsOf(frame.GetImageData()).ravel()[::37] for frame in framesOf(series)]
    frame = int(np.argmax([sample.mean() for sample in samples]))
    Browsing.showFrame(series, frame)
    proxy, scene = Browsing.proxyOf(series), series.GetScene()
    proxy.CreateDefaultDisplayNodes()
    proxy.GetDisplayNode().SetAutoWindowLevel(False)
    proxy.GetDisplayNode().SetWindowLevelMinMax(*np.percentile(samples[frame], (0.5, 99.7)))
    for composite in scene.GetNodesByClass("vtkMRMLSliceCompositeNode"):
        composite.SetBackgroundVolumeID(proxy.GetID())
    setLayout(series)

    grid = gridOf(series)
    middle = (grid.input_affine @ [*(np.array(grid.input_shape[::-1]) // 2), 1])[:3]
    for view in scene.GetNodesByClass("vtkMRMLSliceNode"):
        view.JumpSliceByCentering(*middle)
    if (view := _mainView(series)) is not None:
        across, up = grid.directions[2], -grid.directions[1]
        pose = np.eye(4)
        pose[:3] = np.column_stack([across, up, np.cross(across, up), middle])
        view.GetSliceToRAS().DeepCopy(toMatrix(pose))
        width, height, _ = view.GetDimensions()
        scale = max(
            grid.shape[2] * grid.spacing[2] / width, grid.shape[1] * grid.spacing[1] / height
        )
        view.SetFieldOfView(scale * width, scale * height, view.GetFieldOfView()[2])
        view.UpdateMatrices()


def setLayout(series: Node, arrangement: int | None = None) -> None:
    """By default, the one view that shows the series' own plane."""
    if (layout := series.GetScene().GetFirstNodeByClass("vtkMRMLLayoutNode")) is not None:
        layout.SetViewArrangement(_view(series)[1] if arrangement is None else arrangement)


def sliceInView(series: Node) -> tuple[int, int]:
    """The axis (of k, j, i) across the slices, and the number of the slice that is shown."""
    grid, view = gridOf(series), _mainView(series)
    count = grid.input_shape[grid.slice_axis]
    if view is None:
        return grid.slice_axis, count // 2
    origin = readMatrix(lambda matrix: matrix.DeepCopy(view.GetSliceToRAS()))[:3, 3]
    return grid.slice_axis, int(
        np.clip(np.rint(voxelAt(series, origin)[grid.slice_axis]), 0, count - 1)
    )


def showSliceWithMost(series: Node, mask: Array) -> int:
    """Move the view to the slice that holds most of the mask (k, j, i), and return its number."""
    grid = gridOf(series)
    section = int(np.count_nonzero(mask, axis=tuple({0, 1, 2} - {grid.slice_axis})).argmax())
    if (view := _mainView(series)) is not None:
        index = np.array(grid.input_shape) // 2
        index[grid.slice_axis] = section
        view.JumpSliceByOffsetting(*(grid.input_affine @ [*index[::-1], 1])[:3])
    return section


def showOverlay(scene: Node, volume: Node | None, window: tuple[float, float] = (0, 1)) -> None:
    """Lay a map over the images, transparent where it is near zero."""
    if volume is not None:
        display = volume.GetDisplayNode()
        display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeIron")
        display.SetAutoWindowLevel(False)
        display.SetWindowLevelMinMax(*window)
        display.SetThreshold(0.05 * window[1], 1e6)
        display.SetApplyThreshold(True)
    for composite in scene.GetNodesByClass("vtkMRMLSliceCompositeNode"):
        composite.SetForegroundVolumeID(volume and volume.GetID())
        composite.SetForegroundOpacity(0.45)


def _view(series: Node) -> tuple[str, int]:
    return _VIEWS[int(np.abs(gridOf(series).directions[0]).argmax())]


def _mainView(series: Node) -> Node | None:
    return series.GetScene().GetSingletonNode(_view(series)[0], "vtkMRMLSliceNode")

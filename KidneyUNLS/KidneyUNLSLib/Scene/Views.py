"""Points the slice views at a series, through their MRML nodes alone."""

from __future__ import annotations

import numpy as np
import slicer

from kidney_unls.core.arrays import Array

from .Nodes import Node, readMatrix
from .SceneSeries import SceneSeries

_LAYOUT = slicer.vtkMRMLLayoutNode
# By the patient axis that the slices face: the view that users expect, and its layout alone.
_VIEWS = (
    ("Yellow", _LAYOUT.SlicerLayoutOneUpYellowSliceView),
    ("Green", _LAYOUT.SlicerLayoutOneUpGreenSliceView),
    ("Red", _LAYOUT.SlicerLayoutOneUpRedSliceView),
)
_PLOT_LAYOUTS = 2740  # ours follow from here, one for each view; Slicer's own are below 100
_WITH_PLOT = """<layout type="vertical" split="true">
<item splitSize="650"><view class="vtkMRMLSliceNode" singletontag="{}"/></item>
<item splitSize="350"><view class="vtkMRMLPlotViewNode" singletontag="PlotView1"/></item>
</layout>"""
_COLOUR_BAR_SIZE = 0.09, 0.4  # of the view's width and height
_SAMPLE_STEP = 37  # a prime, so that no column is favoured
_WINDOW_PERCENTILES = 0.5, 99.3
_ABOVE_KIDNEY = 1.15  # white, over the brightest parenchyma
_ENHANCING_SHARE = 0.05  # of the image: about what the arteries and kidneys take up
_NEAR_PEAK = 0.9


def backgrounds(scene: Node) -> list[Node]:
    """The volumes that the views show; those of views in the layout first."""
    views = sorted(
        scene.GetNodesByClass("vtkMRMLSliceNode"), key=lambda v: not v.IsMappedInLayout()
    )
    composites = (
        scene.GetSingletonNode(v.GetLayoutName(), "vtkMRMLSliceCompositeNode") for v in views
    )
    volumes = (scene.GetNodeByID(c.GetBackgroundVolumeID() or "") for c in composites if c)
    return [volume for volume in volumes if volume is not None]


def setBackground(series: SceneSeries) -> None:
    for composite in series.node.GetScene().GetNodesByClass("vtkMRMLSliceCompositeNode"):
        composite.SetBackgroundVolumeID(series.proxy.GetID())


def corticalFrame(series: SceneSeries) -> int:
    """Before any kidney is known: the frame after the most enhancing voxels near their peak."""
    samples = np.array([_sample(series, n) for n in range(series.shape[0])], np.float32)
    rises = np.sort(samples - samples[0])[:, -int(samples.shape[1] * _ENHANCING_SHARE) - 1 :].mean(
        axis=1
    )
    return min(int(np.argmax(rises >= _NEAR_PEAK * rises.max())) + 1, len(rises) - 1)


def showSeries(series: SceneSeries, kidneys: Array | None) -> None:
    """Show the series whole, in the plane of its slices, with a window for any kidneys (k, j, i)."""
    proxy, grid = series.proxy, series.grid
    proxy.CreateDefaultDisplayNodes()
    proxy.GetDisplayNode().SetAutoWindowLevel(False)
    black, white = np.percentile(_sample(series, series.frame), _WINDOW_PERCENTILES)
    if kidneys is not None and kidneys.any():
        brightest = max(
            np.percentile(series.pixels(n)[kidneys], 90)
            for n in range(series.frame, series.shape[0], 4)
        )
        white = max(white, _ABOVE_KIDNEY * brightest)
    proxy.GetDisplayNode().SetWindowLevelMinMax(black, white)
    setBackground(series)
    middle = series.toWorld(np.array([series.shape[1:]]) // 2)[0]
    extents = grid.shape * grid.spacing
    oblique = not np.allclose(np.abs(grid.directions).max(axis=1), 1)
    for axis, (name, _) in enumerate(_VIEWS):
        if (view := proxy.GetScene().GetSingletonNode(name, "vtkMRMLSliceNode")) is None:
            continue
        view.SetOrientation(("Sagittal", "Coronal", "Axial")[axis])
        if oblique:
            view.RotateToVolumePlane(proxy, False)
        sizes = extents @ np.abs(grid.directions @ _pose(view)[:3, :2])
        scale = (sizes / view.GetDimensions()[:2]).max()
        view.SetFieldOfView(*scale * np.array(view.GetDimensions()[:2]), view.GetFieldOfView()[2])
        view.SetXYZOrigin(0, 0, 0)
        view.JumpSliceByCentering(*middle)
        view.UpdateMatrices()


def setLayout(series: SceneSeries, *, plot: bool = False) -> None:
    """All three planes for a volume, and its own plane for a single slice."""
    if (layout := series.node.GetScene().GetFirstNodeByClass("vtkMRMLLayoutNode")) is None:
        return
    name, arrangement = _VIEWS[axis := _mainAxis(series)]
    if series.grid.dimensions == 3:
        arrangement = _LAYOUT.SlicerLayoutFourUpPlotView if plot else _LAYOUT.SlicerLayoutFourUpView
    elif plot and not layout.IsLayoutDescription(arrangement := _PLOT_LAYOUTS + axis):
        layout.AddLayoutDescription(arrangement, _WITH_PLOT.format(name))
    layout.SetViewArrangement(arrangement)


def showsPlot(scene: Node) -> bool:
    layout = scene.GetFirstNodeByClass("vtkMRMLLayoutNode")
    return layout is not None and "vtkMRMLPlotViewNode" in (
        layout.GetCurrentLayoutDescription() or ""
    )


def sliceInView(series: SceneSeries) -> tuple[int, int]:
    """The axis (of k, j, i) across the slices, and the number of the slice that is shown."""
    axis = series.grid.slice_axis
    count = series.shape[1 + axis]
    if (view := _mainView(series)) is None:
        return axis, count // 2
    return axis, int(
        np.clip(np.rint(series.toIndex(_pose(view)[None, :3, 3])[0, axis]), 0, count - 1)
    )


def planeThrough(scene: Node, world: Array) -> Array | None:
    """The normal of the view that was clicked: the one whose plane lies nearest to the place."""
    poses = [_pose(v) for v in scene.GetNodesByClass("vtkMRMLSliceNode") if v.IsMappedInLayout()]
    nearest = min(poses, key=lambda pose: abs(pose[:3, 2] @ (world - pose[:3, 3])), default=None)
    return None if nearest is None else nearest[:3, 2]


def planeAcross(scene: Node, direction: Array) -> tuple[Array, Array] | None:
    """A point and the normal of the view that lies most nearly across a direction."""
    poses = map(_pose, scene.GetNodesByClass("vtkMRMLSliceNode"))
    nearest = max(poses, key=lambda pose: abs(pose[:3, 2] @ direction), default=None)
    return None if nearest is None else (nearest[:3, 3], nearest[:3, 2])


def showSlice(series: SceneSeries, section: int) -> None:
    if (view := _mainView(series)) is not None:
        index = np.array(series.shape[1:]) // 2
        index[series.grid.slice_axis] = section
        view.JumpSliceByOffsetting(*series.toWorld(index[None])[0])


def goTo(series: SceneSeries, mask: Array) -> None:
    """Move all three planes to where they cut most of the mask (k, j, i)."""
    index = [np.count_nonzero(mask, axis=tuple({0, 1, 2} - {axis})).argmax() for axis in range(3)]
    for view in series.node.GetScene().GetNodesByClass("vtkMRMLSliceNode"):
        view.JumpSliceByOffsetting(*series.toWorld(np.array([index]))[0])


def showOverlay(volume: Node, top: float, title: str) -> None:
    """Lay a map over the images, with its colour bar. It is transparent near zero."""
    display = volume.GetDisplayNode()
    display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeIron")
    display.SetAutoWindowLevel(False)
    display.SetWindowLevelMinMax(0, top)
    display.SetThreshold(0.02 * top, np.finfo(np.float32).max)
    display.SetApplyThreshold(True)
    for composite in volume.GetScene().GetNodesByClass("vtkMRMLSliceCompositeNode"):
        composite.SetForegroundVolumeID(volume.GetID())
        composite.SetForegroundOpacity(0.75)
    if legend := slicer.vtkSlicerColorLogic.AddDefaultColorLegendDisplayNode(volume):
        legend.SetSaveWithScene(False)
        legend.SetTitleText(title.replace(" (", "\n("))
        legend.SetSize(*_COLOUR_BAR_SIZE)
        legend.SetLabelFormat("%.0f" if top > 10 else "%.2f")


def _sample(series: SceneSeries, frame: int) -> Array:
    return series.pixels(frame).flat[::_SAMPLE_STEP]


def _pose(view: Node) -> Array:
    return readMatrix(lambda matrix: matrix.DeepCopy(view.GetSliceToRAS()))


def _mainView(series: SceneSeries) -> Node | None:
    return series.node.GetScene().GetSingletonNode(_VIEWS[_mainAxis(series)][0], "vtkMRMLSliceNode")


def _mainAxis(series: SceneSeries) -> int:
    return int(np.abs(series.grid.directions[0]).argmax())

"""Keeps the views in line with the session: one series, its result, and what lies over them."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from kidney_unls.core.arrays import Array
from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.labels import KEYS
from kidney_unls.function.regions import ARTERY

from ..Scene import Inputs, Views
from ..Scene.FunctionNodes import (
    CHART,
    COMPARTMENTS,
    MAP_TITLES,
    REGIONS,
    segmentationOf,
)
from ..Scene.Nodes import Node, fillVolume, referenced, removeNode
from ..Scene.OutlineCurve import OutlineCurve
from ..Scene.Result import OUTLINE, Result
from ..Scene.Roles import SERIES, findProxy, resultNodes
from .Session import OVERLAY, Session

EVIDENCE_MAPS = {"probability": "Probability", "prior": "Shape prior"}
_CARRIED = "Compartments"
_SURFACE = "Closed surface"
_MAP_TOP_PERCENTILE = 98


def inputInView(session: Session) -> Node | None:
    """The current series, unless the views show only other images; then those."""
    shown = list(filter(None, map(Inputs.inputOf, Views.backgrounds(session.scene))))
    current = session.node(SERIES)
    return current if current in shown or not shown else shown[0]


def update(session: Session) -> None:
    """Bring the views in line with the session. Only what has changed is drawn again."""
    inView = session.node(SERIES) is not None and inputInView(session) is session.node(SERIES)
    result = session.result() if inView and session.resultNode else None
    frame = session.series.frame if inView else None
    if result is not None:
        _keepSurfaces(session, result.proxy)
    with suppress(KidneyUNLSError):  # a result that cannot be read says so when it is used
        _drawResults(session, result, frame)
        _drawCompartments(session, result, frame)
        _drawOverlay(session, result, frame)


def _changed(session: Session, part: str, *state: object) -> bool:
    before, session.display.drawn[part] = session.display.drawn.get(part), state
    return before != state


def _drawResults(session: Session, current: Result | None, frame: int | None) -> None:
    display, nodes = session.display, resultNodes(session.scene)
    curve = current and OutlineCurve.of(current)
    for node in nodes:
        if (outline := node.GetNodeReference(OUTLINE)) is not None:
            outline.SetDisplayVisibility(
                bool(curve and (curve.node, curve.frame) == (outline, frame))
            )
    proxies, chart = (
        list(map(findProxy, nodes)),
        current and session.function(current).get(CHART),
    )
    filled = not (display.overlay or display.compartments)
    if not _changed(session, "result", current, proxies, chart, filled, display.replaced):
        return
    for proxy in filter(None, proxies):
        proxy.SetDisplayVisibility(current is not None and proxy is current.proxy)
    if current is not None:
        shown = current.proxy.GetDisplayNode()
        shown.SetVisibility2DFill(filled)
        shown.SetAllSegmentsVisibility(display.replaced != 0)
        if display.replaced:
            shown.SetSegmentVisibility(KEYS[display.replaced], False)
    charts = [node.GetNodeReferenceID(CHART) for node in nodes]
    for view in session.scene.GetNodesByClass("vtkMRMLPlotViewNode"):
        if view.GetPlotChartNodeID() in (None, *charts):
            view.SetPlotChartNodeID(chart and chart.GetID())


def _drawCompartments(session: Session, result: Result | None, frame: int | None) -> None:
    """On their own frame they are the node that can be edited; elsewhere a copy that follows it."""
    function = session.function(result) if result and session.display.compartments else None
    if not _changed(session, "compartments", function, frame, function and function.inputs()):
        return
    own = function.get(COMPARTMENTS) if function and function.frame == frame else None
    for node in resultNodes(session.scene):
        if (compartments := node.GetNodeReference(COMPARTMENTS)) is not None:
            compartments.SetDisplayVisibility(compartments is own)
    if own or not (result and function) or (regions := function.regions()) is None:
        removeNode(session.node(_CARRIED))
        return
    carried = _carried(regions, result, function.frame or 0)
    carried[regions == ARTERY] = ARTERY  # it does not move with breathing
    copy = displayNode(session, _CARRIED, "vtkMRMLSegmentationNode")
    copy.SetAndObserveSegmentation(segmentationOf(carried, result.series, REGIONS))


def _drawOverlay(session: Session, result: Result | None, frame: int | None) -> None:
    key, function = session.display.overlay, result and session.function(result)
    evidence = session.evidence if key and frame is not None else None
    if not _changed(
        session, "overlay", key, frame, evidence, key and function and function.measuredFrom
    ):
        return
    if key in EVIDENCE_MAPS and evidence is not None and frame is not None:
        values, top = evidence.maps(frame)[list(EVIDENCE_MAPS).index(key)], 1.0
        affine = session.series.affine @ np.linalg.inv(evidence.affine) @ evidence.grid.affine
    elif key in MAP_TITLES and result and function and (own := function.mapValues(key)) is not None:
        values, affine = _carried(own, result, function.frame or 0), result.series.affine
        top = float(np.percentile(own[own > 0], _MAP_TOP_PERCENTILE)) if (own > 0).any() else 1.0
    else:
        removeNode(session.node(OVERLAY))
        return
    volume = fillVolume(displayNode(session, OVERLAY, "vtkMRMLScalarVolumeNode"), values, affine)
    Views.showOverlay(volume, top, (EVIDENCE_MAPS | MAP_TITLES)[key])


def _carried(values: Array, result: Result, source: int) -> Array:
    """Values that lie on frame `source`, moved with each kidney to the frame in view."""
    evidence, frame = result.evidence, result.series.frame
    labels, carried = result.frameLabels(frame), np.zeros_like(values)
    for kidney in evidence.kidneys:
        shift = result.shifts(kidney, source)[frame]
        inside = np.argwhere(labels == kidney.label)
        origins = np.clip(inside - shift, 0, np.array(values.shape) - 1)
        carried[*inside.T] = values[*origins.T]
    return carried


def _keepSurfaces(session: Session, proxy: Node) -> None:
    """Whoever turned the last frame's surfaces on or off, Segment Editor included, meant all frames."""
    before, now = session.display.drawn.get("surfaces"), proxy.GetSegmentation()
    if before is not None and before is not now:
        setSurfaces(proxy, before.ContainsRepresentation(_SURFACE))  # type: ignore[attr-defined]
    session.display.drawn["surfaces"] = now
    session.display.surfaces = bool(now.ContainsRepresentation(_SURFACE))


def setSurfaces(proxy: Node, shown: bool) -> None:
    if shown and not proxy.GetSegmentation().ContainsRepresentation(_SURFACE):
        proxy.CreateClosedSurfaceRepresentation()
    elif not shown and proxy.GetSegmentation().ContainsRepresentation(_SURFACE):
        proxy.RemoveClosedSurfaceRepresentation()


def displayNode(session: Session, role: str, className: str) -> Node:
    node = referenced(session.parameterNode, role, className, role, saved=False)
    node.SetAndObserveTransformNodeID(session.series.proxy.GetTransformNodeID())
    return node

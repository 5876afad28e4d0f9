"""The contour, which says "this kidney", and the clicks that mend it. Points are the scene's."""

from __future__ import annotations

from functools import partial

import numpy as np

from kidney_unls.core.arrays import Array, Box, Mask
from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.labels import COLOURS, KEYS, NAMES
from kidney_unls.core.segmentation import Segmentation
from kidney_unls.editing import prompting
from kidney_unls.editing.contour import kidney_contour
from kidney_unls.worker import contour_jobs

from ..Scene import Contours, Inputs, Views
from ..Scene.Nodes import Node
from ..Scene.Result import Result
from ..Scene.SceneSeries import SceneSeries
from . import Correcting, Loading, Segmenting
from .Session import Session
from .Steps import Steps, job

_MOST_CORNERS = 24  # to drag; a spline or a freehand loop has many more


def segmentContour(
    session: Session,
    series: Node | None,
    points: Node | Array,
    frame: int | None = None,
    label: int | None = 1,
    result: Node | None = None,
) -> Steps[Node]:
    """Outline the kidney within a loose closed curve, or points (n, 3), on every frame.

    By default it is drawn on the series and frame in view. Returns `result` with that kidney in
    it; without one, a new result that holds this kidney alone.
    """
    world = Contours.curvePoints(points)
    if result is None:
        images = SceneSeries((yield from Loading.selectSeries(session, series)))
        frame, inside = _frame(images, frame), Contours.fromWorld(world, images, images.worldAffine)
        yield from Loading.send(session, images)
        made = yield from job(contour_jobs.segment, inside, frame, label, session.settings)
        return (yield from Segmenting.addResult(session, images, made))
    own = _resultOf(session, series, result)
    change = partial(
        prompting.segment_contour,
        points=Contours.fromWorld(world, own.series, own.evidence.affine),
        frame=_frame(own.series, frame),
        label=label,
        settings=session.settings,
    )
    yield from Correcting.amend(session, own, [change])
    return own.node


def refine(
    session: Session,
    series: Node | None,
    result: Node | None,
    point: Array,
    frame: int | None,
    label: int,
    include: bool = True,
) -> Steps[Node]:
    """Add the region at a point to a kidney, or take it out, in 3D and on every frame.

    None stands for the current series and result, and the frame in view. Returns the result.
    """
    own = _resultOf(session, series, result)
    change = partial(
        prompting.refine,
        point=Contours.fromWorld(np.array([point]), own.series, own.evidence.affine)[0],
        frame=_frame(own.series, frame),
        label=label,
        include=include,
        settings=session.settings,
    )
    yield from Correcting.amend(session, own, [change])
    return own.node


def offerContour(session: Session, point: Array, frame: int | None = None) -> Steps[Array]:
    """The corners of a loose contour around the kidney at a point, in the view that shows the point."""
    series, affine = yield from _sendCurrent(session)
    (inside,), normal = _plane(series, affine, point, Views.planeThrough(session.scene, point))
    offered = yield from job(
        contour_jobs.offer, inside, _frame(series, frame), normal, session.settings
    )
    return Contours.toWorld(offered, series, affine)


def previewContour(
    session: Session, points: Node | Array, frame: int | None = None
) -> Steps[tuple[Box, Mask]]:
    """A first answer to a contour, on its own slice and frame, for `showIterate`."""
    series, affine = yield from _sendCurrent(session)
    inside = Contours.fromWorld(Contours.curvePoints(points), series, affine)
    return (yield from job(contour_jobs.preview, inside, _frame(series, frame), session.settings))


def watch(session: Session, label: int | None = None) -> Steps[list[contour_jobs.Iterate]]:
    """The run that gave a kidney, or all, as (frame, box, mask): from the contour, then each frame."""
    result = session.result()
    yield from result.read()
    labels = [kidney.label for kidney in result.evidence.kidneys if label in (None, kidney.label)]
    return (yield from job(contour_jobs.watch, result.state.outlines, labels, result.series.frame))


def kidneyContour(session: Session, label: int) -> Node:
    """A kidney's own contour, on the frame and slice in view; empty where it has no outline there.

    It lies in the plane in which it was last drawn. Move it, and hand it to `segmentContour`.
    """
    role, result = f"Contour.{KEYS[label]}", session.result()
    curve = Contours.markupsNode(
        session.parameterNode, role, NAMES[label], COLOURS[label], saved=False
    )
    curve.SetCurveTypeToLinear()
    corners = _cornersInView(result, label)
    if not Contours.hasPoints(curve, corners):
        Contours.setPoints(curve, corners)
    return curve


def showContours(session: Session, shown: bool) -> dict[int, Node]:
    """Show or hide each kidney's own contour. Returns those that are shown, by label."""
    kidneys = session.result().evidence.kidneys if shown and session.resultNode else ()
    curves = {kidney.label: kidneyContour(session, kidney.label) for kidney in kidneys}
    for label, key in KEYS.items():
        if (curve := session.node(f"Contour.{key}")) is not None:
            curve.SetDisplayVisibility(label in curves)
    return curves


def _cornersInView(result: Result, label: int) -> Array:
    series, evidence = result.series, result.evidence
    drawn = evidence.kidney(label).contour
    across = series.grid.directions[0]
    if drawn is not None:
        corners = Contours.toWorld(drawn.points, series, evidence.affine)
        across = np.linalg.svd(corners - corners.mean(axis=0), full_matrices=False)[2][-1]
    point = normal = None
    if (view := Views.planeAcross(series.node.GetScene(), across)) is not None:
        (point,), normal = _plane(series, evidence.affine, *view)
    labels = np.broadcast_to(result.frameLabels(series.frame), evidence.shape)
    points = kidney_contour(Segmentation(labels, evidence), label, series.frame, point, normal)
    if points is None:
        return np.empty((0, 3))
    return Contours.toWorld(points[:: -(-len(points) // _MOST_CORNERS)], series, evidence.affine)


def _plane(
    series: SceneSeries, affine: Array, point: Array, normal: Array | None
) -> tuple[Array, Array | None]:
    """A point (1, 3) and a normal of the scene, in the space that `affine` puts the series in."""
    ends = Contours.fromWorld(
        np.array([point, point if normal is None else point + normal]), series, affine
    )
    return ends[:1], None if normal is None else ends[1] - ends[0]


def _sendCurrent(session: Session) -> Steps[tuple[SceneSeries, Array]]:
    """Placed as for the current result, if there is one, so that the worker's copy serves both."""
    series = SceneSeries((yield from Loading.selectSeries(session)))
    if session.resultNode is None:
        yield from Loading.send(session, series)
        return series, series.worldAffine
    yield from Loading.sendImagesOf(session, result := session.result())
    return result.series, result.evidence.affine


def _resultOf(session: Session, series: Node | None, result: Node | None) -> Result:
    own = session.result(result)
    if series is not None and Inputs.inputOf(series) is not own.series.node:
        raise KidneyUNLSError("This result was made from another series.")
    return own


def _frame(series: SceneSeries, frame: int | None) -> int:
    return series.frame if frame is None else frame

"""The automatic run: the network, and the level set."""

from __future__ import annotations

from dataclasses import replace

from kidney_unls.core.arrays import Box, Mask
from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.segmentation import Evidence
from kidney_unls.worker import jobs

from ..Scene import Contours, Views
from ..Scene.Nodes import Node, removeNode, requirePresent, storeBytes
from ..Scene.Result import Result, State
from ..Scene.Roles import EVIDENCE, START_CONTOUR
from ..Scene.SceneSeries import SceneSeries
from . import Loading
from .Correcting import pendingOutline
from .Session import Session
from .Steps import Steps, job

_START_COLOUR = (100, 255, 100)


def segment(
    session: Session, node: Node | None = None, replaceEarlier: bool = False
) -> Steps[Node]:
    """Run everything, and return a sequence of segmentations that follows the series' browser.

    With `replaceEarlier`, the current result is removed unless it was edited or reviewed.
    """
    series = SceneSeries((yield from Loading.selectSeries(session, node)))
    yield from Loading.send(session, series)
    made = yield from job(jobs.segment, session.settings)
    return (yield from addResult(session, series, made, replaceEarlier))


def runNetwork(session: Session, node: Node | None = None) -> Steps[Evidence]:
    """Run BCD-UNet and build the shape priors, but not the level set."""
    series = SceneSeries((yield from Loading.selectSeries(session, node)))
    yield from Loading.send(session, series)
    stored = yield from job(jobs.examine, session.settings)
    requirePresent(series.node, "series")
    Loading.switchTo(session, series.node)
    storeBytes(session.parameterNode, EVIDENCE, stored)
    return _withSettings(session)


def settle(session: Session, replaceEarlier: bool = False) -> Steps[Node]:
    """After `runNetwork`: run the level set on every frame, and return the result."""
    series = session.series
    made = yield from job(jobs.settle, _withSettings(session))
    return (yield from addResult(session, series, made, replaceEarlier))


def startContour(session: Session, reset: bool = False) -> Node:
    """A curve for `evolve` or `segmentContour`; ready-made, on the slice in view, if there is none."""
    isNew, series = session.node(START_CONTOUR) is None, session.series
    curve = Contours.markupsNode(
        session.parameterNode, START_CONTOUR, "Start contour", _START_COLOUR
    )
    if isNew or reset:
        ellipse = Contours.ellipse(series.shape[1:], *Views.sliceInView(series))
        Contours.setPoints(curve, series.toWorld(ellipse))
        series.place(curve)
    curve.SetDisplayVisibility(True)
    return curve


def evolve(session: Session, frame: int | None = None) -> Steps[list[tuple[Box, Mask]]]:
    """Return the level set's iterates from the start contour, as (box, mask within the box)."""
    evidence, series = _withSettings(session), session.series
    world = Contours.curvePoints(startContour(session))
    contour = Contours.fromWorld(world, series, evidence.affine)
    return (
        yield from job(jobs.evolve, evidence, series.frame if frame is None else frame, contour)
    )


def addResult(
    session: Session, series: SceneSeries, made: jobs.Made, replaceEarlier: bool = False
) -> Steps[Node]:
    requirePresent(series.node, "series")
    result = yield from Result.add(series, State.made(*made))
    session.keep(result)
    earlier = session.result() if replaceEarlier and session.resultNode else None
    Loading.selectResult(session, result.node)
    removeNode(session.node(EVIDENCE))
    if earlier and earlier.series.node is series.node and not _holdsWork(session, earlier):
        session.function(earlier).remove()
        name = earlier.node.GetName()
        earlier.remove()
        for node in (result.node, result.proxy):
            node.SetName(name)
    return result.node


def _holdsWork(session: Session, result: Result) -> bool:
    return bool(result.holdsWork() or session.function(result).hasEdits() or pendingOutline(result))


def _withSettings(session: Session) -> Evidence:
    """The evidence, with the level set's parameters as they are set now."""
    if (evidence := session.evidence) is None:
        raise KidneyUNLSError("Run BCD-UNet first.")
    fixed = {n: getattr(evidence.settings, n) for n in ("method", "beta", "model", "kidneys")}
    return replace(evidence, settings=replace(session.settings, **fixed))

"""Kidney function: curves, numbers, compartments and the artery."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from kidney_unls.core.arrays import Array
from kidney_unls.core.contours import contour_section
from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.labels import NOT_LABELLED
from kidney_unls.function.acquisition import Acquisition
from kidney_unls.function.measure import Function
from kidney_unls.function.regions import ARTERY
from kidney_unls.worker import jobs

from ..Scene import Contours
from ..Scene.Nodes import Node, requirePresent
from ..Scene.Result import Result
from . import Correcting, Drawing, Loading
from .Session import Session
from .Steps import Steps, job


def measureFunction(session: Session, sequence: Node | None = None) -> Steps[Function]:
    """Measure from the outlines and compartments as they are shown."""
    result = session.result(sequence)
    yield from Correcting.applyPending(session, result)
    return (yield from measure(session, result))[1]


def updateFunction(session: Session, sequence: Node | None = None) -> Steps[None]:
    """Measure if the numbers are missing or out of date. A waiting curve goes on waiting."""
    result = session.result(sequence)
    yield from result.read()
    if not session.function(result).isCurrent:
        yield from measure(session, result)


def replaceArtery(session: Session, curve: Node) -> Steps[Function]:
    """Take what lies inside a closed curve, on its slice, as the artery; and measure again."""
    result = session.result()
    evidence = result.evidence
    points = Contours.fromWorld(Contours.curvePoints(curve), result.series, evidence.affine)
    inside, box = contour_section(points, evidence.affine, evidence.shape)
    if not inside.any():
        raise KidneyUNLSError("The curve encloses no pixel of the series.")
    edits = _editsWithoutArtery(session, result)
    edits[box][inside] = ARTERY
    return (yield from measure(session, result, edits))[1]


def resetArtery(session: Session) -> Steps[Function]:
    """Go back to the automatic artery, and measure again."""
    result = session.result()
    return (yield from measure(session, result, _editsWithoutArtery(session, result)))[1]


def setAcquisition(session: Session, /, **values: float | None) -> None:
    """Set fields of `kidney_unls.Acquisition` for this series. None goes back to the default."""
    series = session.series
    given = {k: v for k, v in (series.notes("Acquisition") | values).items() if v is not None}
    Acquisition(**given)  # which checks them
    series.setNotes("Acquisition", given)


def outlinesOf(result: Result) -> jobs.Outlines:
    """As they are shown, and with the user's part in them noted."""
    state = result.state
    outlines = replace(state.outlines, reviewed=len(result.reviewedFrames()) == len(state.computed))
    if state.painted:
        return replace(outlines, evidence=replace(outlines.evidence, corrected=True))
    return outlines


def measure(
    session: Session, result: Result, edits: Array | None = None
) -> Steps[tuple[jobs.Outlines, Function]]:
    """Whatever is edited meanwhile is measured in its turn, and never overwritten."""
    nodes = session.function(result)
    while True:
        yield from Loading.sendImagesOf(session, result)
        inputs, outlines, series = nodes.inputs(), outlinesOf(result), result.series
        regions = nodes.edits() if edits is None else edits
        if regions is not None and (regions == NOT_LABELLED).all():
            regions = None
        frame = None if regions is None else series.frame if nodes.frame is None else nodes.frame
        given = series.notes("Acquisition")
        acquisition = Acquisition(**given) if given else None
        function = yield from job(jobs.measure, outlines, regions, frame, acquisition)
        requirePresent(result.node, "result")
        if nodes.inputs() == inputs:
            nodes.write(function, regions)
            Drawing.update(session)
            return outlines, function


def _editsWithoutArtery(session: Session, result: Result) -> Array:
    nodes = session.function(result)
    if (edits := nodes.edits()) is None:
        return np.full(result.evidence.shape[1:], NOT_LABELLED, np.uint8)
    erased = (edits == 0) & (result.frameLabels(nodes.frame or 0) == 0)
    edits[(edits == ARTERY) | erased] = NOT_LABELLED
    return edits

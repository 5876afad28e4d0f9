"""Corrections, and their undo. Each first takes in what the user has painted or dragged so far."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.segmentation import check_label
from kidney_unls.editing import correction
from kidney_unls.worker import jobs

from ..Scene import Contours
from ..Scene.Nodes import Node, removeNode
from ..Scene.OutlineCurve import OutlineCurve, offerOutline
from ..Scene.Result import OUTLINE, Result, State
from . import Drawing, Loading
from .Session import Session
from .Steps import Question, Steps, job

_UNDO_STEPS = 20


def outlineCurve(session: Session, label: int) -> Steps[Node]:
    """A curve to drag, on the kidney's outline in the slice in view. Empty if it has none there."""
    check_label(label)
    result = session.result()
    yield from applyPending(session, result)
    curve = offerOutline(result, label)
    Drawing.update(session)
    return curve


def discardOutline(session: Session) -> None:
    """Drop the curve that `outlineCurve` gave, however it was moved."""
    removeNode(session.result().node.GetNodeReference(OUTLINE))


def correctOutline(
    session: Session, label: int, curve: Node | None = None, frame: int | None = None
) -> Steps[None]:
    """Make a closed curve the kidney's exact outline on a frame.

    By default that is the frame that `outlineCurve` made it on, or else the one in view.
    """
    result = session.result()
    own = OutlineCurve.of(result)
    if own is not None and curve in (None, own.node):
        curve, frame = own.node, own.frame if frame is None else frame
    frame = result.series.frame if frame is None else frame
    change = _outlineChange(result, curve, label, frame)
    yield from amend(session, result, [change], pending=own is None or curve is not own.node)


def spreadEdits(session: Session) -> Steps[None]:
    """Carry what was painted in Segment Editor, or dragged, to all the other frames."""
    result = session.result()
    yield from result.read()
    if not (result.state.painted or pendingOutline(result)):
        raise KidneyUNLSError("Nothing has been edited since the last correction.")
    yield from amend(session, result, [])


def removeKidney(session: Session, label: int) -> Steps[None]:
    """Take a false kidney out of every frame."""
    yield from amend(session, session.result(), [partial(jobs.remove_kidney, label=label)])


def relabel(session: Session, label: int, newLabel: int) -> Steps[None]:
    """Change or confirm a kidney's label. Right and left change places if both are there."""
    change = partial(jobs.relabel, label=label, new_label=newLabel)
    yield from amend(session, session.result(), [change])


def undo(session: Session) -> Steps[None]:
    """Go back to how things were before the last correction. Painting since then stays."""
    result = session.result()
    if not result.history:
        raise KidneyUNLSError("There is no correction to undo.")
    yield from result.read()
    now = result.state
    yield from result.change(now, result.history[-1].withPaintingOf(now))
    result.history.pop()
    Drawing.update(session)


def pendingOutline(result: Result) -> OutlineCurve | None:
    """The curve, if the user has moved it and not yet applied it."""
    curve = OutlineCurve.of(result)
    return curve if curve is not None and curve.changed else None


def applyPending(session: Session, result: Result) -> Steps[None]:
    if pendingOutline(result):
        yield from amend(session, result, [])


def amend(
    session: Session, result: Result, changes: Sequence[jobs.Change], *, pending: bool = True
) -> Steps[None]:
    """Make changes as one step of the undo; with `pending`, after that of a waiting curve."""
    yield from Loading.sendImagesOf(session, result)
    before, curve = result.state, OutlineCurve.of(result)
    points = curve and Contours.controlPoints(curve.node).tolist()
    if pending and curve is not None and curve.changed:
        changes = [_outlineChange(result, curve.node, curve.label, curve.frame), *changes]
    after = State.made(*(yield from job(jobs.amend, before.outlines, before.painted, changes)))
    if conflicts := correction.new_conflicts(before.outlines.evidence, after.outlines.evidence):
        yield Question("\n".join(map(str, conflicts)))
    yield from result.change(before, after)
    result.history = [*result.history, before][-_UNDO_STEPS:]
    if curve is not None and Contours.controlPoints(curve.node).tolist() == points:
        removeNode(curve.node)
    Drawing.update(session)


def _outlineChange(result: Result, curve: Node, label: int, frame: int) -> jobs.Change:
    points = Contours.fromWorld(Contours.curvePoints(curve), result.series, result.evidence.affine)
    return partial(correction.correct_outline, frame=frame, points=points, label=label)

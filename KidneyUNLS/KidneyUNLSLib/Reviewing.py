"""The Logic's review steps: doubts, corrections, undo and approval."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.labels import COLOURS
from kidney_unls.core.series import Series
from kidney_unls.editing import correction
from kidney_unls.worker import jobs

from . import Browsing, Contours, SceneSeries, Views
from .FunctionNodes import FunctionNodes
from .Measuring import Measuring
from .Nodes import Node, removeNode
from .Operations import Job, Steps, operation
from .Result import Result
from .State import OUTLINE, RESULT

_UNDO_STEPS = 20


class Reviewing(Measuring):
    def outlineCurve(self, label: int | None = None) -> Node:
        """A curve to drag, on the kidney's outline in the slice in view. Empty if it has none there."""
        result = self.result()
        colour = COLOURS.get(label or 0, (255, 40, 40))
        curve = Contours.curveNode(self.parameterNode, OUTLINE, "Correct outline", colour)
        mask = result.frameLabels(Browsing.frameOf(result.series)) == label
        Contours.setPoints(
            curve, result.series, Contours.outline(mask, *Views.sliceInView(result.series))
        )
        return curve

    @operation
    def correctOutline(
        self, label: int, curve: Node | None = None, frame: int | None = None
    ) -> Steps:
        """Make a closed curve the kidney's outline on a frame, by default the one in view."""
        result = self.result()
        points = Contours.curvePoints(
            curve or self.node(OUTLINE), result.series, result.evidence.affine
        )
        frame = Browsing.frameOf(result.series) if frame is None else frame
        if frame not in range(result.evidence.shape[0]):
            raise KidneyUNLSError(f"The series has no frame {frame}.")
        series = yield from SceneSeries.readSeries(result.series, result.evidence.affine)
        change = partial(
            correction.correct_outline, series, frame=frame, points=points, label=label
        )
        yield from self._amend(change, series, [frame])

    @operation
    def spreadEdits(self) -> Steps:
        """Carry what was painted in Segment Editor to all the other frames."""
        yield from self._amend(None)

    @operation
    def removeKidney(self, label: int) -> Steps:
        yield from self._amend(partial(correction.remove_kidney, label=label))

    @operation
    def relabel(self, label: int, newLabel: int) -> Steps:
        yield from self._amend(partial(correction.relabel, label=label, new_label=newLabel))

    def canUndo(self) -> bool:
        return self.node(RESULT) is not None and bool(self.result().history)

    @operation
    def undo(self) -> Steps:
        """Go back to how things were before the last correction."""
        if not self.canUndo():
            raise KidneyUNLSError("There is no correction to undo.")
        result = self.result()
        evidence, painted = result.history[-1]
        painted = painted | (yield from result.painted())  # painting since then is not undone
        before = yield from result.checksums()
        segmentation, stored = yield Job(jobs.settle, evidence)
        yield from result.replace(segmentation, stored, before, painted)
        result.history.pop()
        yield from self._updateFunction(result)

    def nextDoubtfulFrame(self) -> int | None:
        """The next one after the frame in view that is not yet reviewed, wrapping round."""
        result = self.result()
        frames = sorted(set(result.evidence.doubtful_frames) - set(result.reviewedFrames()))
        later = [frame for frame in frames if frame > Browsing.frameOf(result.series)]
        return next(iter(later or frames), None)

    def setReviewed(self, reviewed: bool = True, frames: Iterable[int] | None = None) -> None:
        """Mark frames, by default all, as checked by the user."""
        result = self.result()
        result.setReviewed(
            range(result.node.GetNumberOfDataNodes()) if frames is None else frames, reviewed
        )

    def _amend(
        self, change: jobs.Change | None, series: Series | None = None, frames: Iterable[int] = ()
    ) -> Steps:
        result = self.result()
        before = yield from result.checksums()
        evidence, painted = result.evidence, (yield from result.painted())
        if not (change or painted):
            raise KidneyUNLSError("Nothing has been edited since the last correction.")
        if painted and series is None:
            series = yield from SceneSeries.readSeries(result.series, evidence.affine)
        segmentation, stored = yield Job(
            jobs.amend, series, evidence, painted, change, list(frames)
        )
        yield from result.replace(segmentation, stored, before)
        result.history = [*result.history, (evidence, painted)][-_UNDO_STEPS:]
        removeNode(self.node(OUTLINE))
        yield from self._updateFunction(result)

    def _updateFunction(self, result: Result) -> Steps:
        if FunctionNodes(result).frame is not None:
            yield from self._measure(result)

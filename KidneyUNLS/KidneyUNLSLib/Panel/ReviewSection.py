"""Going through the frames: the result's state, its flags, cine, and the review marks."""

from __future__ import annotations

from slicer.i18n import tr as _

from kidney_unls.core.labels import NAMES

from ..Operations.Reviewing import Review
from .Controller import Controller
from .Section import Section, Snapshot, enable, fill, say


class ReviewSection(Section):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        ui, logic = self.ui, self.logic
        self.on(ui.resultCombo, self._selectResult, "activated(int)")
        self.on(ui.frameSlider, self._scrub, "valueChanged(int)")
        self.on(ui.cineButton, self._toggleCine, "toggled(bool)")
        self.on(ui.flagButton, self._nextFlag)
        self.on(ui.undoButton, lambda: controller.start(_("Undoing"), logic.undo.steps()))
        self.on(
            ui.frameReviewedCheck,
            lambda: logic.setReviewed(ui.frameReviewedCheck.checked, [logic.frame]),
        )
        self.on(ui.reviewedCheck, lambda: logic.setReviewed(ui.reviewedCheck.checked))

    def refresh(self, state: Snapshot) -> None:
        ui, review, why = self.ui, state.review, state.whyNoResult
        frame = self._refreshFrame(state)
        results = self.logic.resultNodes if state.series else []
        current = results.index(self.logic.resultNode) if results and self.logic.resultNode else -1
        fill(ui.resultCombo, [node.GetName() for node in results], current)
        ui.resultCombo.visible = len(results) > (current >= 0)
        enable(state.whyBusy, ui.resultCombo)
        enable(why, ui.frameReviewedCheck, ui.reviewedCheck)
        undoable, flagged = review and review.canUndo, review and (review.doubtful or review.flags)
        enable(why or (None if undoable else _("There is no correction to undo.")), ui.undoButton)
        enable(why or (None if flagged else _("Nothing is flagged.")), ui.flagButton)
        ui.frameReviewedCheck.checked = review is not None and frame in review.reviewed
        ui.reviewedCheck.checked = review is not None and len(review.reviewed) == review.frames
        ui.statusLabel.text = (
            _status(review) if review else _("Press Segment, or give a kidney a contour.")
        )
        flags = (
            [str(flag) for flag in review.flags if flag.frame in (None, frame)] if review else []
        )
        flags += [
            f"{NAMES[label]}: {text}" if label else text for label, text in state.functionFlags
        ]
        say(ui.flagLabel, state.fault or "\n".join(flags))

    def _refreshFrame(self, state: Snapshot) -> int | None:
        ui, series = self.ui, state.series
        enable(None if series else state.whyNoSeries, ui.frameSlider, ui.cineButton)
        ui.frameSlider.maximum = series.shape[0] - 1 if series else 0
        ui.cineButton.checked = bool(series and series.browser.GetPlaybackActive())
        if series is None:
            ui.frameLabel.text = ""
            return None
        ui.frameSlider.value = frame = series.frame
        ui.frameLabel.text = _("Frame {frame}").format(frame=frame)
        if state.times is not None:
            ui.frameLabel.text += f", {state.times[frame] - state.times[0]:.0f} s"
        return frame

    def _selectResult(self) -> None:
        self.controller.player.stop()
        self.logic.selectResult(self.logic.resultNodes[self.ui.resultCombo.currentIndex])

    def _scrub(self) -> None:
        self.controller.player.stop()
        self.logic.frame = self.ui.frameSlider.value

    def _toggleCine(self) -> None:
        self.controller.player.stop()
        self.logic.images.browser.SetPlaybackActive(self.ui.cineButton.checked)

    def _nextFlag(self) -> None:
        self.ui.cineButton.checked = False
        self.controller.player.stop()
        self.logic.goToNextFlag()


def _status(review: Review) -> str:
    made = _("Corrected") if review.corrected else _("Automatic")
    if len(review.reviewed) == review.frames:
        return _("{made} and reviewed.").format(made=made)
    text = (
        _("{made}, {count} of {frames} frames reviewed.")
        if review.reviewed
        else _("{made}, not reviewed.")
    )
    parts = [text.format(made=made, count=len(review.reviewed), frames=review.frames)]
    if not review.labels:
        parts.append(_("No kidney was found."))
    if review.doubtful:
        parts.append(_("Flagged frames: {count}.").format(count=len(review.doubtful)))
    return " ".join(parts)

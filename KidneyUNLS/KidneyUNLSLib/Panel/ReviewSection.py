"""5. Review."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import slicer

from kidney_unls.core.labels import KEYS, NAMES
from kidney_unls.core.segmentation import Evidence

from .. import Browsing, SceneSeries, Views
from ..Nodes import removeNode
from ..Result import IS_RESULT
from ..State import OUTLINE, RESULT, SERIES, START_CONTOUR
from ..WorkerRunner import Task
from .Section import Section

if TYPE_CHECKING:
    from .Panel import Panel


class ReviewSection(Section):
    def __init__(self, panel: Panel) -> None:
        super().__init__(panel)
        ui, logic = self.ui, self.logic
        self._shown: Evidence | None = None
        ui.resultSelector.nodeTypes = ["vtkMRMLSequenceNode"]
        ui.resultSelector.addAttribute("vtkMRMLSequenceNode", IS_RESULT)
        ui.resultSelector.setMRMLScene(panel.scene)
        self.on(ui.resultSelector, self._selectResult, "nodeActivated(vtkMRMLNode*)")
        self.on(ui.frameSlider, lambda: self._goTo(ui.frameSlider.value), "valueChanged(int)")
        self.on(ui.doubtButton, lambda: self._goTo(logic.nextDoubtfulFrame()))
        self.on(ui.surfacesCheck, self._toggleSurfaces)
        self.on(ui.kidneyCombo, lambda: None, "currentIndexChanged(int)")
        self.on(ui.outlineButton, self._startOutline)
        self.on(
            ui.editorButton, lambda: self.openSegmentEditor(logic.result().proxy, KEYS[self._label])
        )
        self.on(ui.applyButton, self._apply)
        self.on(ui.discardButton, lambda: removeNode(logic.node(OUTLINE)))
        self.on(ui.undoButton, lambda: self._correct(logic.undo))
        self.on(ui.removeButton, lambda: self._correct(lambda: logic.removeKidney(self._label)))
        self.on(
            ui.relabelButton,
            lambda: self._correct(
                lambda: logic.relabel(self._label, ui.newLabelCombo.currentIndex + 1)
            ),
        )
        self.on(
            ui.frameReviewedCheck,
            lambda: logic.setReviewed(ui.frameReviewedCheck.checked, [logic.frame]),
        )
        self.on(ui.reviewedCheck, lambda: logic.setReviewed(ui.reviewedCheck.checked))

    @property
    def _label(self) -> int:
        return int(self.ui.kidneyCombo.currentIndex) + 1

    def refresh(self) -> None:
        ui, why = self.ui, self.whyNoResult
        self.select(ui.resultSelector, self.logic.node(RESULT))
        self.enable(self.whyBusy, ui.resultSelector)
        self.enable(self.whyNoSeries, ui.frameSlider)
        self.enable(
            why,
            ui.newLabelCombo,
            ui.outlineButton,
            ui.editorButton,
            ui.applyButton,
            ui.frameReviewedCheck,
            ui.reviewedCheck,
        )
        drawing = self.logic.node(OUTLINE) is not None
        self.enable(
            why or ("Apply or discard the curve first." if drawing else None), ui.kidneyCombo
        )
        self.enable(why or (None if drawing else "There is no curve to discard."), ui.discardButton)
        self.enable(
            why or (None if self.logic.canUndo() else "There is no correction to undo."),
            ui.undoButton,
        )
        self._refreshFrame()
        if self.hasResult:
            self._refreshResult(why)
            return
        self.enable(why, ui.doubtButton, ui.surfacesCheck, ui.removeButton, ui.relabelButton)
        ui.reviewLabel.text, ui.doubtLabel.visible = "No result yet.", False
        ui.frameReviewedCheck.checked = ui.reviewedCheck.checked = False

    def _refreshFrame(self) -> None:
        ui, series = self.ui, self.logic.node(SERIES)
        ui.frameSlider.maximum = series.GetNumberOfDataNodes() - 1 if series else 0
        ui.frameLabel.text = ""
        if series is not None:
            ui.frameSlider.value = frame = self.logic.frame
            times, _ = SceneSeries.timesOf(series)
            ui.frameLabel.text = f"Frame {frame}" + (
                "" if times is None else f", {times[frame] - times[0]:.0f} s"
            )

    def _refreshResult(self, why: str | None) -> None:
        ui, result = self.ui, self.logic.result()
        evidence, frame, reviewed = result.evidence, self.logic.frame, result.reviewedFrames()
        labels, frames = [kidney.label for kidney in evidence.kidneys], evidence.shape[0]
        if evidence is not self._shown and labels and self._label not in labels:
            ui.kidneyCombo.currentIndex = labels[0] - 1
        self._shown = evidence
        ui.frameReviewedCheck.checked, ui.reviewedCheck.checked = (
            frame in reviewed,
            len(reviewed) == frames,
        )
        doubtful = set(evidence.doubtful_frames) - set(reviewed)
        state = "Reviewed" if len(reviewed) == frames else "Automatic, not reviewed"
        ui.reviewLabel.text = f"{state}. {evidence.found}" + (
            f" Doubtful frames: {len(doubtful)}." if doubtful else ""
        )
        doubts = [
            str(doubt)
            for doubt in evidence.doubts
            if doubt.frame in (None, frame) and frame not in reviewed
        ]
        ui.doubtLabel.text, ui.doubtLabel.visible = "\n".join(doubts), bool(doubts)

        self.enable(why or (None if doubtful else "No frame is doubtful."), ui.doubtButton)
        absent = (
            None if self._label in labels else f"This result has no {NAMES[self._label].lower()}."
        )
        self.enable(why or absent, ui.removeButton, ui.relabelButton)
        flat = "A single slice has no surface." if evidence.grid.dimensions == 2 else None
        self.enable(why or flat, ui.surfacesCheck)
        if not (why or self.panel.player.active):
            result.showSurfaces(ui.surfacesCheck.checked and not flat)

    def _selectResult(self) -> None:
        self.panel.player.stop()
        before = self.logic.node(SERIES)
        self.logic.selectResult(self.ui.resultSelector.currentNode())
        if self.logic.node(SERIES) is not before:
            self.logic.setUpViews()

    def _goTo(self, frame: int | None) -> None:
        self.panel.player.stop()
        if frame is not None:
            self.logic.frame = frame

    def _toggleSurfaces(self) -> None:
        self.panel.player.stop()
        fourUp = slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView
        Views.setLayout(self.logic.series, fourUp if self.ui.surfacesCheck.checked else None)
        if self.ui.surfacesCheck.checked:
            self.logic.result().showSurfaces(True)
            slicer.util.resetThreeDViews()

    def _startOutline(self) -> None:
        self.panel.player.stop()
        Browsing.browserOf(self.logic.series).SetPlaybackActive(False)
        if (start := self.logic.node(START_CONTOUR)) is not None:
            start.SetDisplayVisibility(False)  # two curves would be confusing
        curve = self.logic.outlineCurve(self._label)
        if curve.GetNumberOfControlPoints() == 0:
            self.panel.draw(curve)

    def _apply(self) -> None:
        if self.logic.node(OUTLINE) is None:
            self._correct(self.logic.spreadEdits)
        else:
            self._correct(lambda: self.logic.correctOutline(self._label))

    def _correct(self, operation: Callable[[], Task]) -> None:
        self.panel.start("Spreading the correction", operation)

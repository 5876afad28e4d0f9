"""The contour and the clicks of the kidneys' rows, and the dragging of contours in the views."""

from __future__ import annotations

from functools import partial
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from kidney_unls.core.arrays import Array
from kidney_unls.core.labels import COLOURS

from ..Operations.Steps import Steps
from ..Scene import Contours
from ..Scene.Nodes import Node, removeNode
from .Controller import Controller
from .Section import Section, Snapshot, enable

_MARKUPS = slicer.vtkMRMLMarkupsNode
_REST_MS = 200  # on one frame, before the contours show on it; longer than a step of the cine


class ContourTools(Section):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self._dragged: Array | None = None  # the corners as they were, while one is held
        self._lastFrame: object = None
        self._resting = qt.QTimer()
        self._resting.setSingleShot(True)
        self._resting.connect("timeout()", controller.refreshSoon)
        self.on(self.ui.contoursCheck, controller.refreshSoon)
        for label, row in self.ui.rows.items():
            for button, kind, hint, use in (
                (row.contourButton, "Fiducial", _("Click inside the kidney."), self._offer),
                (
                    row.drawButton,
                    "ClosedCurve",
                    _("Click around the kidney, then right-click."),
                    self._segment,
                ),
                (
                    row.includeButton,
                    "Fiducial",
                    _("Click what belongs to the kidney."),
                    partial(self._refine, True),
                ),
                (
                    row.excludeButton,
                    "Fiducial",
                    _("Click what does not belong to it."),
                    partial(self._refine, False),
                ),
            ):
                self.on(button, partial(self._place, button, label, kind, hint, use))

    def refresh(self, state: Snapshot) -> None:
        controller, review = self.controller, state.review
        for label, row in self.ui.rows.items():
            absent = (
                None
                if review and label in review.labels
                else _("Give this kidney a contour first.")
            )
            enable(state.whyNoInput, row.contourButton, row.drawButton)
            enable(state.whyNoResult or absent, row.includeButton, row.excludeButton)
            for button in (row.contourButton, row.drawButton, row.includeButton, row.excludeButton):
                button.checked = controller.placing is not None and controller.placing[0] is button
        if self._dragged is not None or state.busy or controller.player.active:
            return  # the contours stay where the user has them
        frame = state.series and state.series.frame
        if frame != self._lastFrame:  # moving the contours on every frame would slow scrubbing
            self._lastFrame = frame
            self._resting.start(_REST_MS)
        free = controller.entered and controller.placing is None and not self._resting.active
        shown = bool(free and review and review.curve is None and self.ui.contoursCheck.checked)
        for label, curve in self.logic.showContours(shown).items() if state.readable else ():
            held, released = partial(self._onHeld, curve), partial(self._onReleased, label, curve)
            controller.watch(f"contour {label}", curve, _MARKUPS.PointStartInteractionEvent, held)
            controller.watch(
                f"contour {label}",
                curve,
                _MARKUPS.PointEndInteractionEvent,
                controller.guarded(released),
            )

    def _place(self, button: Any, label: int, kind: str, hint: str, use: Any) -> None:
        def onPlaced() -> None:
            points = Contours.controlPoints(node)
            removeNode(node)
            if len(points) >= (1 if kind == "Fiducial" else 3):
                use(label, points)

        self.ui.cineButton.checked, self.controller.kidney = False, label
        wanted = button.checked
        self.controller.stopPlacing()
        if wanted:
            node = Contours.promptNode(self.logic.scene, kind, COLOURS[label])
            self.controller.place(node, hint, onPlaced, button)

    def _onHeld(self, curve: Node) -> None:
        self._dragged = Contours.controlPoints(curve)
        self.controller.player.stop()

    def _onReleased(self, label: int, curve: Node) -> None:
        before, self._dragged = self._dragged, None
        if before is not None and not Contours.hasPoints(curve, before):
            self._segment(label, Contours.controlPoints(curve))

    def _offer(self, label: int, points: Array) -> None:
        frame = self._frame()
        steps = self.logic.offerContour.steps(points[0], frame)
        self.controller.start(_("Outlining"), steps, lambda corners: self._segment(label, corners))

    def _segment(self, label: int, corners: Array) -> None:
        logic, frame = self.logic, self._frame()

        def steps() -> Steps[Node]:
            logic.showIterate((yield from logic.previewContour.steps(corners, frame)), label)
            try:
                return (
                    yield from logic.segmentContour.steps(
                        None, corners, frame, label, logic.resultNode
                    )
                )
            finally:
                logic.showIterate(None)

        self.controller.kidney, self.ui.contoursCheck.checked = label, True
        self.controller.start(
            _("Outlining"), steps(), lambda result: self.controller.offerToWatch(label)
        )

    def _refine(self, include: bool, label: int, points: Array) -> None:
        steps = self.logic.refine.steps(None, None, points[0], self._frame(), label, include)
        self.controller.start(_("Correcting"), steps)

    def _frame(self) -> int | None:
        return None if self.logic.series is None else self.logic.frame

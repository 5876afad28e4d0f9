"""One row for each kidney, with all that corrects it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _

from kidney_unls.core.labels import COLOURS, KEYS, LEFT, RIGHT, TRANSPLANT

from ..Operations.Steps import Steps
from ..Scene.Nodes import Node
from .Controller import Controller
from .Section import Section, Snapshot, asTip, enable, say

_ROW = Path(__file__).parents[2] / "Resources" / "UI" / "KidneyRow.ui"


class KidneysSection(Section):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self._names = {RIGHT: _("Right"), LEFT: _("Left"), TRANSPLANT: _("Transplant")}
        self.rows = self.ui.rows = {label: self._addRow(label) for label in KEYS}
        self.on(self.ui.applyButton, lambda: self._correct(self.logic.spreadEdits.steps()))
        self.on(self.ui.discardButton, self._discard)

    def goTo(self, label: int) -> None:
        self.controller.kidney = label
        if self.logic.resultNode is not None:
            self.controller.player.stop()
            self.logic.goToKidney(label)

    def refresh(self, state: Snapshot) -> None:
        review = state.review
        sizes = state.function.sizes if state.function and state.measured else {}
        for label, row in self.rows.items():
            found = review is not None and label in review.labels
            flags = [f.reason for f in review.flags if f.label == label] if review else []
            flags += [text for own, text in state.functionFlags if own == label]
            row.sizeLabel.text = sizes.get(KEYS[label], "") if found or not review else _("none")
            row.nameLabel.styleSheet = (
                "text-decoration: underline" if label == self.controller.kidney else ""
            )
            row.flagLabel.visible = bool(flags)
            row.flagLabel.toolTip = asTip("\n".join(dict.fromkeys(flags)))
            absent = state.whyNoResult or (None if found else _("This result has no such kidney."))
            enable(absent, row.goToButton, row.removeButton, *row.relabelActions)
            enable(state.whyNoResult, row.moreButton)
        self._refreshHint(state)

    def _refreshHint(self, state: Snapshot) -> None:
        ui, placing = self.ui, self.controller.placing
        curve, painted = (state.review.curve, state.review.painted) if state.review else (None, [])
        if placing is not None:
            hint = placing[1]
        elif curve is not None:
            hint = _("Drag the exact outline on frame {frame}.").format(frame=curve.frame)
        elif painted:
            hint = _("Frames painted on: {count}.").format(count=len(painted))
        elif state.review and state.review.mayMissAKidney:
            hint = _("To add a kidney, press Contour in its row and click inside it.")
        else:
            hint = ""
        say(ui.hintLabel, hint)
        ui.hintRow.visible = bool(hint)
        ui.applyButton.visible = placing is None and bool(curve or painted)
        ui.discardButton.visible = placing is None and curve is not None
        edited = painted or (curve and curve.changed)
        enable(
            state.whyNoResult or (None if edited else _("Move the curve first.")), ui.applyButton
        )
        enable(state.whyNoResult, ui.discardButton)
        moved = slicer.vtkMRMLMarkupsNode.PointModifiedEvent
        self.controller.watch("outline", curve and curve.node, moved, self.controller.refreshSoon)

    def _addRow(self, label: int) -> Any:
        self.ui.kidneyRows.layout().addWidget(form := slicer.util.loadUI(str(_ROW)))
        row, logic, key = slicer.util.childWidgetVariables(form), self.logic, KEYS[label]
        row.colourLabel.styleSheet = f"background: rgb{COLOURS[label]}"
        row.nameLabel.text = self._names[label]
        self.on(row.goToButton, lambda: self.goTo(label))
        self.on(row.removeButton, lambda: self._correct(logic.removeKidney.steps(label)))
        menu = self.addMenu(row.moreButton)
        self.addAction(menu, f"{key}Outline", _("Exact outline"), lambda: self._startOutline(label))
        self.addAction(
            menu,
            f"{key}Paint",
            _("Paint in Segment Editor"),
            lambda: self.openSegmentEditor(logic.result().proxy, key),
        )
        menu.addSeparator()
        row.relabelActions = [self._addRelabel(menu, label, other) for other in KEYS]
        return row

    def _addRelabel(self, menu: Any, label: int, other: int) -> Any:
        text = (
            _("Confirm the label: {name}") if other == label else _("Change the label to: {name}")
        )
        return self.addAction(
            menu,
            f"{KEYS[label]}As{KEYS[other].capitalize()}",
            text.format(name=self._names[other]),
            lambda: self._correct(self.logic.relabel.steps(label, other)),
        )

    def _startOutline(self, label: int) -> None:
        def onOffered(curve: Node) -> None:
            if not curve.GetNumberOfControlPoints():
                hint = _("Click along the kidney's outline, then right-click.")
                self.controller.place(curve, hint, self.controller.refreshSoon)

        self.controller.kidney, self.ui.cineButton.checked = label, False
        self.controller.start(_("Correcting"), self.logic.outlineCurve.steps(label), onOffered)

    def _discard(self) -> None:
        self.controller.stopPlacing()
        self.logic.discardOutline()

    def _correct(self, steps: Steps[None]) -> None:
        self.controller.start(_("Correcting"), steps)

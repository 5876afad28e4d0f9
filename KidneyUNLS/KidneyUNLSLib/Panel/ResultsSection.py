"""Kidney function, which is measured whenever it is missing or out of date."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
import qt
from slicer.i18n import tr as _

from kidney_unls.core.errors import KidneyUNLSError

from ..Operations.Drawing import EVIDENCE_MAPS
from ..Scene import Contours, Views
from ..Scene.FunctionNodes import COMPARTMENTS, MAP_TITLES, isNumber
from ..Scene.Nodes import removeNode
from ..Scene.Plot import ARTERY_COLOUR
from . import Dialogs
from .Controller import Controller
from .Section import Section, Snapshot, enable, fill, say

_ROW_PADDING_PX = 4
_PROBE_MS = 50  # between two curves under the mouse


class ResultsSection(Section):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        ui, logic = self.ui, self.logic
        self._rows: list[list[str]] = []
        self._overlays: list[str | None] = []
        self._failed: tuple[object, str] = None, ""  # what could not be measured, and why
        header = ui.numbersTable.verticalHeader()
        header.visible, header.minimumSectionSize = False, 0
        header.defaultSectionSize = ui.numbersTable.fontMetrics().height() + _ROW_PADDING_PX
        self.on(ui.overlayCombo, self._chooseOverlay, "activated(int)")
        self.on(ui.compartmentsCheck, lambda: logic.showCompartments(ui.compartmentsCheck.checked))
        self.on(ui.plotCheck, lambda: logic.showPlot(ui.plotCheck.checked))
        menu = self.addMenu(ui.regionsButton)
        self.addAction(
            menu, "editCompartments", _("Paint the compartments"), self._editCompartments
        )
        self.addAction(menu, "drawArtery", _("Draw the artery"), self._drawArtery)
        self.addAction(
            menu,
            "resetArtery",
            _("Go back to the automatic artery"),
            lambda: controller.start(_("Measuring function"), logic.resetArtery.steps()),
        )

        self._crosshair = logic.scene.GetFirstNodeByClass("vtkMRMLCrosshairNode")
        self._probeTimer = qt.QTimer()
        self._probeTimer.setSingleShot(True)
        self._probeTimer.connect("timeout()", self._probe)

    def refresh(self, state: Snapshot) -> None:
        ui, function, display = self.ui, state.function, self.logic.display
        known = function is not None and function.frame is not None
        why = state.whyNoResult or (None if known else _("Function is not measured yet."))
        enable(why, ui.compartmentsCheck, ui.plotCheck, ui.regionsButton)
        ui.compartmentsCheck.checked = display.compartments
        ui.plotCheck.checked = bool(state.series) and Views.showsPlot(self.logic.scene)
        probing = self.controller.entered and ui.plotCheck.checked and known
        moved = self._crosshair.CursorPositionModifiedEvent
        self.controller.watch(
            "cursor", self._crosshair if probing else None, moved, self._probeSoon
        )
        if function is None or state.fault:
            say(ui.headlineLabel, "")
        elif state.measured:
            say(ui.headlineLabel, function.headline)
        else:
            failed = self._failed[0] == (function, function.inputs())
            say(ui.headlineLabel, self._failed[1] if failed else _("Measuring function..."))
        self._fillTable(function.available() if function and state.measured else [])

        titles: dict[Any, str] = {None: _("No map")}
        titles |= {key: MAP_TITLES[key] for key in (function.mapKeys if function else [])}
        if function is not None or (state.series and self.logic.canSettle):
            titles |= EVIDENCE_MAPS
        self._overlays = list(titles)
        shown = display.overlay if display.overlay in titles else None
        fill(ui.overlayCombo, list(titles.values()), self._overlays.index(shown))
        enable(state.whyNoResult if len(titles) == 1 else None, ui.overlayCombo)

    def idle(self, state: Snapshot) -> None:
        if state.function is None or state.measured or state.fault:
            return
        wanted = state.function, state.function.inputs()

        def onError(error: Exception) -> None:
            self._failed = wanted, Dialogs.describe(error)

        if wanted != self._failed[0]:
            steps = self.logic.updateFunction.steps()
            self.controller.start(_("Measuring function"), steps, None, onError, quiet=True)

    def _probeSoon(self) -> None:
        if not self._probeTimer.active:
            self._probeTimer.start(_PROBE_MS)

    def _probe(self) -> None:
        inView = self._crosshair.GetCursorPositionRAS(point := np.zeros(3))
        with suppress(KidneyUNLSError):
            self.logic.showCurveAt(point if inView else None)

    def _fillTable(self, rows: list[list[str]]) -> None:
        table = self.ui.numbersTable
        if rows == self._rows:
            return
        self._rows, (titles, *values) = rows, rows or [[]]
        table.rowCount, table.columnCount = len(values), len(titles)
        table.setHorizontalHeaderLabels(titles)
        for row, cells in enumerate(values):
            for column, text in enumerate(cells):
                item = qt.QTableWidgetItem(text if not column or isNumber(text) else "\u2013")
                item.setToolTip(text)
                table.setItem(row, column, item)
        for column in range(len(titles)):
            mode = qt.QHeaderView.ResizeToContents if column else qt.QHeaderView.Stretch
            table.horizontalHeader().setSectionResizeMode(column, mode)

    def _chooseOverlay(self) -> None:
        self.logic.showOverlay(self._overlays[self.ui.overlayCombo.currentIndex])

    def _showCompartments(self) -> None:
        self.ui.cineButton.checked = False
        self.controller.player.stop()
        self.logic.frame = self.logic.functionNodes().frame or 0
        self.logic.showCompartments(True)

    def _editCompartments(self) -> None:
        self._showCompartments()
        self.openSegmentEditor(self.logic.functionNodes().get(COMPARTMENTS))

    def _drawArtery(self) -> None:
        def onDrawn() -> None:
            if curve.GetNumberOfDefinedControlPoints() > 2:
                steps = self.logic.replaceArtery.steps(Contours.curvePoints(curve))
                self.controller.start(_("Measuring function"), steps)
            removeNode(curve)

        self.logic.showCompartments(True)
        curve = Contours.promptNode(self.logic.scene, "ClosedCurve", ARTERY_COLOUR)
        self.controller.place(curve, _("Click around the artery, then right-click."), onDrawn)

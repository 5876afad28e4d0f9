"""7. Kidney function."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import qt

from kidney_unls.function.analysis import SPLIT_UNCERTAINTY

from ..FunctionNodes import COMPARTMENTS
from .Section import Section

if TYPE_CHECKING:
    from .Panel import Panel


class FunctionSection(Section):
    def __init__(self, panel: Panel) -> None:
        super().__init__(panel)
        ui = self.ui
        self._rows: list[list[str]] = []
        ui.numbersTable.verticalHeader().visible = False
        ui.numbersTable.horizontalHeader().setSectionResizeMode(qt.QHeaderView.Stretch)
        self.on(
            ui.measureButton, lambda: panel.start("Measuring function", self.logic.measureFunction)
        )
        self.on(ui.plotButton, self.logic.showPlot)
        self.on(
            ui.compartmentsCheck,
            lambda: self._showCompartments() if ui.compartmentsCheck.checked else None,
        )
        self.on(ui.editCompartmentsButton, self._editCompartments)
        self.on(ui.arteryButton, self._drawArtery)
        self.on(ui.reportButton, self._report)
        self.on(ui.resultsButton, self._saveAll)

    def refresh(self) -> None:
        ui, why = self.ui, self.whyNoResult
        nodes = self.logic.functionNodes() if self.hasResult else None
        measured = nodes is not None and nodes.frame is not None
        self.enable(why, ui.measureButton, ui.reportButton, ui.resultsButton)
        self.enable(
            why or (None if measured else "Measure function first."),
            ui.plotButton,
            ui.compartmentsCheck,
            ui.editCompartmentsButton,
            ui.arteryButton,
        )
        for widget in (ui.splitLabel, ui.numbersTable):
            widget.visible = measured
        ui.uncertaintyLabel.visible = nodes is not None and "%" in nodes.headline
        if nodes is not None and measured:
            ui.splitLabel.text, ui.uncertaintyLabel.text = (
                f"Split function: {nodes.headline}",
                SPLIT_UNCERTAINTY,
            )
            self._fillTable(nodes.numbers())
            # They lie on one frame, and would be misplaced on any other.
            self.logic.showCompartments(
                ui.compartmentsCheck.checked and self.logic.frame == nodes.frame
            )

    def _fillTable(self, rows: list[list[str]]) -> None:
        table = self.ui.numbersTable
        if rows == self._rows or not rows:
            return
        self._rows = rows
        table.rowCount, table.columnCount = len(rows) - 1, len(rows[0])
        table.setHorizontalHeaderLabels(rows[0])
        for row, cells in enumerate(rows[1:]):
            for column, text in enumerate(cells):
                item = qt.QTableWidgetItem(text)
                item.setToolTip(text)
                table.setItem(row, column, item)
        table.horizontalHeader().setSectionResizeMode(0, qt.QHeaderView.ResizeToContents)
        table.minimumHeight = table.verticalHeader().length() + 32

    def _showCompartments(self) -> None:
        self.panel.player.stop()
        self.ui.compartmentsCheck.checked = True
        self.logic.frame = self.logic.functionNodes().frame or 0
        self.logic.showCompartments(True)

    def _editCompartments(self) -> None:
        self._showCompartments()
        self.openSegmentEditor(self.logic.functionNodes().get(COMPARTMENTS))

    def _drawArtery(self) -> None:
        self._showCompartments()
        self.panel.draw(
            self.logic.outlineCurve(),
            lambda: self.panel.start("Measuring function", self.logic.replaceArtery),
        )

    def _report(self) -> None:
        if chosen := self.askForFile("Save the report", "report", ".html"):
            label = self.ui.reportLabelEdit.text
            self.panel.startWriting(
                lambda overwrite: self.logic.writeReport(chosen[0], label, overwrite),
                _open,
                chosen[1],
            )

    def _saveAll(self) -> None:
        if folder := self.askForFolder("Choose a folder for the results"):
            self.panel.startWriting(
                lambda overwrite: self.logic.exportResults(folder, overwrite), _open
            )


def _open(path: Path) -> None:
    qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(path)))

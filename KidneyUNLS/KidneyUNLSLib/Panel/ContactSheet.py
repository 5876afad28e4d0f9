"""A window with all frames, or all slices, side by side. A click on one shows it in the views."""

from __future__ import annotations

import qt
import slicer
from slicer.i18n import tr as _

from ..Scene.Tiles import TILE_PIXELS, Tile
from .Controller import Controller
from .Section import Section, Snapshot, enable

_WINDOW_PIXELS = 1320, 900


class ContactSheet(Section):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        ui = self.ui
        self._tiles: list[Tile] = []
        self._drawn: object = None
        ui.sheetWindow = window = qt.QDialog(slicer.util.mainWindow())
        window.windowTitle = _("Contact sheet")
        window.resize(*_WINDOW_PIXELS)
        ui.sheetCombo, ui.sheetList = qt.QComboBox(), qt.QListWidget()
        ui.sheetCombo.addItems(
            [_("Every frame of the slice in view"), _("Every slice of the frame in view")]
        )
        ui.sheetList.setViewMode(qt.QListView.IconMode)
        ui.sheetList.setResizeMode(qt.QListView.Adjust)
        ui.sheetList.setMovement(qt.QListView.Static)
        ui.sheetList.setIconSize(qt.QSize(TILE_PIXELS, TILE_PIXELS))
        layout = qt.QVBoxLayout(window)
        layout.addWidget(ui.sheetCombo)
        layout.addWidget(ui.sheetList)
        self.on(ui.sheetButton, self._open)
        self.on(ui.sheetCombo, controller.refreshSoon, "activated(int)")
        self.on(ui.sheetList, self._goTo, "currentRowChanged(int)")

    def refresh(self, state: Snapshot) -> None:
        ui, review = self.ui, state.review
        enable(state.whyNoResult, ui.sheetButton)
        if review is None or state.series is None or not self.controller.entered:
            ui.sheetWindow.hide()
            return
        ui.sheetCombo.visible = 1 not in state.series.shape
        slices = 1 not in state.series.shape[1:] and (
            review.frames == 1 or ui.sheetCombo.currentIndex == 1
        )
        if not ui.sheetWindow.visible:
            return
        wanted = slices, review.doubtful, self.logic.result().state.outlines.checksums
        if wanted != self._drawn:
            self._drawn, self._tiles = wanted, self.logic.contactSheet(slices)
            ui.sheetList.clear()
            for tile in self._tiles:
                text = _("Slice {slice}") if slices else _("Frame {frame}")
                if tile.frame in review.doubtful and not slices:
                    text = _("Frame {frame}: FLAGGED")
                (picture := qt.QPixmap()).loadFromData(qt.QByteArray(tile.png))
                text = text.format(slice=tile.section, frame=tile.frame)
                ui.sheetList.addItem(qt.QListWidgetItem(qt.QIcon(picture), text))

    def _open(self) -> None:
        self.controller.player.stop()
        self._drawn = None
        self.ui.sheetWindow.show()
        self.ui.sheetWindow.raise_()

    def _goTo(self) -> None:
        if self.ui.sheetList.currentRow >= 0:
            tile = self._tiles[self.ui.sheetList.currentRow]
            self.logic.frame = tile.frame
            self.logic.showSlice(tile.section)

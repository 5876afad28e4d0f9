"""2 to 4. The network, the start contour, the evolution and the advanced settings."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import slicer

from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.labels import METHODS
from kidney_unls.core.segmentation import Settings

from .. import Contours, Views
from ..Segmenting import OVERLAYS
from ..State import SERIES, START_CONTOUR
from .Section import Section

if TYPE_CHECKING:
    from .Panel import Panel

_NUMBERS = ("lambda1", "lambda2", "epsilon", "tau", "beta")
_NO_OVERLAY, _PROBABILITY, _PRIOR, _ENHANCEMENT = range(4)


class SegmentSection(Section):
    def __init__(self, panel: Panel) -> None:
        super().__init__(panel)
        ui = self.ui
        self._overlaid: object = None  # what the overlay was last drawn for
        self._spins = {name: getattr(ui, f"{name}Spin") for name in _NUMBERS}
        self.on(
            ui.segmentButton,
            lambda: panel.start(
                "Segmenting", lambda: self.logic.segment(replaceEarlier=True), self._onSegmented
            ),
        )
        self.on(
            ui.networkButton,
            lambda: panel.start("Running BCD-UNet", self.logic.runNetwork, self._onExamined),
        )
        self.on(ui.overlayCombo, self._chooseOverlay, "currentIndexChanged(int)")
        self.on(ui.resetContourButton, self._resetContour)
        self.on(ui.drawContourButton, self._drawContour)
        self.on(ui.playButton, lambda: panel.player.toggle())  # noqa: PLW0108  made after this section
        self.on(ui.stepButton, lambda: panel.player.step())  # noqa: PLW0108
        self.on(ui.skipButton, self._skip)
        self.on(ui.methodCombo, self._storeSettings, "currentIndexChanged(int)")
        for spin in self._spins.values():
            self.on(spin, self._storeSettings, "valueChanged(double)")
        self.on(ui.modelButton, self._chooseModel)
        self.on(ui.resetButton, lambda: setattr(self.logic, "settings", Settings()))

    def refresh(self) -> None:
        ui, player, settings = self.ui, self.panel.player, self.logic.settings
        ready = self.logic.node(SERIES) is not None and self.logic.evidence is not None
        whyNotReady = self.whyNoSeries or (
            None if ready else "Press Segment, or run BCD-UNet, first."
        )
        self.enable(
            self.whyNoSeries,
            ui.segmentButton,
            ui.networkButton,
            ui.resetContourButton,
            ui.drawContourButton,
        )
        self.enable(whyNotReady, ui.overlayCombo, ui.playButton, ui.stepButton)
        unfinished = player.active or (ready and self.logic.examined is not None)
        self.enable(
            whyNotReady or (None if unfinished else "The result is shown already."), ui.skipButton
        )
        self.enable(
            self.whyBusy, ui.methodCombo, ui.modelButton, ui.resetButton, *self._spins.values()
        )
        ui.playButton.text = "Pause" if player.playing else "Play"
        ui.evolveLabel.text, ui.evolveLabel.visible = player.status, bool(player.status)
        ui.methodCombo.currentIndex = METHODS.index(settings.method)
        ui.modelButton.text = (
            Path(settings.model).name.replace("&", "&&") if settings.model else "Bundled"
        )
        for name, spin in self._spins.items():
            if spin.value != getattr(settings, name):  # or typing would be interrupted
                spin.value = getattr(settings, name)
        released = slicer.vtkMRMLMarkupsNode.PointEndInteractionEvent
        self.panel.watch(
            "contour",
            self.logic.node(START_CONTOUR),
            released,
            self.panel.guarded(self._evolveHere),
        )
        self._drawOverlay(ready)

    def onPlayed(self, wholeSeries: bool) -> None:
        if wholeSeries:
            self._skip()
        self.panel.refreshSoon()

    def _onSegmented(self, _: object) -> None:
        self.ui.overlayCombo.currentIndex = _NO_OVERLAY
        self._showKidneys()
        if (
            self.ui.watchCheck.checked
            and self.panel.entered
            and self.logic.result().evidence.kidneys
        ):
            self.panel.player.start(wholeSeries=True)

    def _onExamined(self, _: object) -> None:
        self.ui.overlayCombo.currentIndex = _PROBABILITY

    def _showKidneys(self) -> None:
        labels = self.logic.result().frameLabels(self.logic.frame)
        if labels.any() and not labels.take(*Views.sliceInView(self.logic.series)[::-1]).any():
            Views.showSliceWithMost(self.logic.series, labels)
            self.logic.startContour(reset=True)

    def _skip(self) -> None:
        self.panel.player.stop()
        if self.logic.examined is not None:
            self.panel.start(
                "Level set", lambda: self.logic.settle(replaceEarlier=True), self._onSettled
            )

    def _onSettled(self, _: object) -> None:
        self.ui.overlayCombo.currentIndex = _NO_OVERLAY

    def _resetContour(self) -> None:
        self.logic.startContour(reset=True)
        self._evolveHere()

    def _drawContour(self) -> None:
        self.panel.player.stop()
        self.panel.draw(self.logic.startContour(), self._evolveHere)

    def _evolveHere(self) -> None:
        if (
            self.panel.entered
            and not self.whyNoSeries
            and self.logic.evidence is not None
            and not Contours.isDrawing(self.panel.scene)
        ):
            self.panel.player.start(wholeSeries=False)

    def _chooseOverlay(self) -> None:
        if self.ui.overlayCombo.currentIndex != _ENHANCEMENT:
            return
        if self.hasResult and (frame := self.logic.functionNodes().frame) is not None:
            self.logic.frame = frame
        else:
            self.ui.overlayCombo.currentIndex = _NO_OVERLAY
            raise KidneyUNLSError(
                "The enhancement map is made by Measure function. Press that first."
            )

    def _drawOverlay(self, ready: bool) -> None:
        choice = self.ui.overlayCombo.currentIndex if ready else _NO_OVERLAY
        if choice == _ENHANCEMENT and not (
            self.hasResult and self.logic.functionNodes().frame == self.logic.frame
        ):
            choice = _NO_OVERLAY  # the map belongs to one frame
        wanted = (choice, self.logic.frame, self.logic.evidence) if choice else None
        if wanted == self._overlaid:
            return
        self._overlaid = wanted
        self.logic.showOverlay(OVERLAYS[choice - 1] if choice in (_PROBABILITY, _PRIOR) else None)
        if choice == _ENHANCEMENT:
            self.logic.showEnhancement()
        elif choice == _NO_OVERLAY:
            Views.showOverlay(self.panel.scene, None)

    def _storeSettings(self) -> None:
        numbers = {name: spin.value for name, spin in self._spins.items()}
        self.logic.settings = replace(
            self.logic.settings, method=METHODS[self.ui.methodCombo.currentIndex], **numbers
        )

    def _chooseModel(self) -> None:
        if folder := self.askForFolder("Choose a model folder"):
            self.logic.settings = replace(self.logic.settings, model=folder)

"""The steps one by one, the method and its parameters."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import slicer
from slicer.i18n import tr as _

from kidney_unls.core.methods import METHODS
from kidney_unls.core.segmentation import Settings

from . import Dialogs
from .Controller import Controller
from .Section import Section, Snapshot, enable

_NUMBERS = ("lambda1", "lambda2", "epsilon", "tau", "beta")


class AdvancedSection(Section):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        ui, logic = self.ui, self.logic
        self._spins = {name: getattr(ui, f"{name}Spin") for name in _NUMBERS}
        self.on(ui.networkButton, self._runNetwork)
        self.on(ui.settleButton, self._settle)
        self.on(ui.playButton, self._play)
        self.on(ui.stepButton, self._step)
        self.on(ui.stopButton, controller.player.stop)
        self.on(ui.surfacesCheck, self._toggleSurfaces)
        self.on(ui.viewsButton, logic.setUpViews)
        self.on(ui.methodCombo, self._storeSettings, "currentIndexChanged(int)")
        for spin in self._spins.values():
            self.on(spin, self._storeSettings, "valueChanged(double)")
        self.on(ui.modelButton, self._chooseModel)
        self.on(ui.resetButton, lambda: setattr(logic, "settings", Settings()))

    def refresh(self, state: Snapshot) -> None:
        ui, player, settings = self.ui, self.controller.player, state.settings
        enable(state.whyNoInput, ui.networkButton)
        enable(state.whyNoSeries, ui.viewsButton)
        examined = state.series and self.logic.canSettle
        enable(state.whyBusy or (None if examined else _("Run BCD-UNet first.")), ui.settleButton)
        enable(state.whyNoResult, ui.playButton, ui.stepButton)
        enable(None if player.active else _("The result is shown already."), ui.stopButton)
        flat = state.series and 1 in state.series.shape[1:]
        enable(
            state.whyNoResult or (_("A single slice has no surface.") if flat else None),
            ui.surfacesCheck,
        )
        enable(state.whyBusy, ui.methodCombo, ui.modelButton, ui.resetButton, *self._spins.values())
        ui.surfacesCheck.checked = state.review is not None and self.logic.display.surfaces
        ui.playButton.text = _("Pause") if player.playing else _("Play")
        ui.methodCombo.currentIndex = list(METHODS).index(settings.method)
        ui.modelButton.text = (
            Path(settings.model).name.replace("&", "&&") if settings.model else _("Bundled")
        )
        for name, spin in self._spins.items():
            if spin.value != getattr(settings, name):  # or typing would be interrupted
                spin.value = getattr(settings, name)

    def _runNetwork(self) -> None:
        steps = self.logic.runNetwork.steps()
        self.controller.start(
            _("Running BCD-UNet"), steps, lambda evidence: self.logic.showOverlay("probability")
        )

    def _settle(self) -> None:
        steps = self.logic.settle.steps(replaceEarlier=True)
        self.controller.start(_("Level set"), steps, lambda result: self.logic.showOverlay(None))

    def _play(self) -> None:
        if self.controller.player.active:
            self.controller.player.toggle()
        else:
            self.controller.watchRun(None)

    def _step(self) -> None:
        if self.controller.player.active:
            self.controller.player.step()
        else:
            self.controller.watchRun(None, paused=True)

    def _toggleSurfaces(self) -> None:
        self.controller.player.stop()
        self.logic.showSurfaces(self.ui.surfacesCheck.checked)
        if self.ui.surfacesCheck.checked:
            self.logic.showPlot(False)  # whose place the 3D view takes
            slicer.util.resetThreeDViews()

    def _storeSettings(self) -> None:
        numbers = {name: spin.value for name, spin in self._spins.items()}
        method = list(METHODS)[self.ui.methodCombo.currentIndex]
        self.logic.settings = replace(self.logic.settings, method=method, **numbers)

    def _chooseModel(self) -> None:
        if folder := Dialogs.askForFolder(_("Choose a model folder"), "model"):
            self.logic.settings = replace(self.logic.settings, model=str(folder))

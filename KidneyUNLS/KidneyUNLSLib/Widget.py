"""The module's widget: Slicer's hooks, passed on to the panel."""

from __future__ import annotations

from typing import Any

import qt
import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget

from . import Dependencies
from .Panel import Dialogs


class KidneyUNLSWidget(ScriptedLoadableModuleWidget):
    panel: Any = None

    def setup(self) -> None:
        super().setup()
        self.installButton = qt.QPushButton(
            _("Install the Python packages that KidneyUNLS needs...")
        )
        self.installButton.connect("clicked()", self._install)
        self.layout.addWidget(self.installButton)
        self._addPanel()

    @property
    def logic(self) -> Any:
        from .Logic import KidneyUNLSLogic

        return KidneyUNLSLogic(slicer.mrmlScene)

    def enter(self) -> None:
        self._addPanel()
        if self.panel is not None:
            self.panel.enter()

    def exit(self) -> None:
        if self.panel is not None:
            self.panel.exit()

    def cleanup(self) -> None:
        if self.panel is not None:
            self.panel.cleanup()

    def _install(self) -> None:
        try:
            Dependencies.ensure()
        except Exception as error:  # noqa: BLE001  it is shown to the user
            Dialogs.showError(error)
        self.enter()

    def _addPanel(self) -> None:
        """As soon as the packages that it imports are there."""
        if self.panel is not None or Dependencies.missingRequirements():
            return
        from .Panel.Panel import Panel

        self.installButton.visible = False
        form = slicer.util.loadUI(self.resourcePath("UI/KidneyUNLS.ui"))
        self.layout.addWidget(form, 1)
        self.ui = slicer.util.childWidgetVariables(form)
        self.panel = Panel(self.ui, self.logic)

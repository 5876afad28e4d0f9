"""The module's widget: Slicer's hooks, passed on to the panel."""

from __future__ import annotations

from typing import Any

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget


class KidneyUNLSWidget(ScriptedLoadableModuleWidget):
    panel: Any = None

    def setup(self) -> None:
        from .Panel.Panel import Panel  # here, since it imports the engine

        super().setup()
        form = slicer.util.loadUI(self.resourcePath("UI/KidneyUNLS.ui"))
        self.layout.addWidget(form)
        self.ui = slicer.util.childWidgetVariables(form)
        self.panel = Panel(self.ui, slicer.mrmlScene)

    @property
    def logic(self) -> Any:
        """For scripts: a Logic on the same scene whose calls return when they are done."""
        from .Logic import KidneyUNLSLogic

        return KidneyUNLSLogic(slicer.mrmlScene)

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        if self.panel is not None:
            self.panel.cleanup()

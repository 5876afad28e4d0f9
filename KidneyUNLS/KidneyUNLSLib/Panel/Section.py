"""What every section of the panel can do."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import qt
import slicer

from .. import Browsing
from ..Nodes import Node
from ..State import RESULT, SERIES

if TYPE_CHECKING:
    from .Panel import Panel


class Section:
    def __init__(self, panel: Panel) -> None:
        self.panel, self.ui, self.logic = panel, panel.ui, panel.logic
        self._tips: dict[str, str] = {}

    def refresh(self) -> None:
        """Show the scene's state."""

    def on(self, widget: Any, action: Callable[[], object], signal: str = "clicked()") -> None:
        widget.connect(signal, self.panel.guarded(action))

    def enable(self, reason: str | None, *widgets: Any) -> None:
        """Enable the widgets, or disable them with the reason as their tooltip."""
        for widget in widgets:
            tip = self._tips.setdefault(widget.objectName, widget.toolTip)
            widget.enabled, widget.toolTip = not reason, reason or tip

    def select(self, selector: Any, node: Node | None) -> None:
        if selector.currentNode() is not node:  # setting it would close the open list
            selector.setCurrentNode(node)

    @property
    def whyBusy(self) -> str | None:
        return "Wait for the running step, or cancel it." if self.panel.runner.busy else None

    @property
    def whyNoSeries(self) -> str | None:
        return self.whyBusy or (None if self.logic.node(SERIES) else "Choose a series first.")

    @property
    def whyNoResult(self) -> str | None:
        return self.whyNoSeries or (None if self.hasResult else "Segment the series first.")

    @property
    def hasResult(self) -> bool:
        return self.logic.node(RESULT) is not None and self.logic.result().belongsTo(
            self.logic.node(SERIES)
        )

    def openSegmentEditor(self, segmentation: Node, segmentId: str | None = None) -> None:
        self.panel.player.stop()
        slicer.util.selectModule("SegmentEditor")
        editor = slicer.util.getModuleWidget("SegmentEditor").editor
        editor.setSegmentationNode(segmentation)
        editor.setSourceVolumeNode(Browsing.proxyOf(self.logic.series))
        if segmentId is not None:
            editor.setCurrentSegmentID(segmentId)

    def askForFolder(self, title: str) -> str:
        return str(qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), title))

    def askForFile(self, title: str, name: str, ending: str) -> tuple[Path, bool] | None:
        """Where to save, and whether the dialog has already asked about overwriting that file."""
        chosen = qt.QFileDialog.getSaveFileName(
            slicer.util.mainWindow(), title, name + ending, f"*{ending}"
        )
        if not chosen:
            return None
        if chosen.lower().endswith(ending):
            return Path(chosen), Path(chosen).exists()
        return Path(chosen + ending), False

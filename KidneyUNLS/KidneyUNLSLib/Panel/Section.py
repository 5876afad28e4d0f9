"""What every section of the panel is given, and can do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from kidney_unls.core.arrays import Array
from kidney_unls.core.labels import KEYS
from kidney_unls.core.segmentation import Settings

from ..Operations.Reviewing import Review
from ..Scene.FunctionNodes import FunctionNodes
from ..Scene.Nodes import Node
from ..Scene.SceneSeries import SceneSeries
from .Controller import Controller


@dataclass
class Snapshot:
    """The scene's state, read once for all sections."""

    busy: bool
    settings: Settings = field(default_factory=Settings)
    input: Node | None = None  # what Segment would run on
    series: SceneSeries | None = None
    readable: bool = False  # the scene is not of a newer version
    times: Array | None = None
    review: Review | None = None
    function: FunctionNodes | None = None
    measured: bool = False  # the numbers are those of the outlines as they are now
    fault: str | None = None  # what keeps the rest from being read

    @property
    def functionFlags(self) -> list[tuple[int | None, str]]:
        """Each with its kidney's label, if it is about one."""
        labels = {key: label for label, key in KEYS.items()}
        flags = self.function.flags if self.function and self.measured else []
        return [(labels.get(kidney or ""), text) for kidney, text in flags]

    @property
    def whyBusy(self) -> str | None:
        return _("Wait for the running step, or cancel it.") if self.busy else None

    @property
    def whyNoInput(self) -> str | None:
        return self.whyBusy or (None if self.input else _("Choose a series first."))

    @property
    def whyNoSeries(self) -> str | None:
        return self.whyNoInput or (None if self.series else _("Segment the series first."))

    @property
    def whyNoResult(self) -> str | None:
        return self.whyNoInput or (
            None if self.review else self.fault or _("Segment the series first.")
        )


class Section:
    def __init__(self, controller: Controller) -> None:
        self.controller, self.ui, self.logic = controller, controller.ui, controller.logic

    def refresh(self, state: Snapshot) -> None:
        """Show the scene's state."""

    def idle(self, state: Snapshot) -> None:
        """The panel is in view, and the worker is free."""

    def on(self, widget: Any, action: Callable[[], object], signal: str = "clicked()") -> None:
        widget.connect(signal, self.controller.guarded(action))

    def addMenu(self, button: Any) -> Any:
        button.setMenu(menu := qt.QMenu(button))
        return menu

    def addAction(self, menu: Any, name: str, text: str, action: Callable[[], object]) -> Any:
        """An item of a menu, which `ui` then knows by its name."""
        setattr(self.ui, f"{name}Action", item := menu.addAction(text))
        self.on(item, action, "triggered()")
        return item

    def openSegmentEditor(self, segmentation: Node, segmentId: str | None = None) -> None:
        self.controller.player.stop()
        slicer.util.selectModule("SegmentEditor")
        editor = slicer.util.getModuleWidget("SegmentEditor").editor
        editor.setSegmentationNode(segmentation)
        editor.setSourceVolumeNode(self.logic.images.proxy)
        if segmentId is not None:
            editor.setCurrentSegmentID(segmentId)


def enable(reason: str | None, *widgets: Any) -> None:
    """Enable the widgets, or disable them with the reason as their tooltip."""
    for widget in widgets:
        widget.whatsThis = widget.whatsThis or widget.toolTip
        widget.enabled, widget.toolTip = not reason, asTip(reason) if reason else widget.whatsThis


def asTip(text: str) -> str:
    """A tooltip may be taken for HTML, and this text may be the user's."""
    return f"<p>{escape(text)}</p>" if "<" in text else text


def say(label: Any, text: str) -> None:
    """A label takes room only while it has something to say."""
    label.text, label.visible = text, bool(text)


def fill(combo: Any, items: Sequence[str], current: int) -> None:
    """Unchanged items are left alone, or an open list would close."""
    if [combo.itemText(n) for n in range(combo.count)] != list(items):
        combo.clear()
        combo.addItems(list(items))
    if combo.currentIndex != current:
        combo.currentIndex = current

"""Keys that press the panel's buttons while it is in view. None is one of the slice views' own."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import qt
import slicer

from .Controller import Controller
from .KidneysSection import KidneysSection


class Shortcuts:
    def __init__(self, controller: Controller, kidneys: KidneysSection) -> None:
        ui, slider = controller.ui, controller.ui.frameSlider
        self._shortcuts: list[Any] = []
        buttons = {
            "Ctrl+Return": ui.segmentButton,
            "Space": ui.cineButton,
            "N": ui.flagButton,
            "M": ui.frameReviewedCheck,
            "Shift+M": ui.reviewedCheck,
            "Ctrl+Z": ui.undoButton,
            "Shift+Return": ui.nextButton,
        }
        for key, button in buttons.items():
            button.toolTip += f" ({key})"
            self._add(key, lambda button=button: button.click())
        self._add(",", lambda: slider.setValue(slider.value - 1))
        self._add(".", lambda: slider.setValue(slider.value + 1))
        for label in kidneys.rows:
            self._add(str(label), controller.guarded(partial(kidneys.goTo, label)))
        for key, name in {"C": "contour", "D": "draw", "I": "include", "X": "exclude"}.items():
            for row in kidneys.rows.values():
                getattr(row, f"{name}Button").toolTip += f" ({key})"
            self._add(
                key,
                lambda name=name: getattr(kidneys.rows[controller.kidney], f"{name}Button").click(),
            )
        self.enable(False)

    def enable(self, enabled: bool) -> None:
        for shortcut in self._shortcuts:
            shortcut.enabled = enabled

    def _add(self, key: str, action: Callable[..., object]) -> None:
        shortcut = qt.QShortcut(slicer.util.mainWindow())
        shortcut.setKey(qt.QKeySequence(key))
        shortcut.connect("activated()", action)
        self._shortcuts.append(shortcut)

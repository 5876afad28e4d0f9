"""Frame times, and the settings that absolute function needs. They belong to the series."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from typing import Any

import qt
from slicer.i18n import tr as _

from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.times import GIVEN_BY_USER
from kidney_unls.function.quantities import SETTINGS

from ..Scene.Nodes import Node
from .Controller import Controller
from .Section import Section, Snapshot, enable


class AcquisitionSection(Section):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self._shown: Node | None = None
        self._edits = self.ui.acquisitionEdits = {key: qt.QLineEdit() for key in SETTINGS}
        for key, setting in SETTINGS.items():
            title = f"{setting.name} ({setting.unit}):" if setting.unit else f"{setting.name}:"
            self.ui.acquisitionSection.layout().addRow(title, self._edits[key])
            self.on(self._edits[key], partial(self._setValue, key), "editingFinished()")
        self.on(self.ui.timesEdit, self._setTimes, "editingFinished()")

    def refresh(self, state: Snapshot) -> None:
        series, edits = state.series, {"times": self.ui.timesEdit, **self._edits}
        enable(None if series else state.whyNoSeries, *edits.values())
        given, read = {}, {}
        if series is not None and not state.fault:
            facts = series.facts
            given = {key: f"{value:g}" for key, value in series.notes("Acquisition").items()}
            read = {key: f"{value:g}" for key, value in asdict(facts.protocol).items() if value}
            if facts.time_source == GIVEN_BY_USER and facts.times_s is not None:
                given["times"] = " ".join(f"{time:g}" for time in facts.times_s)
        for key, edit in edits.items():
            if not edit.modified or self._shown is not (series and series.node):
                edit.text = given.get(key, "")
            if key in SETTINGS:
                fromFiles = _("{value}, from the files").format(value=read.get(key))
                edit.placeholderText = fromFiles if key in read else ""
        self._shown = series and series.node

    def _setTimes(self) -> None:
        if (text := _typed(self.ui.timesEdit)) is not None:
            self.logic.setFrameTimes(text or None)

    def _setValue(self, key: str) -> None:
        if (text := _typed(self._edits[key])) is not None:
            try:
                value = float(text.replace(",", ".")) if text else None
            except ValueError:
                raise KidneyUNLSError(_("Type a number, without its unit.")) from None
            self.logic.setAcquisition(**{key: value})


def _typed(edit: Any) -> str | None:
    """The new text, once: the signal comes again when a dialog takes the focus."""
    modified, edit.modified = edit.modified, False
    return edit.text.strip() if modified else None

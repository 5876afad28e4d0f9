"""Choosing or opening a series, and saying whose it is."""

from __future__ import annotations

from typing import Any

import slicer
from slicer.i18n import tr as _

from kidney_unls.core.account import Use
from kidney_unls.core.errors import KidneyUNLSError, ReadError

from ..Scene import Inputs
from ..Scene.Nodes import Node
from ..Scene.SceneSeries import SceneSeries
from . import Dialogs
from .Controller import Controller
from .Section import Section, Snapshot, asTip, enable, fill, say


class SeriesSection(Section):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        ui = self.ui
        self._ambiguous: Any = None  # an input that holds several series
        self._listed: list[Node] = []
        self._offered: list[Node] = []
        self._inToolbar: Node | None = None
        ui.openMenu = menu = self.addMenu(ui.openButton)
        title = _("Open a DCE series")
        self.addAction(
            menu,
            "openFolder",
            _("Folder..."),
            lambda: self._open(Dialogs.askForFolder(title, "input")),
        )
        self.addAction(
            menu,
            "openFile",
            _("File or zip..."),
            lambda: self._open(Dialogs.askToOpen(title, "input")),
        )
        self.addAction(menu, "another", _("Another series of this exam"), self._chooseAnother)
        self.addAction(menu, "sample", _("Simulated sample"), self._loadSample)
        self.on(ui.seriesCombo, self._select, "activated(int)")
        self.on(
            ui.choiceButton, lambda: self._open(self._ambiguous, ui.choiceCombo.currentIndex + 1)
        )

    def refresh(self, state: Snapshot) -> None:
        ui, self._listed = self.ui, self.logic.inputNodes()
        titles = [
            " \u2013 ".join(filter(None, [self.logic.whose(n), n.GetName()])) for n in self._listed
        ]
        fill(
            ui.seriesCombo,
            titles,
            self._listed.index(state.input) if state.input in self._listed else -1,
        )
        ui.choiceRow.visible = self._ambiguous is not None
        enable(state.whyBusy, ui.seriesCombo, ui.openButton, ui.choiceButton)
        ui.anotherAction.enabled, ui.seriesLabel.toolTip = False, ""
        if self._ambiguous is not None:
            say(ui.seriesLabel, _("That input holds several series. Choose the DCE series."))
        elif state.series is not None:
            self._describe(state.series)
        else:
            say(
                ui.seriesLabel,
                "" if state.input else _("Open a DCE series, or the simulated sample."),
            )
        browser = state.series and state.series.browser
        if browser is not self._inToolbar:
            self._inToolbar = browser
            if browser is not None:
                slicer.modules.sequences.showSequenceBrowser(browser)

    def idle(self, state: Snapshot) -> None:
        """Start on a dynamic series that is in view, or the only thing there is; but only once."""
        self._offered = [node for node in self._offered if node.GetScene() is not None]
        for node in [state.input] if state.input else self._listed:
            if state.series is None and Inputs.isDynamic(node) and node not in self._offered:
                self._offered.append(node)
                steps = self.logic.selectSeries.steps(node)
                self.controller.start(
                    _("Reading the series"),
                    steps,
                    lambda sequence: self.logic.setUpViews(layout=False),
                    Dialogs.describe,
                )
                return

    def _describe(self, series: SceneSeries) -> None:
        try:
            facts = series.facts
        except KidneyUNLSError as error:
            say(self.ui.seriesLabel, str(error))
            return
        size, times = " \u00d7 ".join(map(str, series.shape[:0:-1])), facts.times_s
        if facts.frames == 1:
            text = _("One frame of {size}.")
        elif times is None:
            text = _("{frames} frames of {size}. Frame times unknown: type them below.")
        else:
            text = _("{frames} frames of {size} in {seconds:.0f} s.")
        text = text.format(
            frames=facts.frames, size=size, seconds=0 if times is None else times[-1]
        )
        lines, left = (
            facts.account.lines(),
            [e for e in facts.account.entries if e.use is Use.LEFT_OUT],
        )
        shown = [line for line in lines if line not in [entry.sentence() for entry in left]]
        self.ui.anotherAction.enabled = bool(left and self.logic.examOf(series.node))
        if left:
            shown.append(_("{count} left out: point here for the reasons.").format(count=len(left)))
        say(self.ui.seriesLabel, " ".join([text, *shown]))
        source = (
            [_("Frame times: {source}.").format(source=facts.time_source)]
            if facts.time_source
            else []
        )
        self.ui.seriesLabel.toolTip = asTip("\n".join([*source, *lines]))

    def _select(self) -> None:
        steps = self.logic.selectSeries.steps(self._listed[self.ui.seriesCombo.currentIndex])
        self.controller.start(_("Reading the series"), steps, self._onSelected)

    def _chooseAnother(self) -> None:
        self._ambiguous = self.logic.examOf(self.logic.series)
        entries = sorted(self.logic.images.facts.account.entries, key=lambda entry: entry.number)
        fill(self.ui.choiceCombo, [entry.title() for entry in entries], 0)

    def _loadSample(self) -> None:
        self.controller.start(_("Simulating"), self.logic.loadSample.steps(), self._onSelected)

    def _open(self, path: Any, number: int | None = None) -> None:
        def onError(error: Exception) -> None:
            if isinstance(error, ReadError) and error.choices:
                self._ambiguous = path
                fill(self.ui.choiceCombo, error.choices, 0)
            else:
                Dialogs.showError(error)

        if path is not None:
            steps = self.logic.loadSeries.steps(path, number)
            self.controller.start(_("Reading the series"), steps, self._onSelected, onError)

    def _onSelected(self, sequence: Node) -> None:
        self._ambiguous = None
        self.logic.setUpViews()

"""The worklist: a folder of studies, or a batch's results, reviewed one after another."""

from __future__ import annotations

from pathlib import Path

from slicer.i18n import tr as _

from kidney_unls.io.layout import SUMMARY

from . import Dialogs
from .Controller import Controller
from .Section import Section, Snapshot, enable, fill


class WorklistSection(Section):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        ui = self.ui
        self._statuses = {
            "doubtful": _("flagged"),
            "no kidney": _("no kidney"),
            "failed": _("failed"),
            "ok": _("no flag"),
            "new": _("new"),
            "saved": _("saved"),
            "reviewed": _("reviewed"),
        }
        self.addAction(ui.openMenu, "worklist", _("Worklist..."), self._open)
        self.on(
            ui.worklistCombo, lambda: self._show(ui.worklistCombo.currentIndex), "activated(int)"
        )
        self.on(ui.previousButton, lambda: self._show(ui.worklistCombo.currentIndex - 1))
        self.on(ui.nextButton, lambda: self._show(ui.worklistCombo.currentIndex + 1))
        self.on(ui.closeWorklistButton, lambda: self._show(-1))

    def refresh(self, state: Snapshot) -> None:
        ui, worklist = self.ui, self.logic.worklist
        ui.worklistRow.visible = worklist is not None
        why = state.whyBusy or (None if worklist else _("Open a worklist first."))
        enable(why, ui.worklistCombo, ui.nextButton, ui.closeWorklistButton)
        if worklist is not None:
            count, form = len(worklist.studies), _("{number} of {count}, {status}: {name}")
            titles = [
                form.format(
                    number=n, count=count, status=self._statuses[one.status], name=one.source.name
                )
                for n, one in enumerate(worklist.studies, 1)
            ]
            fill(ui.worklistCombo, titles, worklist.number)
            enable(
                why or (None if worklist.number else _("This is the first study.")),
                ui.previousButton,
            )
            ui.nextButton.text = (
                _("Save and next") if worklist.number + 1 < count else _("Save and finish")
            )

    def _open(self) -> None:
        studies = Dialogs.askForFolder(
            _("Choose a folder of studies, or a batch's results"), "input"
        )
        if studies is None:
            return
        results: Path | None
        if any(studies.glob(f"*/{SUMMARY}")):
            results, studies = (
                studies,
                Dialogs.askForFolder(_("Choose the folder of its studies"), "input"),
            )
        else:
            results = Dialogs.askForFolder(_("Choose the folder for their results"), "output")
        if studies and results:
            steps = self.logic.openWorklist.steps(studies, results)
            self.controller.start(_("Listing the studies"), steps, lambda listed: self._show(0))

    def _show(self, number: int) -> None:
        """A number outside the list closes it."""
        worklist = self.logic.worklist
        if worklist is not None and number in range(len(worklist.studies)):
            steps = self.logic.openStudy.steps(number)
            self.controller.start(_("Opening the study"), steps, lambda result: self._onOpened())
        else:
            self.controller.start(_("Saving the review"), self.logic.closeWorklist.steps())

    def _onOpened(self) -> None:
        self.logic.setUpViews()
        if any(flag.label for flag in self.logic.review().flags):
            self.logic.goToNextFlag()

"""What the reader adds to the report. It is kept with the series, so it never heads another's."""

from __future__ import annotations

from slicer.i18n import tr as _

from kidney_unls.io.layout import SUMMARY
from kidney_unls.io.sources import natural_order

from . import Dialogs
from .Controller import Controller
from .Section import Section, Snapshot, enable


class ReportSection(Section):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        ui, keep = self.ui, self.logic.setReportText
        self.on(ui.labelEdit, lambda: keep(label=ui.labelEdit.text), "textEdited(QString)")
        self.on(ui.readerEdit, lambda: keep(reader=ui.readerEdit.text), "textEdited(QString)")
        self.on(
            ui.impressionEdit, lambda: keep(impression=ui.impressionEdit.plainText), "textChanged()"
        )
        self.on(ui.identifiedCheck, lambda: keep(identified=ui.identifiedCheck.checked))
        self.on(ui.followUpButton, self._followUp)

    def refresh(self, state: Snapshot) -> None:
        ui, series = self.ui, state.series
        notes = series.notes("Report") if series else {}
        why = None if series else state.whyNoSeries
        enable(why, ui.labelEdit, ui.readerEdit, ui.impressionEdit)
        known = series and self.logic.patientOf(series.node)
        enable(why or (None if known else _("No DICOM headers are at hand.")), ui.identifiedCheck)
        ui.identifiedCheck.checked = bool(known and notes.get("identified"))
        enable(state.whyNoResult, ui.followUpButton)
        for edit, name, key in (
            (ui.labelEdit, "text", "label"),
            (ui.readerEdit, "text", "reader"),
            (ui.impressionEdit, "plainText", "impression"),
        ):
            if getattr(edit, name) != notes.get(key, ""):  # or the cursor would jump
                setattr(edit, name, notes.get(key, ""))

    def _followUp(self) -> None:
        title = _("Choose an earlier study's results, or a folder of this patient's results")
        if (folder := Dialogs.askForFolder(title, "output")) is None:
            return
        inside = sorted(
            (file.parent for file in folder.glob(f"[!.]*/{SUMMARY}")), key=natural_order
        )
        others = [folder] if (folder / SUMMARY).exists() or not inside else inside
        if path := Dialogs.askToSave(_("Save the follow-up"), "follow-up", ".html"):
            self.controller.startWriting(
                lambda overwrite: self.logic.writeFollowUp.steps(others, path, overwrite),
                Dialogs.openFile,
            )

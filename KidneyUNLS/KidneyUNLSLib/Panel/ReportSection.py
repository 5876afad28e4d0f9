"""What the reader adds to the report. It is kept with the series, so it never heads another's."""

from __future__ import annotations

from slicer.i18n import tr as _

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

    def refresh(self, state: Snapshot) -> None:
        ui, series = self.ui, state.series
        notes = series.notes("Report") if series else {}
        why = None if series else state.whyNoSeries
        enable(why, ui.labelEdit, ui.readerEdit, ui.impressionEdit)
        known = series and self.logic.patientOf(series.node)
        enable(why or (None if known else _("No DICOM headers are at hand.")), ui.identifiedCheck)
        ui.identifiedCheck.checked = bool(known and notes.get("identified"))
        ui.followUpButton.visible = False
        for edit, name, key in (
            (ui.labelEdit, "text", "label"),
            (ui.readerEdit, "text", "reader"),
            (ui.impressionEdit, "plainText", "impression"),
        ):
            if getattr(edit, name) != notes.get(key, ""):  # or the cursor would jump
                setattr(edit, name, notes.get(key, ""))

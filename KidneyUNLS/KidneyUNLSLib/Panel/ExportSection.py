"""The report, the results folder, and labelmaps."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _

from . import Dialogs
from .Controller import Controller
from .Section import Section, Snapshot, enable, say


class ExportSection(Section):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        ui = self.ui
        self._said: tuple[object, str] = None, ""  # the result that it was said of, and the words
        self.on(ui.reportButton, self._report)
        self.on(ui.resultsButton, lambda: self._saveAll(()))
        self.on(ui.caseButton, self._saveCase)
        menu = self.addMenu(ui.exportButton)
        self._addFormats(menu.addMenu(_("Labelmaps of all frames")), "all")
        self._addFormats(menu.addMenu(_("Labelmap of this frame")), "one")
        menu.addSeparator()
        for name, text, extras in (
            (
                "dicom",
                _("Save all, with DICOM objects..."),
                ["dicom-seg", "dicom-sr", "dicom-maps"],
            ),
            ("motion", _("Save all, with the motion-corrected series..."), ["motion-corrected"]),
        ):
            self.addAction(menu, name, text, partial(self._saveAll, extras))

    def refresh(self, state: Snapshot) -> None:
        ui, why = self.ui, state.whyNoResult
        enable(why, ui.reportButton, ui.resultsButton, ui.exportButton)
        reviewed = state.review and state.review.reviewed
        enable(why or (None if reviewed else _("Mark a frame as reviewed first.")), ui.caseButton)
        said, text = self._said
        say(ui.exportLabel, text if state.review and said is self.logic.resultNode else "")

    def _addFormats(self, menu: Any, frames: str) -> None:
        for name, text, ending in (
            ("Nifti", "NIfTI (.nii.gz)...", ".nii.gz"),
            ("Nrrd", "NRRD (.nrrd)...", ".nrrd"),
            ("Sequence", _("Slicer sequence (.seq.nrrd)..."), ".seq.nrrd"),
            ("Segmentation", _("Slicer segmentation (.seg.nrrd)..."), ".seg.nrrd"),
            ("Scene", _("Into the scene"), None),
        ):
            self.addAction(
                menu, frames + name, text, partial(self._export, ending, frames == "one")
            )

    def _export(self, ending: str | None, oneFrame: bool) -> None:
        self.controller.player.stop()
        logic, result = self.logic, self.logic.resultNode
        frame = logic.frame if oneFrame else None
        if ending is None:
            self.controller.start(
                _("Exporting"),
                logic.exportToScene.steps(result, frame),
                lambda node: self._say(
                    _('Added "{name}" to the scene.').format(name=node.GetName())
                ),
            )
        elif path := Dialogs.askToSave(_("Export labelmaps"), self._name("labels"), ending):
            self.controller.startWriting(
                lambda overwrite: logic.exportLabelmaps.steps(result, path, frame, overwrite),
                lambda paths: self._onWritten(*paths),
            )

    def _report(self) -> None:
        def onWritten(path: Path) -> None:
            self._onWritten(path)
            Dialogs.openFile(path)

        if path := Dialogs.askToSave(_("Save the report"), self._name("report"), ".html"):
            self.controller.startWriting(
                lambda overwrite: self.logic.writeReport.steps(path, overwrite=overwrite), onWritten
            )

    def _saveAll(self, extras: Collection[str]) -> None:
        if folder := Dialogs.askForFolder(_("Choose a folder for the results"), "output"):
            self.controller.startWriting(
                lambda overwrite: self.logic.exportResults.steps(folder, overwrite, extras),
                self._onWritten,
            )

    def _saveCase(self) -> None:
        if folder := Dialogs.askForFolder(_("Choose the folder of training cases"), "cases"):
            self.controller.startWriting(
                lambda overwrite: self.logic.saveTrainingCase.steps(folder, overwrite),
                self._onWritten,
            )

    def _name(self, stem: str) -> str:
        return f"{stem}-{self.logic.images.tag}".rstrip("-")

    def _onWritten(self, first: Path, *more: Path) -> None:
        text = _("Wrote {name} and {count} more.") if more else _("Wrote {name}.")
        self._say(text.format(name=first.name, count=len(more)))

    def _say(self, text: str) -> None:
        self._said = self.logic.resultNode, text

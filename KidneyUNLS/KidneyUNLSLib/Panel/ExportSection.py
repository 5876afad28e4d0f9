"""6. Export labelmaps."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ..State import RESULT
from .Section import Section

if TYPE_CHECKING:
    from .Panel import Panel

_ENDINGS = (".nii.gz", ".nrrd", ".seq.nrrd", ".seg.nrrd", None)  # as listed; the last is the scene


class ExportSection(Section):
    def __init__(self, panel: Panel) -> None:
        super().__init__(panel)
        self.on(self.ui.exportButton, self._export)
        self.on(self.ui.caseButton, self._saveCase)

    def refresh(self) -> None:
        ui, why = self.ui, self.whyNoResult
        self.enable(why, ui.exportButton)
        self.enable(
            why
            or (
                None
                if self.logic.result().reviewedFrames()
                else "Mark at least one frame as reviewed first."
            ),
            ui.caseButton,
        )
        if why:
            ui.exportLabel.text = ""
        ui.exportLabel.visible = bool(ui.exportLabel.text)

    def _export(self) -> None:
        self.panel.player.stop()
        ending, result = _ENDINGS[self.ui.formatCombo.currentIndex], self.logic.node(RESULT)
        frame = self.logic.frame if self.ui.framesCombo.currentIndex else None
        if ending is None:
            self.panel.start(
                "Exporting",
                lambda: self.logic.exportToScene(result, frame),
                lambda node: self._say(f'Added "{node.GetName()}" to the scene.'),
            )
        elif chosen := self.askForFile("Export labelmaps", "labels", ending):
            path, confirmed = chosen
            numbered = ending == ".seg.nrrd" and frame is None  # the dialog did not see those names
            self.panel.startWriting(
                lambda overwrite: self.logic.exportLabelmaps(result, path, frame, overwrite),
                self._onWritten,
                confirmed and not numbered,
            )

    def _saveCase(self) -> None:
        if folder := self.askForFolder("Choose the folder of training cases"):
            self.panel.startWriting(
                lambda overwrite: self.logic.saveTrainingCase(folder, overwrite),
                lambda case: self._onWritten([case]),
            )

    def _onWritten(self, paths: list[Path]) -> None:
        self._say(
            f"Wrote {paths[0].name}" + (f" and {len(paths) - 1} more." if len(paths) > 1 else ".")
        )

    def _say(self, text: str) -> None:
        self.ui.exportLabel.text = text

"""1. Series."""

from __future__ import annotations

from typing import TYPE_CHECKING

import qt
import slicer

from kidney_unls.core.errors import KidneyUNLSError, ReadError

from .. import SceneSeries
from ..Nodes import Node
from ..State import SERIES
from .Section import Section

if TYPE_CHECKING:
    from .Panel import Panel

_FRAME_CLASS = "vtkMRMLScalarVolumeNode"


class SeriesSection(Section):
    def __init__(self, panel: Panel) -> None:
        super().__init__(panel)
        ui = self.ui
        self._ambiguous = ""  # an input that holds several series
        self._offered: list[Node] = []
        self._shown: Node | None = None
        ui.seriesSelector.nodeTypes = ["vtkMRMLSequenceNode", _FRAME_CLASS]
        ui.seriesSelector.hideChildNodeTypes = [
            "vtkMRMLLabelMapVolumeNode",
            "vtkMRMLVectorVolumeNode",
        ]
        ui.seriesSelector.addAttribute("vtkMRMLSequenceNode", "DataNodeClassName", _FRAME_CLASS)
        ui.seriesSelector.setMRMLScene(panel.scene)
        # Unlike currentNodeChanged, this signal does not come when nodes are added or removed.
        self.on(
            ui.seriesSelector,
            lambda: self._select(ui.seriesSelector.currentNode()),
            "nodeActivated(vtkMRMLNode*)",
        )
        self.on(ui.openFolderButton, lambda: self._open(self.askForFolder("Open a DCE series")))
        self.on(
            ui.openFileButton,
            lambda: self._open(
                qt.QFileDialog.getOpenFileName(slicer.util.mainWindow(), "Open a DCE series")
            ),
        )
        self.on(
            ui.choiceButton, lambda: self._open(self._ambiguous, ui.choiceCombo.currentIndex + 1)
        )
        self.on(
            ui.sampleButton,
            lambda: panel.start("Simulating", self.logic.loadSample, self._onSelected),
        )
        self.on(ui.viewsButton, self.logic.setUpViews)
        self.on(ui.timesEdit, self._setTimes, "editingFinished()")

    def refresh(self) -> None:
        ui, series = self.ui, self.logic.node(SERIES)
        if not self.whyBusy:
            self.select(ui.seriesSelector, series)
        if series is not self._shown:
            self._shown, ui.timesEdit.text = series, ""
        ui.choiceRow.visible = bool(self._ambiguous)
        self.enable(
            self.whyBusy,
            ui.seriesSelector,
            ui.openFolderButton,
            ui.openFileButton,
            ui.sampleButton,
            ui.choiceButton,
        )
        self.enable(self.whyNoSeries, ui.viewsButton, ui.timesEdit)
        if self._ambiguous:
            ui.seriesLabel.text = "That input holds several series. Choose the DCE series above."
        else:
            ui.seriesLabel.text = (
                _describe(series) if series else "Choose a series, open one, or load the sample."
            )
        if series is None and self.panel.entered and not self.whyBusy:
            self._offerOne()

    def _offerOne(self) -> None:
        """If the scene holds a dynamic series, start on it; but only once, if that fails."""
        scene = self.panel.scene
        sequences = [
            node
            for node in scene.GetNodesByClass("vtkMRMLSequenceNode")
            if node.GetDataNodeClassName() == _FRAME_CLASS
        ]
        self._offered = [node for node in self._offered if node.GetScene() is not None]
        for node in (*sequences, *scene.GetNodesByClass("vtkMRMLMultiVolumeNode")):
            if node not in self._offered:
                self._offered.append(node)
                task = self.logic.selectSeries(node)
                task.onDone, task.onError = self._onSelected, lambda _: None
                return

    def _select(self, node: Node | None) -> None:
        if node is not None:
            self.panel.start(
                "Reading the series", lambda: self.logic.selectSeries(node), self._onSelected
            )

    def _open(self, path: str, number: int | None = None) -> None:
        def onError(error: Exception) -> None:
            if not (isinstance(error, ReadError) and error.choices):
                self.panel.showError(error)
                return
            self._ambiguous = path
            self.ui.choiceCombo.clear()
            self.ui.choiceCombo.addItems(list(error.choices))

        if path and (
            task := self.panel.start(
                "Reading the series", lambda: self.logic.loadSeries(path, number), self._onSelected
            )
        ):
            task.onError = onError

    def _onSelected(self, _: Node) -> None:
        self._ambiguous = ""
        self.logic.setUpViews()
        self.logic.startContour()

    def _setTimes(self) -> None:
        if not self.ui.timesEdit.modified:
            return
        self.ui.timesEdit.modified = False  # the signal comes again when a dialog takes the focus
        words = [
            word.strip(",").replace(",", ".")
            for word in self.ui.timesEdit.text.replace(";", " ").split()
        ]
        try:
            self.logic.setFrameTimes([float(word) for word in words] or None)
        except ValueError as error:
            raise KidneyUNLSError(
                "Type the seconds between frames, or each frame's time, separated by spaces."
            ) from error
        self.panel.remeasure()


def _describe(series: Node) -> str:
    frames, *size = SceneSeries.shapeOf(series)
    times, source = SceneSeries.timesOf(series)
    duration = (
        "Frame times unknown."
        if times is None
        else f"{times[-1] - times[0]:.0f} s (times: {source})."
    )
    voxels = " \u00d7 ".join(map(str, size[::-1]))
    return f"{frames} frames of {voxels}. {duration}" if frames > 1 else f"One frame of {voxels}."

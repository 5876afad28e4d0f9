"""What the panel's sections share: the Logic, the worker, errors and refreshing."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any

import qt
import slicer
import vtk

from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.io.staging import AlreadyExistsError

from .. import Browsing, Contours, Dependencies
from ..Logic import KidneyUNLSLogic
from ..Nodes import Node
from ..Player import Player
from ..State import SERIES
from ..WorkerRunner import Task, WorkerRunner
from .ExportSection import ExportSection
from .FunctionSection import FunctionSection
from .ReviewSection import ReviewSection
from .SegmentSection import SegmentSection
from .SeriesSection import SeriesSection


class Panel:
    def __init__(self, ui: Any, scene: Node) -> None:
        self.ui, self.scene, self.entered = ui, scene, False
        self.runner = WorkerRunner(self._showProgress, self.refreshSoon, self.showError)
        self.logic = KidneyUNLSLogic(scene, self.runner)
        self.refreshing = False  # widgets are being set from the scene, not by the user
        self._watched: dict[tuple[str, int], tuple[Node, int]] = {}
        self._refreshTimer = qt.QTimer()
        self._refreshTimer.setSingleShot(True)
        self._refreshTimer.connect("timeout()", self._refresh)

        self.segmenting = SegmentSection(self)
        self.player = Player(
            self.logic, self.runner, self.refreshSoon, self.segmenting.onPlayed, self.showError
        )
        self._sections = [
            SeriesSection(self),
            self.segmenting,
            ReviewSection(self),
            ExportSection(self),
            FunctionSection(self),
        ]
        ui.cancelButton.connect("clicked()", self.runner.cancel)
        self.watch("scene", scene, scene.StartCloseEvent, self._onSceneClosing)
        self.watch("import", scene, scene.EndImportEvent, self.guarded(self._showResult))
        for event in (
            scene.EndCloseEvent,
            scene.EndImportEvent,
            scene.NodeAddedEvent,
            scene.NodeRemovedEvent,
        ):
            self.watch("scene", scene, event, self.refreshSoon)
        self._refresh()

    def enter(self) -> None:
        self.entered = True
        if not Dependencies.missingRequirements():
            self.runner.startWorker()
        self.refreshSoon()

    def exit(self) -> None:
        self.entered = False
        self.player.stop()

    def cleanup(self) -> None:
        self.player.stop()
        self.runner.cancel()
        self._refreshTimer.stop()
        for node, tag in self._watched.values():
            node.RemoveObserver(tag)

    def start(
        self,
        title: str,
        operation: Callable[[], Task],
        onDone: Callable[[Any], object] | None = None,
    ) -> Task | None:
        """Begin a Logic operation, with progress and Cancel."""
        if not self._haveDependencies():
            return None
        self.player.stop()
        task = operation()
        task.onDone = onDone
        self._showProgress(title, 0)
        self._refresh()
        return task

    def startWriting(
        self,
        operation: Callable[[bool], Task],
        onDone: Callable[[Any], object],
        overwrite: bool = False,
    ) -> None:
        """Begin an operation that takes `overwrite`, and ask if it meets existing files."""

        def onError(error: Exception) -> None:
            if not isinstance(error, AlreadyExistsError):
                self.showError(error)
            elif _message(f"{error.path} exists already. Overwrite it?", question=True):
                self.startWriting(operation, onDone, overwrite=True)

        if task := self.start("Writing", lambda: operation(overwrite), onDone):
            task.onError = onError

    def remeasure(self) -> None:
        """Bring the function up to date, if it has been measured."""
        if self.segmenting.hasResult and self.logic.functionNodes().frame is not None:
            self.start("Measuring function", self.logic.measureFunction)

    def draw(self, curve: Node, onDrawn: Callable[[], object] | None = None) -> None:
        """Let the user click a curve's points."""
        interaction = self.scene.GetNodeByID("vtkMRMLInteractionNodeSingleton")

        def onModeChanged() -> None:
            if not Contours.isDrawing(self.scene):
                self.watch("drawing", None, interaction.InteractionModeChangedEvent, onModeChanged)
                if onDrawn and curve.GetNumberOfDefinedControlPoints() > 2:
                    qt.QTimer.singleShot(0, self.guarded(onDrawn))

        self.watch("drawing", None, interaction.InteractionModeChangedEvent, onModeChanged)
        Contours.startDrawing(curve)
        self.watch("drawing", interaction, interaction.InteractionModeChangedEvent, onModeChanged)

    def showError(self, error: Exception) -> None:
        text = str(error)
        if not isinstance(error, KidneyUNLSError):
            logging.error("KidneyUNLS failed", exc_info=error)
            text = "KidneyUNLS met a fault of its own. Your results are unchanged. Please report it, with Slicer's log."
        self.refreshSoon()
        _message(text)

    def guarded(self, action: Callable[[], object]) -> Callable[[], None]:
        """A slot for something that the user does."""

        def slot() -> None:
            if self.refreshing:
                return
            try:
                action()
            except KidneyUNLSError as error:
                self.showError(error)
            self.refreshSoon()

        return slot

    def watch(
        self, role: str, node: Node | None, event: int, callback: Callable[[], object]
    ) -> None:
        """Observe whichever node now has this role, in place of the one that had it."""
        before, tag = self._watched.get((role, event), (None, 0))
        if before is node:
            return
        if before is not None:
            before.RemoveObserver(tag)
            del self._watched[role, event]
        if node is not None:
            self._watched[role, event] = node, node.AddObserver(event, lambda *_: callback())

    def refreshSoon(self) -> None:
        self._refreshTimer.start(0)

    def _refresh(self) -> None:
        if self.scene.IsBatchProcessing() or self.scene.IsClosing():
            self._refreshTimer.start(100)
            return
        self.refreshing = True
        try:
            series, modified = self.logic.node(SERIES), vtk.vtkCommand.ModifiedEvent
            if series is None:
                self.player.stop()
            self.watch("state", self.logic.parameterNode, modified, self.refreshSoon)
            self.watch(
                "browser", series and Browsing.findBrowser(series), modified, self.refreshSoon
            )
            self.ui.progressRow.visible = self.runner.busy
            for section in self._sections:
                section.refresh()
        except KidneyUNLSError as error:
            self.ui.seriesLabel.text = str(error)
        finally:
            self.refreshing = False

    def _showResult(self) -> None:
        """A scene that was saved during the animation has its result hidden."""
        if not self.player.active:
            self.logic.showIterate(None)

    def _onSceneClosing(self) -> None:
        self.player.stop()
        self.runner.abandon()

    def _showProgress(self, step: str, done: float) -> None:
        self.ui.progressBar.format = f"{step}: %p%"
        self.ui.progressBar.value = round(100 * done)

    def _haveDependencies(self) -> bool:
        if not (missing := Dependencies.missingRequirements()):
            return True
        question = (
            f"KidneyUNLS needs these Python packages: {', '.join(missing)}.\n\n"
            "Download and install them now? This is needed once, and changes none of Slicer's own."
        )
        if not slicer.util.confirmOkCancelDisplay(question):
            return False
        try:
            Dependencies.install(missing)
        except Exception as error:
            logging.exception("KidneyUNLS could not install its packages")
            raise KidneyUNLSError(
                "The packages could not be installed. Check the internet connection, "
                "or install them offline as the manual describes."
            ) from error
        return True


def _message(text: str, question: bool = False) -> bool:
    """Slicer's own dialogs also log their text, and this may name a patient's folder."""
    box = qt.QMessageBox(slicer.util.mainWindow())
    box.setIcon(qt.QMessageBox.Warning)
    box.setWindowTitle("KidneyUNLS")
    box.setTextFormat(qt.Qt.PlainText)
    box.setText(text)
    if question:
        box.setStandardButtons(qt.QMessageBox.Yes | qt.QMessageBox.No)
        box.setDefaultButton(qt.QMessageBox.No)
    answer = box.exec_()
    box.deleteLater()
    return bool(answer == qt.QMessageBox.Yes)

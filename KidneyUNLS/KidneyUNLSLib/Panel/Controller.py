"""What the panel's sections share: the Logic, the worker, the mouse, and errors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from kidney_unls.core.labels import RIGHT
from kidney_unls.io.staging import AlreadyExistsError
from kidney_unls.worker.contour_jobs import Iterate

from ..Logic import KidneyUNLSLogic
from ..Operations.Steps import Steps
from ..Scene import Placing
from ..Scene.Nodes import Node
from . import Dialogs
from .Player import Player
from .WorkerRunner import Task, WorkerRunner

_MOST_FILES_LISTED = 12


class Controller:
    def __init__(self, ui: Any, logic: KidneyUNLSLogic, refresh: Callable[[], None]) -> None:
        self.ui, self.logic = ui, logic
        self.entered = False
        self.kidney = RIGHT  # the one that the keys act on
        self.refreshing = False  # widgets are being set from the scene, not by the user
        self.placing: tuple[Any, str] | None = (
            None  # the button and the hint, while points are clicked
        )
        self.runner = WorkerRunner(self._showProgress, self.refreshSoon, _confirmLabel)
        self.player = Player(logic, self.refreshSoon)
        self._watched: dict[tuple[str, int], tuple[Node, int]] = {}
        self._refreshTimer = qt.QTimer()
        self._refreshTimer.setSingleShot(True)
        self._refreshTimer.connect("timeout()", refresh)

    @property
    def atRest(self) -> bool:
        """No task runs, and no refresh is due that could start one."""
        return self.runner.task is None and not self._refreshTimer.active

    def cleanup(self) -> None:
        self.player.stop()
        self.runner.cancel()
        for node, tag in self._watched.values():
            node.RemoveObserver(tag)
        self._refreshTimer.stop()

    def refreshSoon(self, milliseconds: int = 0) -> None:
        self._refreshTimer.start(milliseconds)

    def start[T](
        self,
        title: str,
        steps: Steps[T],
        onDone: Callable[[T], object] | None = None,
        onError: Callable[[Exception], object] = Dialogs.showError,
        *,
        quiet: bool = False,
    ) -> None:
        """Begin an operation, with progress and Cancel. A `quiet` one gives way to any other."""
        if not quiet:
            self.player.stop()
        done = onDone and (lambda value: self.guarded(lambda: onDone(value))())
        self.runner.run(Task(steps, title, done, onError, quiet))

    def startWriting[T](
        self,
        steps: Callable[[bool], Steps[T]],
        onDone: Callable[[T], object],
        overwrite: bool = False,
    ) -> None:
        """Begin an operation that takes `overwrite`; and ask, if it would replace earlier output."""

        def onError(error: Exception) -> None:
            if not isinstance(error, AlreadyExistsError):
                Dialogs.showError(error)
                return
            names = [path.name for path in error.paths[:_MOST_FILES_LISTED]]
            if more := len(error.paths) - len(names):
                names.append(_("and {count} more").format(count=more))
            question = _("Replace or remove this earlier output in {folder}?")
            if Dialogs.confirm("\n".join([question.format(folder=error.paths[0].parent), *names])):
                self.startWriting(steps, onDone, overwrite=True)

        self.start(_("Writing"), steps(overwrite), onDone, onError)

    def watchRun(self, label: int | None, paused: bool = False) -> None:
        """Play the run that gave a kidney, or all; unless the user moves on before it is ready."""
        shown = self.logic.resultNode, self.logic.frame

        def onDone(iterates: list[Iterate]) -> None:
            if (
                self.entered
                and not self.placing
                and shown == (self.logic.resultNode, self.logic.frame)
            ):
                self.player.start(iterates, label)
                if paused:
                    self.player.toggle()

        self.start(
            _("Level set"), self.logic.watch.steps(label), onDone, Dialogs.describe, quiet=True
        )

    def offerToWatch(self, label: int | None) -> None:
        if self.ui.watchCheck.checked and self.entered:
            self.watchRun(label)

    def place(
        self, node: Node, hint: str, onPlaced: Callable[[], object], button: Any = None
    ) -> None:
        """Let the user click a node's points. `onPlaced` follows, even if they have clicked none."""
        self.stopPlacing()
        self.player.stop()
        interaction = Placing.interactionNode(self.logic.scene)

        def onModeChanged() -> None:
            if not Placing.isPlacing(self.logic.scene):
                self.watch("placing", None, interaction.InteractionModeChangedEvent, onModeChanged)
                self.placing = None
                qt.QTimer.singleShot(0, self.guarded(lambda: node.GetScene() and onPlaced()))

        Placing.startPlacing(node)
        self.placing = button, hint
        self.watch("placing", interaction, interaction.InteractionModeChangedEvent, onModeChanged)

    def stopPlacing(self) -> None:
        if self.placing is not None:
            Placing.stopPlacing(self.logic.scene)

    def guarded(self, action: Callable[[], object]) -> Callable[[], None]:
        """A slot for something that the user does."""

        def slot() -> None:
            if self.refreshing:
                return
            try:
                action()
            except Exception as error:  # noqa: BLE001  it is shown to the user
                Dialogs.showError(error)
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

    def _showProgress(self, step: str, done: float) -> None:
        self.ui.progressBar.format = f"{step}: %p%"
        self.ui.progressBar.value = round(100 * done)


def _confirmLabel(conflict: str) -> bool:
    return Dialogs.confirm(
        _("{conflict}\n\nGo on? The report will say so.").format(conflict=conflict)
    )

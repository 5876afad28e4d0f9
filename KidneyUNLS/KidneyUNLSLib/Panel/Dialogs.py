"""Messages and file dialogs. Slicer's own also log their text, which may name a patient."""

from __future__ import annotations

import logging
from pathlib import Path

import qt
import slicer

from kidney_unls.core.errors import KidneyUNLSError, explain, safe_traceback

_folders: dict[str, str] = {}  # the last one of each kind; not stored, since it may be a patient's


def showError(error: Exception) -> None:
    _message(describe(error), qt.QMessageBox.Ok)


def describe(error: Exception) -> str:
    """The cause in words. What was unexpected also goes to Slicer's log, without identifiers."""
    trace = (
        getattr(error, "trace", None)
        if isinstance(error, KidneyUNLSError)
        else safe_traceback(error)
    )
    if trace:
        logging.error("KidneyUNLS failed.\n%s", trace)
    return explain(error)


def confirm(question: str) -> bool:
    return _message(question, qt.QMessageBox.Yes | qt.QMessageBox.No) == qt.QMessageBox.Yes


def askForFolder(title: str, kind: str) -> Path | None:
    window = slicer.util.mainWindow()
    return _remember(kind, qt.QFileDialog.getExistingDirectory(window, title, _folder(kind)))


def askToOpen(title: str, kind: str) -> Path | None:
    window = slicer.util.mainWindow()
    return _remember(kind, qt.QFileDialog.getOpenFileName(window, title, _folder(kind)))


def askToSave(title: str, name: str, ending: str) -> Path | None:
    """It does not ask about overwriting: only the writer knows all that would be replaced."""
    start, options = (
        Path(_folder("output"), name + ending),
        qt.QFileDialog.DontConfirmOverwrite,
    )
    window = slicer.util.mainWindow()
    chosen = qt.QFileDialog.getSaveFileName(window, title, str(start), f"*{ending}", "", options)
    if chosen and not chosen.lower().endswith(ending):
        chosen += ending
    return _remember("output", chosen)


def openFile(path: Path) -> None:
    qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(path)))


def _folder(kind: str) -> str:
    return _folders.get(kind) or slicer.app.defaultScenePath


def _remember(kind: str, chosen: str) -> Path | None:
    if not chosen:
        return None
    _folders[kind] = str(Path(chosen).parent)
    return Path(chosen)


def _message(text: str, buttons: int) -> int:
    box = qt.QMessageBox(slicer.util.mainWindow())
    box.setIcon(qt.QMessageBox.Warning)
    box.setWindowTitle("KidneyUNLS")
    box.setTextFormat(qt.Qt.PlainText)
    box.setText(text)
    box.setStandardButtons(buttons)
    box.setDefaultButton(qt.QMessageBox.No)
    answer = box.exec_()
    box.deleteLater()
    return int(answer)

"""Works the panel as a person would: with the mouse, and by answering its dialogs."""

import os
import sys
import time

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if sys.platform == "linux":
    os.environ.setdefault("VTK_DEFAULT_OPENGL_WINDOW", "vtkOSOpenGLRenderWindow")

import numpy as np
from PySide6 import QtCore, QtGui, QtWidgets
from PySide6.QtTest import QTest

from . import pythonqt

LEFT, RIGHT = QtCore.Qt.LeftButton, QtCore.Qt.RightButton


class User:
    def __init__(self, desktop):
        self.desktop, self.messages, self.opened = desktop, [], []
        self.path, self.agrees = "", True  # the answers to the next dialogs
        desktop.scene.Clear()
        self.widget = desktop.openModule()
        self.ui, self.panel, self.logic = self.widget.ui, self.widget.panel, self.widget.logic
        self.runner, self.player = self.panel.controller.runner, self.panel.controller.player
        for dialog in ("getExistingDirectory", "getOpenFileName", "getSaveFileName"):
            pythonqt.overrides[f"QFileDialog.{dialog}"] = lambda *_: self._choosePath()
        pythonqt.overrides["QMessageBox.exec_"] = self._answer
        pythonqt.overrides["QDesktopServices.openUrl"] = lambda _, url: self.opened.append(
            url.toLocalFile()
        )
        self.ui.watchCheck.checked = self.ui.contoursCheck.checked = True
        self.waitUntilIdle()

    @property
    def view(self):
        return self.desktop.views["Green"]

    def control(self, name):
        """By its name; or, in a kidney's row, by its label and name."""
        owner, name = (
            (self.ui.rows[name[0]], name[1]) if isinstance(name, tuple) else (self.ui, name)
        )
        return pythonqt.unwrap(getattr(owner, name))

    def click(self, name, wait=True):
        """A button, or an item of a menu."""
        control = self.control(name)
        assert control.isEnabled(), f"{name} is disabled: {control.toolTip()}"
        if isinstance(control, QtGui.QAction):
            control.trigger()
        else:
            QTest.mouseClick(control, LEFT, pos=QtCore.QPoint(8, control.height() // 2))
        if wait:
            self.waitUntilIdle()

    def choose(self, name, text):
        """The first item of a list that holds the text."""
        combo = self.control(name)
        combo.setCurrentIndex(index := combo.findText(text, QtCore.Qt.MatchContains))
        assert index >= 0, [combo.itemText(n) for n in range(combo.count())]
        combo.activated.emit(index)
        self.waitUntilIdle()

    def press(self, key):
        self.desktop.window.activateWindow()
        self.pause(5)
        QTest.keySequence(self.view, QtGui.QKeySequence(key))
        self.waitUntilIdle()

    def type(self, name, text):
        edit = self.control(name) if isinstance(name, str) else pythonqt.unwrap(name)
        edit.selectAll()
        QTest.keyClicks(edit, text)
        QTest.keyClick(edit, QtCore.Qt.Key_Return)
        self.waitUntilIdle()

    def drag(self, world, right, down):
        """Drag from a point of the scene by some pixels."""
        view, start = self.view, self.view.pointAt(world)
        view.picture()  # picking needs a render
        QTest.mouseMove(view, start + QtCore.QPoint(1, 0))
        QTest.mouseMove(view, start)
        QTest.mousePress(view, LEFT, pos=start)
        for share in (0.3, 0.6, 1):
            QTest.mouseMove(
                view, end := start + QtCore.QPoint(int(right * share), int(down * share))
            )
        QTest.mouseRelease(view, LEFT, pos=end)

    def draw(self, points):
        """Click each point of the scene, then right-click to finish."""
        for button, world in [*((LEFT, point) for point in points), (RIGHT, points[-1] + 9)]:
            QTest.mouseMove(self.view, place := self.view.pointAt(world))
            QTest.mouseClick(self.view, button, pos=place)
        self.waitUntilIdle()

    def point(self, world):
        """One click on a point of the scene."""
        QTest.mouseMove(self.view, place := self.view.pointAt(world))
        QTest.mouseClick(self.view, LEFT, pos=place)
        self.waitUntilIdle()

    def pixelsNear(self, colour):
        return int((np.abs(self.view.picture().astype(int) - colour).sum(axis=-1) < 30).sum())

    def waitUntil(self, condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not condition():
            assert not pythonqt.faults, pythonqt.faults[0]
            assert time.monotonic() < deadline, f"Timed out. Messages: {self.messages}"
            self.pause(5)

    def waitUntilIdle(self):
        self.pause(1)
        self.waitUntil(lambda: self.panel.controller.atRest)

    def pause(self, milliseconds):
        loop = QtCore.QEventLoop()
        QtCore.QTimer.singleShot(milliseconds, loop.quit)
        loop.exec()

    def _choosePath(self):
        return str(self.path.pop(0) if isinstance(self.path, list) else self.path)

    def _answer(self, box):
        self.messages.append(box.text())
        return QtWidgets.QMessageBox.Yes if self.agrees else QtWidgets.QMessageBox.No

"""Works the panel as a person would: with the mouse, and by answering its dialogs."""

import os
import sys
import time

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if sys.platform == "linux":
    os.environ.setdefault("VTK_DEFAULT_OPENGL_WINDOW", "vtkOSOpenGLRenderWindow")

from PySide6 import QtCore, QtWidgets
from PySide6.QtTest import QTest

from . import pythonqt

LEFT, RIGHT = QtCore.Qt.LeftButton, QtCore.Qt.RightButton


class User:
    def __init__(self, desktop):
        self.desktop, self.messages, self.opened = desktop, [], []
        self.path, self.agrees = "", True  # the answers to the next dialogs
        desktop.scene.Clear()
        self.widget = desktop.openModule()
        self.ui, self.panel, self.logic = self.widget.ui, self.widget.panel, self.widget.panel.logic
        for dialog in ("getExistingDirectory", "getOpenFileName", "getSaveFileName"):
            pythonqt.overrides[f"QFileDialog.{dialog}"] = lambda *_: str(self.path)
        pythonqt.overrides["QMessageBox.exec_"] = self._answer
        pythonqt.overrides["QDesktopServices.openUrl"] = lambda _, url: self.opened.append(
            url.toLocalFile()
        )

    @property
    def view(self):
        return next(view for view in self.desktop.views.values() if view.isVisible())

    def click(self, name, wait=True):
        button = pythonqt.unwrap(getattr(self.ui, name))
        assert button.isEnabled(), f"{name} is disabled: {button.toolTip()}"
        QTest.mouseClick(button, LEFT, pos=QtCore.QPoint(8, button.height() // 2))
        if wait:
            self.waitUntilIdle()

    def choose(self, name, node):
        pythonqt.unwrap(getattr(self.ui, name)).choose(node)
        self.waitUntilIdle()

    def type(self, name, text):
        edit = pythonqt.unwrap(getattr(self.ui, name))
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

    def waitUntil(self, condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not condition():
            assert not pythonqt.faults, pythonqt.faults[0]
            assert time.monotonic() < deadline, f"Timed out. Messages: {self.messages}"
            self.pause(5)

    def waitUntilIdle(self):
        self.pause(10)
        self.waitUntil(lambda: not self.panel.runner.busy)
        self.pause(10)

    def pause(self, milliseconds):
        loop = QtCore.QEventLoop()
        QtCore.QTimer.singleShot(milliseconds, loop.quit)
        loop.exec()

    def _answer(self, box):
        self.messages.append(box.text())
        return QtWidgets.QMessageBox.Yes if self.agrees else QtWidgets.QMessageBox.No

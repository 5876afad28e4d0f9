"""A main window with the module's panel beside slice views, and the desktop's Python names."""

import importlib
import os
import sys
import tempfile
import types
import unittest
from pathlib import Path

import slicer
from PySide6 import QtCore, QtWidgets

from . import pythonqt
from .scene import Application
from .slice_view import SliceView
from .widgets import Loader

MODULE = Path(__file__).parents[2] / "KidneyUNLS"
ONE_UP = {6: "Red", 7: "Yellow", 8: "Green"}  # vtkMRMLLayoutNode's numbers


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        pass

    def resourcePath(self, filename):
        return str(MODULE / "Resources" / filename)


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        print(message)


class SegmentEditor:
    """Records what it is handed. Painting is done through the Segmentations logic."""

    segmentation = volume = segmentId = None

    def setSegmentationNode(self, node):
        self.segmentation = node

    def setSourceVolumeNode(self, node):
        self.volume = node

    def setCurrentSegmentID(self, identifier):
        self.segmentId = identifier


class SequenceToolbar:
    browser = None

    def showSequenceBrowser(self, browser):
        self.browser = browser


class Desktop:
    """One for each process, like the application."""

    def __init__(self):
        self.qt = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
        self.application = Application()
        self.scene, self.editor = self.application.scene, SegmentEditor()
        self.toolbar = SequenceToolbar()
        self.window = QtWidgets.QSplitter()
        self.window.setWindowTitle("KidneyUNLS in the test host")
        self._provideNames()
        self._provideLauncher()

        self.side = QtWidgets.QScrollArea(widgetResizable=True)
        self.window.addWidget(self.side)
        planes = {"Red": "Axial", "Green": "Coronal", "Yellow": "Sagittal"}
        self.views = {
            name: SliceView(self.application, name, plane) for name, plane in planes.items()
        }
        for view in self.views.values():
            self.window.addWidget(view)
        self._layout = self.scene.GetFirstNodeByClass("vtkMRMLLayoutNode")
        self._layout.AddObserver("ModifiedEvent", lambda *_: self._arrange())
        self.window.resize(1280, 690)
        self.window.show()
        self._arrange()
        self.widget = None

    def openModule(self):
        """The module is made once, as on the desktop; after that it is only entered again."""
        if self.widget is not None:
            self.widget.enter()
            return self.widget
        page = QtWidgets.QWidget()
        QtWidgets.QVBoxLayout(page).setContentsMargins(0, 0, 0, 0)
        self.side.setWidget(page)
        self.widget = importlib.import_module("KidneyUNLS").KidneyUNLSWidget(pythonqt.wrap(page))
        self.widget.setup()
        self.widget.enter()
        return self.widget

    def _arrange(self):
        only = ONE_UP.get(self._layout.GetViewArrangement())
        for name, view in self.views.items():
            view.setVisible(only in (None, name))
        self.window.setSizes([450] + [830 // (1 if only else 3)] * 3)

    def _provideNames(self):
        self._loader = Loader()

        def loadUI(path):
            return pythonqt.wrap(self._loader.load(QtCore.QFile(path)))

        def confirm(text):
            buttons = QtWidgets.QMessageBox.Ok | QtWidgets.QMessageBox.Cancel
            return (
                QtWidgets.QMessageBox.question(self.window, "Confirm", text, buttons)
                == QtWidgets.QMessageBox.Ok
            )

        # Only functions that the desktop's slicer.util has in both 5.10 and 5.12.
        util = types.ModuleType("slicer.util")
        util.childWidgetVariables = importlib.import_module("slicer.util").childWidgetVariables
        util.loadUI, util.confirmOkCancelDisplay = loadUI, confirm
        util.mainWindow = lambda: pythonqt.wrap(self.window)
        util.selectModule = lambda name: self.widget.exit()
        util.resetThreeDViews = lambda: None
        util.getModuleWidget = {
            "SegmentEditor": types.SimpleNamespace(editor=self.editor)
        }.__getitem__
        scripted = types.ModuleType("slicer.ScriptedLoadableModule")
        for kind in (
            ScriptedLoadableModule,
            ScriptedLoadableModuleWidget,
            ScriptedLoadableModuleTest,
        ):
            setattr(scripted, kind.__name__, kind)
        i18n = types.ModuleType("slicer.i18n")
        i18n.tr, i18n.translate = lambda text: text, lambda context, text: text
        slicer.app = types.SimpleNamespace(defaultScenePath=str(Path.home()))
        slicer.modules = types.SimpleNamespace(sequences=self.toolbar)
        slicer.mrmlScene, slicer.util, slicer.ScriptedLoadableModule = self.scene, util, scripted
        sys.modules.update(
            {
                "qt": pythonqt.module(),
                "slicer.util": util,
                "slicer.i18n": i18n,
                scripted.__name__: scripted,
            }
        )
        sys.path.insert(0, str(MODULE))

    def _provideLauncher(self):
        self._launchers = tempfile.TemporaryDirectory()
        launcher = Path(
            self._launchers.name, "PythonSlicer.bat" if os.name == "nt" else "PythonSlicer"
        )
        launcher.write_text(
            f'@"{sys.executable}" %*'
            if os.name == "nt"
            else f'#!/bin/sh\nexec "{sys.executable}" "$@"\n'
        )
        launcher.chmod(0o755)
        os.environ["PATH"] = self._launchers.name + os.pathsep + os.environ["PATH"]

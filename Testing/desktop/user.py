"""Works the panel and the views in desktop Slicer."""

import time

import numpy as np
import qt
import slicer

from kidney_unls.io.nifti import write_nifti


def pause(seconds):
    loop = qt.QEventLoop()
    qt.QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec_()


def saved(phantom, path):
    series = phantom.series
    write_nifti(path, series.pixels, series, series.times_s)
    return path


def drop(path):
    """Load a file with the reader that Add Data, and so drag and drop, would choose."""
    return slicer.util.loadNodeFromFile(str(path), slicer.app.ioManager().fileType(str(path)))


class User:
    def __init__(self):
        from KidneyUNLSLib.Panel import Dialogs  # here, since Reload replaces it

        slicer.util.selectModule("KidneyUNLS")
        self.widget = slicer.util.getModuleWidget("KidneyUNLS")
        self.ui, self.logic = self.widget.ui, self.widget.logic
        self.path, self.messages = None, []  # the answer to the next dialog; what was said
        for name in ("askForFolder", "askToOpen", "askToSave"):
            setattr(Dialogs, name, lambda *_: self.path)
        Dialogs.openFile = lambda path: None
        Dialogs._message = lambda text, buttons: self.messages.append(text) or qt.QMessageBox.Yes
        self.wait()

    def click(self, button, path=None):
        """A button or a menu's item. `path` answers the file dialog that it opens."""
        self.path = path
        assert button.enabled, f"{button.text} is disabled: {button.toolTip}"
        button.trigger() if isinstance(button, qt.QAction) else button.click()
        self.wait()

    def wait(self, seconds=300):
        """Until the panel has stayed idle for some turns: one job may lead to another."""
        deadline, idle = time.monotonic() + seconds, 0
        while idle < 5:
            assert time.monotonic() < deadline, "The panel is still busy."
            pause(0.03)
            idle = 0 if self.widget.panel.controller.runner.task else idle + 1
        assert not self.messages, self.messages

    def draw(self, points, view="Green"):
        """Click each point of the scene with the mouse, then right-click to finish."""
        for button, point in [*(("Left", one) for one in points), ("Right", points[-1] + 20)]:
            self.drag(point, point, view, button)
        self.wait()

    def drag(self, start, end, view="Green", button="Left"):
        widget = slicer.app.layoutManager().sliceWidget(view)
        toPixels = np.linalg.inv(
            slicer.util.arrayFromVTKMatrix(widget.mrmlSliceNode().GetXYToRAS())
        )
        start, end = ([round(x) for x in (toPixels @ [*one, 1])[:2]] for one in (start, end))
        interactor = widget.sliceView().interactor()
        interactor.SetEventPosition(*start)
        interactor.MouseMoveEvent()
        widget.sliceView().forceRender()
        getattr(interactor, f"{button}ButtonPressEvent")()
        if start != end:
            interactor.SetEventPosition(*end)
            interactor.MouseMoveEvent()
        getattr(interactor, f"{button}ButtonReleaseEvent")()

    def saveScene(self, folder):
        """Ctrl+S, and Save. The dialog ticks only what counts as modified."""

        def accept():
            dialog = slicer.app.activeModalWidget()
            if dialog.inherits("QMessageBox"):  # whether to overwrite
                dialog.button(qt.QMessageBox.YesToAll).click()
            else:
                qt.QTimer.singleShot(0, dialog.accept)

        slicer.mrmlScene.SetRootDirectory(str(folder))
        timer = qt.QTimer()
        timer.connect("timeout()", lambda: slicer.app.activeModalWidget() and accept())
        timer.start(500)
        slicer.app.ioManager().openSaveDataDialog()
        timer.stop()
        (path,) = folder.glob("*.mrml")
        return path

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


def segmented(phantom, folder, name="series"):
    drop(saved(phantom, folder / f"{name}.nii.gz"))
    user = User()
    user.click(user.ui.segmentButton)
    return user


class User:
    def __init__(self):
        from KidneyUNLSLib.Panel import Dialogs  # here, since Reload replaces it

        slicer.util.selectModule("KidneyUNLS")
        self.widget = slicer.util.getModuleWidget("KidneyUNLS")
        self.ui, self.logic = self.widget.ui, self.widget.logic
        self.paths, self.messages = [], []  # the answers to the next dialogs; what was said
        for name in ("askForFolder", "askToOpen", "askToSave"):
            setattr(Dialogs, name, lambda *_: self.paths.pop(0))
        Dialogs.openFile = lambda path: None
        Dialogs._message = lambda text, buttons: self.messages.append(text) or qt.QMessageBox.Yes
        self.wait()

    def click(self, button, *paths):
        """A button or a menu's item. `paths` answer the file dialogs that it opens."""
        self.paths = list(paths)
        assert button.enabled, f"{button.text} is disabled: {button.toolTip}"
        button.trigger() if isinstance(button, qt.QAction) else button.click()
        self.wait()

    def wait(self, seconds=300):
        """Until the panel has stayed idle for some turns: one job may lead to another."""
        controller = self.widget.panel.controller
        deadline, idle = time.monotonic() + seconds, 0
        while idle < 5:
            assert time.monotonic() < deadline, "The panel is still busy."
            pause(0.03)
            idle = 0 if controller.runner.task or controller.player.playing else idle + 1
        assert not self.messages, self.messages

    def contour(self, label, phantom):
        """Press Contour in a kidney's row, and click in the middle of that kidney."""
        self.click(self.ui.rows[label].contourButton)
        middle = np.argwhere(phantom.labels[self.logic.frame] == label).mean(axis=0)
        (point,) = self.logic.images.toWorld(middle[None])
        self.drag(point, point)

    def drag(self, start, end):
        """With the mouse, between two points of the scene in the coronal view."""
        widget = slicer.app.layoutManager().sliceWidget("Green")
        toPixels = np.linalg.inv(
            slicer.util.arrayFromVTKMatrix(widget.mrmlSliceNode().GetXYToRAS())
        )
        start, end = ([round(x) for x in (toPixels @ [*one, 1])[:2]] for one in (start, end))
        interactor = widget.sliceView().interactor()
        interactor.SetEventPosition(*start)
        interactor.MouseMoveEvent()
        widget.sliceView().forceRender()
        interactor.LeftButtonPressEvent()
        if start != end:
            interactor.SetEventPosition(*end)
            interactor.MouseMoveEvent()
        interactor.LeftButtonReleaseEvent()

    def saveScene(self, folder, name="scene"):
        """Ctrl+S, and Save. The dialog ticks only what counts as modified."""

        def accept():
            dialog = slicer.app.activeModalWidget()
            if dialog.inherits("QMessageBox"):  # whether to overwrite
                dialog.button(qt.QMessageBox.YesToAll).click()
            else:
                qt.QTimer.singleShot(0, dialog.accept)

        slicer.app.ioManager().setDefaultSceneFileType("MRML Scene (.mrml)")
        slicer.mrmlScene.SetRootDirectory(str(folder))
        slicer.mrmlScene.SetURL(str(folder / f"{name}.mrml"))
        timer = qt.QTimer()
        timer.connect("timeout()", lambda: slicer.app.activeModalWidget() and accept())
        timer.start(500)
        slicer.app.ioManager().openSaveDataDialog()
        timer.stop()
        return folder / f"{name}.mrml"

"""Slicer's real slice view, drawn off screen and shown in a Qt widget that passes on the mouse."""

import numpy as np
import slicer
import vtk
from PySide6 import QtCore, QtGui, QtWidgets
from vtk.util import numpy_support

MANAGERS = (
    "vtkMRMLCrosshairDisplayableManager",
    "vtkMRMLSegmentationsDisplayableManager2D",
    "vtkMRMLMarkupsDisplayableManager",
)


class SliceView(QtWidgets.QWidget):
    def __init__(self, application, name, orientation):
        super().__init__()
        self.setMouseTracking(True)
        self.setMinimumSize(200, 200)
        self.logic = slicer.vtkMRMLSliceLogic()
        self.logic.SetMRMLApplicationLogic(application.logic)
        self.logic.SetMRMLScene(application.scene)
        application.logic.GetSliceLogics().AddItem(self.logic)
        self.node = self.logic.AddSliceNode(name)
        self.node.SetOrientation(orientation)
        self.node.SetMappedInLayout(True)

        self._window, renderer = vtk.vtkRenderWindow(), vtk.vtkRenderer()
        renderer.GetActiveCamera().ParallelProjectionOn()
        self._window.SetOffScreenRendering(True)
        self._window.SetMultiSamples(0)
        self._window.AddRenderer(renderer)
        self._interactor = vtk.vtkGenericRenderWindowInteractor()
        self._interactor.SetRenderWindow(self._window)
        self._interactor.SetInteractorStyle(vtk.vtkInteractorStyleUser())
        self._interactor.EnableRenderOff()
        self._interactor.Initialize()
        self._mapper, self._actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
        self._mapper.SetColorWindow(255)
        self._mapper.SetColorLevel(127.5)
        self._actor.SetMapper(self._mapper)
        self._actor.GetProperty().SetDisplayLocationToBackground()
        renderer.AddViewProp(self._actor)

        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        factory.SetMRMLApplicationLogic(application.logic)
        for manager in MANAGERS:
            if not factory.IsDisplayableManagerRegistered(manager):
                factory.RegisterDisplayableManager(manager)
        self._managers = slicer.vtkMRMLDisplayableManagerGroup()
        self._managers.Initialize(factory, renderer)
        self._managers.SetMRMLDisplayableNode(self.node)
        self._style = slicer.vtkMRMLSliceViewInteractorStyle()
        self._style.SetSliceLogic(self.logic)
        self._style.SetDisplayableManagers(self._managers)
        self._style.SetInteractor(self._interactor)
        self._managers.AddObserver(vtk.vtkCommand.UpdateEvent, lambda *_: self.update())
        self.logic.AddObserver(vtk.vtkCommand.ModifiedEvent, lambda *_: self.update())
        self.resizeEvent(None)

    def picture(self):
        """The view as it is now: (rows, columns, RGB)."""
        connection = self.logic.GetImageDataConnection()
        self._mapper.SetInputConnection(connection)
        self._actor.SetVisibility(connection is not None)
        self._window.Render()
        width, height = self._window.GetSize()
        self._window.GetPixelData(
            0, 0, width - 1, height - 1, 1, pixels := vtk.vtkUnsignedCharArray(), 0
        )
        return numpy_support.vtk_to_numpy(pixels).reshape(height, width, 3)[::-1].copy()

    def pointAt(self, world):
        """The place in this widget that shows a point of the scene."""
        toView = vtk.vtkMatrix4x4()
        vtk.vtkMatrix4x4.Invert(self.node.GetXYToRAS(), toView)
        x, y = np.rint(toView.MultiplyPoint([*world, 1])[:2]).astype(int)
        return QtCore.QPoint(x, self.height() - 1 - y)

    def resizeEvent(self, _):
        self._interactor.UpdateSize(self.width(), self.height())
        self.logic.ResizeSliceNode(self.width(), self.height())

    def paintEvent(self, _):
        picture = self.picture()
        height, width, _ = picture.shape
        with QtGui.QPainter(self) as painter:
            painter.drawImage(
                0,
                0,
                QtGui.QImage(picture.data, width, height, 3 * width, QtGui.QImage.Format_RGB888),
            )

    def mouseMoveEvent(self, event):
        self._send(event, "MouseMoveEvent")

    def mousePressEvent(self, event):
        self._send(event, f"{event.button().name}PressEvent")

    def mouseReleaseEvent(self, event):
        self._send(event, f"{event.button().name}ReleaseEvent")

    def wheelEvent(self, event):
        self._send(
            event, f"MouseWheel{'Forward' if event.angleDelta().y() > 0 else 'Backward'}Event"
        )

    def _send(self, event, name):
        self._interactor.SetEventInformationFlipY(
            int(event.position().x()), int(event.position().y())
        )
        self._interactor.InvokeEvent(name)

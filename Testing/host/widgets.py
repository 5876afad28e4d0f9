"""The CTK widget that the .ui file uses, with the desktop's names only."""

from PySide6 import QtCore, QtGui, QtUiTools, QtWidgets


def stored(kind, name, changed=None):
    """A Qt property kept in an attribute."""

    def write(self, value):
        setattr(self, name, value)
        if changed:
            getattr(self, changed)()

    return QtCore.Property(kind, lambda self: getattr(self, name), write)


class ctkCollapsibleButton(QtWidgets.QWidget):
    _HEADER = 24
    _text, _collapsed, _collapsedHeight = "", False, 0
    text = stored(str, "_text")
    collapsedHeight = stored(int, "_collapsedHeight")
    collapsed = stored(bool, "_collapsed", "_fold")

    def __init__(self, parent, **properties):
        super().__init__(parent, **properties)
        self.setContentsMargins(0, self._HEADER, 0, 0)

    def _fold(self):
        self.setMinimumHeight(self._HEADER if self._collapsed else 0)
        self.setMaximumHeight(self._HEADER if self._collapsed else 100_000)

    def mousePressEvent(self, event):
        if event.position().y() < self._HEADER:
            self.setProperty("collapsed", not self._collapsed)

    def paintEvent(self, _):
        header = QtCore.QRect(0, 0, self.width(), self._HEADER)
        with QtGui.QPainter(self) as painter:
            painter.fillRect(header, self.palette().color(QtGui.QPalette.Mid).lighter(118))
            painter.drawText(
                header, QtCore.Qt.AlignVCenter, f"  {'▸' if self._collapsed else '▾'}  {self._text}"
            )


class Loader(QtUiTools.QUiLoader):
    def createWidget(self, className, parent=None, name=""):
        if className != ctkCollapsibleButton.__name__:
            return super().createWidget(className, parent, name)
        return ctkCollapsibleButton(parent, objectName=name)

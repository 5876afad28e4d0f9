"""The CTK and qMRML widgets that the .ui file uses, with the desktop's names only."""

from PySide6 import QtCore, QtGui, QtUiTools, QtWidgets


def stored(kind, name, changed=None):
    """A Qt property kept in an attribute."""

    def write(self, value):
        setattr(self, name, value)
        if changed:
            getattr(self, changed)()

    return QtCore.Property(kind, lambda self: getattr(self, name), write)


class qMRMLWidget(QtWidgets.QWidget):
    pass


class ctkCollapsibleButton(QtWidgets.QWidget):
    _HEADER = 24
    _text, _collapsed = "", False
    text = stored(str, "_text")
    collapsed = stored(bool, "_collapsed", "_fold")

    def __init__(self, parent=None):
        super().__init__(parent)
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


class qMRMLNodeComboBox(QtWidgets.QWidget):
    nodeActivated = QtCore.Signal(object)
    hostOnly = ("choose",)
    _types = _hidden = ()
    _flag = True
    nodeTypes = stored("QStringList", "_types")
    hideChildNodeTypes = stored("QStringList", "_hidden")
    noneEnabled, addEnabled, removeEnabled = (stored(bool, "_flag") for _ in range(3))

    def __init__(self, parent=None):
        super().__init__(parent)
        self._box, self._nodes, self._filters = QtWidgets.QComboBox(), [None], {}
        self._box.setSizeAdjustPolicy(QtWidgets.QComboBox.AdjustToMinimumContentsLengthWithIcon)
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._box)
        self._box.activated.connect(lambda index: self.nodeActivated.emit(self._nodes[index]))

    def addAttribute(self, nodeType, name, value=None):
        self._filters[nodeType] = name, value

    def setMRMLScene(self, scene):
        self._scene = scene
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent):
            scene.AddObserver(event, lambda *_: self._list())
        self._list()

    def currentNode(self):
        return self._nodes[self._box.currentIndex()]

    def setCurrentNode(self, node):
        """As on the desktop, this may look like the user's choice."""
        self._list()
        if node is not self.currentNode():
            self._box.setCurrentIndex(self._nodes.index(node) if node in self._nodes else 0)
            self.nodeActivated.emit(self.currentNode())

    def choose(self, node):
        self._list()
        self._box.setCurrentIndex(self._nodes.index(node))
        self.nodeActivated.emit(node)

    def _list(self):
        current = self.currentNode()
        self._nodes = [None] + [
            node
            for kind in self._types
            for node in self._scene.GetNodesByClass(kind)
            if self._accepts(node, kind)
        ]
        self._box.clear()
        self._box.addItems([node.GetName() if node else "None" for node in self._nodes])
        self._box.setCurrentIndex(self._nodes.index(current) if current in self._nodes else 0)

    def _accepts(self, node, kind):
        if node.GetHideFromEditors() or any(map(node.IsA, self._hidden)):
            return False
        name, value = self._filters.get(kind, (None, None))
        return name is None or (
            node.GetAttribute(name) is not None and value in (None, node.GetAttribute(name))
        )


class Loader(QtUiTools.QUiLoader):
    def createWidget(self, className, parent=None, name=""):
        own = {
            kind.__name__: kind for kind in (qMRMLWidget, ctkCollapsibleButton, qMRMLNodeComboBox)
        }
        widget = (
            own[className](parent)
            if className in own
            else super().createWidget(className, parent, name)
        )
        widget.setObjectName(name)
        return widget

"""The CTK and Slicer widgets that the modules use, and dialogs that a test answers."""

from dataclasses import dataclass, field

import slicer
import vtk
from PySide6 import QtCore, QtWidgets


@dataclass
class User:
    """Records the dialogs. A question or a file dialog with no answer waiting fails the test."""

    messages: list = field(default_factory=list)
    answers: list = field(default_factory=list)


user = User()


def stored(kind, name, default):
    return QtCore.Property(
        kind, lambda self: vars(self).get(f"_{name}", default), lambda self, value: setattr(self, f"_{name}", value)
    )


class ctkMessageBox(QtWidgets.QMessageBox):
    def exec_(self):
        user.messages.append(self.text())
        buttons = self.standardButtons()
        if buttons == self.StandardButton.Ok:
            return buttons
        agreed = self.StandardButton.Ok | self.StandardButton.Yes
        return buttons & agreed if user.answers.pop(0) else buttons & ~agreed


class QFileDialog:
    """PythonQt returns the path alone, where PySide returns it with the filter."""

    @staticmethod
    def getSaveFileName(parent, caption, folder, filters):
        return str(user.answers.pop(0))

    @staticmethod
    def getOpenFileNames(parent, caption, folder, filters):
        return tuple(map(str, user.answers.pop(0)))


class ctkCollapsibleButton(QtWidgets.QWidget):
    contentsCollapsed = QtCore.Signal(bool)

    def __init__(self):
        super().__init__()
        self._collapsed = False
        self._header = QtWidgets.QPushButton(self)
        self._header.setStyleSheet("text-align: left; padding: 3px; background: #dcdcdc; border: 0")
        self.setContentsMargins(0, 24, 0, 0)

    def resizeEvent(self, event):
        self._header.setGeometry(0, 0, self.width(), 24)
        self._header.setText(("▸ " if self._collapsed else "▾ ") + self.text)

    def _collapse(self, collapsed):
        self.setMaximumHeight(24 if collapsed else 16777215)
        self.setMinimumHeight(24 if collapsed else 0)
        if collapsed != self._collapsed:
            self._collapsed = collapsed
            self.contentsCollapsed.emit(collapsed)

    text = stored(str, "text", "")
    collapsed = QtCore.Property(bool, lambda self: self._collapsed, _collapse)


class ctkPathLineEdit(QtWidgets.QWidget):
    Files = 2
    filters = stored(int, "filters", 7)
    nameFilters = stored("QStringList", "nameFilters", [])
    showHistoryButton = stored(bool, "showHistoryButton", True)
    currentPath = QtCore.Property(str, lambda self: self._line.text(), lambda self, path: self._line.setText(path))

    def __init__(self):
        super().__init__()
        self._line = _filling(self, QtWidgets.QLineEdit())


class qMRMLNodeComboBox(QtWidgets.QWidget):
    """Follows the real scene. Like the original, it moves to another node before the current one is removed."""

    SIGNATURES = ("currentNodeChanged(vtkMRMLNode*)",)
    currentNodeChanged = QtCore.Signal(object)
    nodeTypes = stored("QStringList", "nodeTypes", [])
    showChildNodeTypes = stored(bool, "showChildNodeTypes", True)
    addEnabled = stored(bool, "addEnabled", True)
    removeEnabled = stored(bool, "removeEnabled", True)

    def __init__(self):
        super().__init__()
        self._box, self._current, self._nodes = _filling(self, QtWidgets.QComboBox()), None, []

    def setMRMLScene(self, scene):
        for tag in getattr(self, "_tags", ()):
            self._scene.RemoveObserver(tag)
        self._scene, self._tags = scene, []
        if scene is None:
            return

        @vtk.calldata_type(vtk.VTK_OBJECT)
        def leaving(caller, event, node):
            if node in self._nodes:
                self._list(without=node)

        self._tags = [
            scene.AddObserver(scene.NodeAboutToBeRemovedEvent, leaving),
            scene.AddObserver(scene.NodeAddedEvent, lambda *_: scene.IsImporting() or self._list()),
            scene.AddObserver(scene.EndImportEvent, lambda *_: self._list()),
        ]
        self._list()

    def _list(self, without=None):
        self._nodes = [
            node
            for kind in self.nodeTypes
            for node in slicer.util.getNodesByClass(kind, self._scene)
            if node is not without and (self.showChildNodeTypes or node.GetClassName() == kind)
        ]
        self._box.clear()
        self._box.addItems([node.GetName() for node in self._nodes])
        self.setCurrentNode(self._current if self._current in self._nodes else next(iter(self._nodes), None))

    def currentNode(self):
        return self._current

    def setCurrentNode(self, node):
        node = node if node in self._nodes else None
        self._box.setCurrentIndex(self._nodes.index(node) if node else -1)
        if node is not self._current:
            self._current = node
            self.currentNodeChanged.emit(node)


def _filling(parent, child):
    layout = QtWidgets.QHBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.addWidget(child)
    return child

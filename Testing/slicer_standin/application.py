"""Puts the stand-ins in place, starts a scene and opens a module as the application would."""

import importlib
import os
import sys
import time
from types import ModuleType, SimpleNamespace

os.environ["QT_QPA_PLATFORM"] = "offscreen"

import slicer
import vtk
from PySide6 import QtCore, QtGui, QtWidgets

from Testing.slicer_standin import base_classes, widgets
from Testing.slicer_standin.pythonqt import to_pythonqt, wrap

QT_CLASSES = {
    QtCore: "Qt QByteArray QTimer",
    QtGui: "QBrush QColor QIcon QPixmap",
    QtWidgets: """QAbstractItemView QApplication QComboBox QFormLayout QGridLayout QHBoxLayout QHeaderView QLabel
        QMessageBox QProgressBar QPushButton QSizePolicy QSlider QTableWidget QTableWidgetItem QVBoxLayout QWidget""",
}
logics = {}  # the colour tables leave the scene if these are collected


def _module(name, **members):
    sys.modules[name] = ModuleType(name)
    vars(sys.modules[name]).update(members)
    return sys.modules[name]


def install():
    if "qt" in sys.modules:
        return
    QtCore.qInstallMessageHandler(
        lambda kind, where, text: "This plugin does not" in text or print(text, file=sys.stderr)
    )
    app = QtWidgets.QApplication([])
    main_window = QtWidgets.QWidget(objectName="qSlicerMainWindow")
    classes = {name: wrap(getattr(home, name)) for home, names in QT_CLASSES.items() for name in names.split()}
    _module("qt", QFileDialog=widgets.QFileDialog, **classes)
    _module("ctk", **{name: wrap(getattr(widgets, name)) for name in dir(widgets) if name.startswith("ctk")})
    slicer.qMRMLNodeComboBox = wrap(widgets.qMRMLNodeComboBox)
    slicer.i18n = _module("slicer.i18n", tr=str, translate=lambda context, text: text)
    slicer.ScriptedLoadableModule = sys.modules["slicer.ScriptedLoadableModule"] = base_classes
    slicer.modules = SimpleNamespace(
        markups=SimpleNamespace(logic=lambda: logics["Markups"]),
        terminologies=SimpleNamespace(logic=lambda: logics["Terminologies"]),
    )
    slicer.app = SimpleNamespace(
        applicationName="Slicer",
        applicationLogic=lambda: logics["Application"],
        clipboard=lambda: to_pythonqt(app.clipboard()),
        layoutManager=lambda: SimpleNamespace(resetThreeDViews=lambda: None, mrmlSliceLogics=vtk.vtkCollection),
        processEvents=app.processEvents,
        testingEnabled=lambda: False,
        topLevelWidgets=lambda: [to_pythonqt(main_window)],
    )


def start_scene(temporary_folder):
    install()
    scene = slicer.mrmlScene = slicer.vtkMRMLScene()
    slicer.app.temporaryPath = str(temporary_folder)
    application = logics["Application"] = slicer.vtkSlicerApplicationLogic()
    application.SetMRMLScene(scene)
    application.SetTemporaryPath(str(temporary_folder))
    cache, io = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
    cache.SetRemoteCacheDirectory(str(temporary_folder))
    io.SetCacheManager(cache)
    scene.SetCacheManager(cache)
    scene.SetDataIOManager(io)
    logics["Colors"] = slicer.vtkMRMLColorLogic()
    logics["Volumes"] = slicer.vtkSlicerVolumesLogic()
    logics["Markups"] = slicer.vtkSlicerMarkupsLogic()
    logics["Terminologies"] = slicer.vtkSlicerTerminologiesModuleLogic()
    for name in ("Colors", "Volumes", "Markups"):
        logics[name].SetMRMLApplicationLogic(application)
        logics[name].SetMRMLScene(scene)
        application.SetModuleLogic(name, logics[name])
    logics["Colors"].AddDefaultColorNodes()
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene, True)
    scene.AddObserver(scene.NodeAddedEvent, _keep_hierarchy)
    scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _keep_hierarchy)
    return scene


@vtk.calldata_type(vtk.VTK_OBJECT)
def _keep_hierarchy(scene, event, node):
    """The desktop gives each new data node an item in the subject hierarchy, and removes it with the node."""
    if node.IsA("vtkMRMLDisplayableNode") and not scene.IsBatchProcessing():
        tree = scene.GetSubjectHierarchyNode()
        if item := tree.GetItemByDataNode(node):
            tree.RemoveItem(item, False, False)
        else:
            tree.CreateItem(tree.GetSceneItemID(), node)


def load_volume(path, name="Scan"):
    single_file = 4
    return logics["Volumes"].AddArchetypeVolume(str(path), name, single_file)


def open_module(name):
    """The module's widget, set up in a panel of the usual width."""
    import qt

    module = importlib.import_module(name)
    getattr(module, name)(base_classes.ModuleDescription())
    parent = qt.QWidget()
    parent.setLayout(qt.QVBoxLayout())
    widget = getattr(module, f"{name}Widget")(parent)
    widget.setup()
    parent.resize(460, 820)
    parent.show()
    return widget


def close_module(widget):
    widget.cleanup()
    for selector in widget.parent._real.findChildren(widgets.qMRMLNodeComboBox):
        selector.setMRMLScene(None)
    widget.parent.close()


def settle(panel, limit_s=300):
    """Run the event loop until the panel has nothing left to do."""
    deadline = time.monotonic() + limit_s
    slicer.app.processEvents()
    while panel.pending:
        assert time.monotonic() < deadline, "the panel is still busy"
        time.sleep(0.02)
        slicer.app.processEvents()
    slicer.app.processEvents()


def click(panel, button):
    assert button.enabled, f"{button.text} is disabled"
    button.click()
    settle(panel)


def reopen_scene(panel, path):
    assert slicer.mrmlScene.WriteToMRB(str(path))
    slicer.mrmlScene.Clear()
    settle(panel)
    assert panel.table.widget.rowCount == 0
    assert slicer.mrmlScene.ReadFromMRB(str(path))
    settle(panel)


def select_rows(panel, *labels):
    """As with Ctrl+click."""
    from PySide6.QtTest import QTest

    table = panel.table.widget._real
    table.clearSelection()
    for label in labels:
        (item,) = table.findItems(label, QtCore.Qt.MatchFlag.MatchExactly)
        table.scrollToItem(item)
        left, control = QtCore.Qt.MouseButton.LeftButton, QtCore.Qt.KeyboardModifier.ControlModifier
        QTest.mouseClick(table.viewport(), left, control, table.visualItemRect(item).center())
    settle(panel)


def table_rows(panel):
    table = panel.table.widget
    rows = ([table.item(row, column).text() for column in range(table.columnCount)] for row in range(table.rowCount))
    return {label: rest for label, *rest in rows}

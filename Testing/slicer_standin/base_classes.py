"""`slicer.ScriptedLoadableModule`, reduced to what the modules rely on."""

import sys
import unittest
from pathlib import Path

import slicer


class ModuleDescription:
    """The C++ module object: only its properties can be set."""

    __slots__ = ("acknowledgementText", "categories", "contributors", "dependencies", "helpText", "title")


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        super().__init__()
        self.parent = parent
        self.layout = parent.layout()

    def resourcePath(self, filename):
        return str(Path(sys.modules[type(self).__module__].__file__).parent / "Resources" / filename)

    def setup(self):
        pass

    def cleanup(self):
        pass


class ScriptedLoadableModuleLogic:
    def __init__(self, parent=None):
        super().__init__()


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        slicer.util.delayDisplay(message, 100)

    def runTest(self):
        raise AssertionError("the Reload and Test button runs nothing unless runTest is defined")

"""PySide6 objects behind PythonQt's rules.

- A Qt property is an attribute, and hides the getter of the same name.
- Unknown attributes cannot be set, except on instances of Python subclasses.
- Signals are connected by their exact signature, and surplus arguments are dropped.
- Enumerations are integers that are members of the class itself.
"""

import enum
import inspect

from PySide6 import QtCore

# In Qt 6 only, added by PySide, or not found in PythonQt's wrappers.
ABSENT = {"position", "globalPosition", "scenePosition", "toTuple", "deviceIndependentSize", "fontMetrics"}
OVERRIDABLE = ("mousePressEvent", "resizeEvent")
_classes = {}


class EnumValue(int):
    def __new__(cls, member):
        value = super().__new__(cls, member.value)
        value.member = member
        return value

    def __or__(self, other):
        return EnumValue(self.member | other.member)


def to_pyside(value):
    if isinstance(value, Wrapper):
        return value._real
    if type(value).__module__ == "numpy":
        raise ValueError(f"Could not find matching overload for {type(value)}")
    return value.member if isinstance(value, EnumValue) else value


def to_pythonqt(value):
    if isinstance(value, enum.Enum):
        return EnumValue(value)
    if isinstance(value, list):
        return tuple(to_pythonqt(item) for item in value)
    if any(base.__module__.startswith("PySide6") for base in type(value).__mro__):
        wrapper = object.__new__(wrap(type(value)))
        wrapper.__dict__["_real"] = value
        return wrapper
    return value


def _function(real):
    return lambda *arguments: to_pythonqt(real(*map(to_pyside, arguments)))


def _dropping_surplus(slot):
    parameters = inspect.signature(slot).parameters.values()
    # PythonQt counts the arguments of plain functions and methods only, default ones included.
    counted = inspect.isfunction(slot) or inspect.ismethod(slot)
    takes_all = not counted or any(p.kind is p.VAR_POSITIONAL for p in parameters)
    limit = None if takes_all else sum(p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters)
    return lambda arguments: slot(*map(to_pythonqt, arguments[:limit]))


class WrapperClass(type):
    def __getattr__(cls, name):
        if name.startswith("_"):
            raise AttributeError(name)
        for base in cls._pyside.__mro__:
            for scope in vars(base).values():
                if isinstance(scope, enum.EnumMeta) and name in scope.__members__:
                    return EnumValue(scope[name])
        member = getattr(cls._pyside, name)
        if isinstance(member, enum.Enum):
            return EnumValue(member)
        if isinstance(member, type):
            raise AttributeError(f"{name} is a Qt 6 scope; write its members directly after {cls.__name__}")
        return _function(member)


class Wrapper(metaclass=WrapperClass):
    def __init__(self, *arguments):
        def forward(name):
            return lambda _, event: getattr(self, name)(to_pythonqt(event))

        overrides = {name: forward(name) for name in OVERRIDABLE if name in vars(type(self))}
        pyside = type(self._pyside.__name__, (self._pyside,), overrides) if overrides else self._pyside
        self.__dict__["_real"] = pyside(*map(to_pyside, arguments))

    def _is_property(self, name):
        return isinstance(self._real, QtCore.QObject) and self._real.metaObject().indexOfProperty(name) >= 0

    def __getattr__(self, name):
        if name.startswith("_") or name in ABSENT:
            raise AttributeError(f"{type(self).__name__} has no attribute named '{name}'")
        if self._is_property(name):
            value = getattr(self._real, name, None)
            return to_pythonqt(self._real.property(name) if value is None or callable(value) else value)
        if name == "pos" and isinstance(self._real, QtCore.QEvent):  # Qt 5's name, which Qt 6 deprecates
            return _function(self._real.position().toPoint)
        member = getattr(self._real, name)
        if isinstance(member, QtCore.SignalInstance):
            raise AttributeError(f"connect {name} by its signature, which this stand-in can check")
        return _function(member) if callable(member) else to_pythonqt(member)

    def __setattr__(self, name, value):
        if "_real" in vars(self) and self._is_property(name):
            meta = self._real.metaObject()
            if not meta.property(meta.indexOfProperty(name)).isWritable():
                raise AttributeError(f"Property '{name}' of {type(self).__name__} is not writable")
            setter = getattr(self._real, f"set{name[0].upper()}{name[1:]}", None)
            setter(to_pyside(value)) if setter else self._real.setProperty(name, to_pyside(value))
        elif "_pyside" in vars(type(self)) or hasattr(self._pyside, name):
            raise AttributeError(f"'{name}' cannot be set on a {type(self).__name__} object")
        else:
            self.__dict__[name] = value

    def connect(self, signature, slot):
        known = getattr(self._real, "SIGNATURES", ())
        if signature not in known and self._real.metaObject().indexOfSignal(signature) < 0:
            raise ValueError(f"{type(self).__name__} has no signal {signature}")
        name, _, types = signature[:-1].partition("(")
        call, signal = _dropping_surplus(slot), getattr(self._real, name)
        receivers = [lambda: call(()), lambda a: call((a,)), lambda a, b: call((a, b))]
        signal.connect(receivers[len(types.split(",")) if types else 0])
        return True


def wrap(pyside):
    """The PythonQt class for a PySide class."""
    if pyside not in _classes:
        _classes[pyside] = WrapperClass(pyside.__name__, (Wrapper,), {"_pyside": pyside})
    return _classes[pyside]

"""Slicer's `qt` module, on PySide6. What PythonQt would refuse is refused here too.

PythonQt only prints a slot's exception, and only returns False for a wrong signature. Both are
collected in `faults`, which the tests require to be empty.
"""

import enum
import functools
import inspect
import traceback
import types

import numpy as np
from PySide6 import QtCore, QtGui, QtWidgets

faults = []
overrides = {}  # stand-ins for what would wait for a person, by "Class.method"


class Enum(int):
    """Reads back as an int, and remembers what PySide needs it to be."""

    def __new__(cls, member):
        value = super().__new__(cls, member.value)
        value.member = member
        return value

    def __or__(self, other):
        return Enum(self.member | other.member)


def wrap(value):
    if isinstance(value, enum.Enum):
        return Enum(value)
    if isinstance(
        value, QtCore.QObject | QtCore.QByteArray | QtWidgets.QTableWidgetItem | QtGui.QPixmap
    ):
        return Instance(value)
    return [wrap(item) for item in value] if isinstance(value, list) else value


def unwrap(value):
    if isinstance(value, np.integer | np.bool_):
        return value.item()
    if isinstance(value, np.float32):
        raise TypeError("PythonQt does not take a float32")
    if isinstance(value, Instance):
        return value.__dict__["_target"]
    if isinstance(value, Enum):
        return value.member
    return _slot(value) if inspect.isfunction(value) or inspect.ismethod(value) else value


def _slot(function):
    """Arguments are trimmed to fit a plain function, but not a partial."""
    code = getattr(function, "__code__", None)
    takesAll = code is None or code.co_flags & inspect.CO_VARARGS
    count = None if takesAll else code.co_argcount - inspect.ismethod(function)

    def call(*arguments):
        try:
            function(*map(wrap, arguments[:count]))
        except Exception:  # noqa: BLE001
            faults.append(traceback.format_exc())

    return call


def _method(owner, target, name):
    """Positional arguments only."""

    def call(*arguments):
        arguments = [unwrap(argument) for argument in arguments]
        if override := overrides.get(f"{owner}.{name}"):
            return wrap(override(target, *arguments))
        return wrap(getattr(target, "exec" if name == "exec_" else name)(*arguments))

    return call


class Instance:
    def __init__(self, target):
        self.__dict__["_target"] = target

    def _property(self, name):
        if not isinstance(self._target, QtCore.QObject):
            return None
        meta = self._target.metaObject()
        return meta.property(index) if (index := meta.indexOfProperty(name)) >= 0 else None

    def __getattr__(self, name):
        target = self._target
        if name == "name":
            return target.objectName()
        if name == "singleShot" and isinstance(target, QtCore.QTimer):
            return _method("QTimer", QtCore.QTimer, name)
        if self._property(name) is not None:  # a property hides its getter
            return wrap(target.property(name))
        if name.startswith("_"):
            raise AttributeError(name)
        if isinstance(attribute := getattr(target, name), QtCore.SignalInstance):
            return types.SimpleNamespace(connect=lambda slot: attribute.connect(_slot(slot)))
        return (
            _method(type(target).__name__, target, name) if callable(attribute) else wrap(attribute)
        )

    def __setattr__(self, name, value):
        found = self._property(name)
        if found is None or not found.isWritable():
            raise AttributeError(f"{name} is not a writable property of {self._target}")
        if not self._target.setProperty(name, unwrap(value)):
            raise AttributeError(f"{name} cannot be set to {value!r}")

    def connect(self, signature, slot):
        meta = self._target.metaObject()
        known = meta.indexOfSignal(signature) >= 0
        if not known:
            faults.append(f"{self._target} has no signal {signature}")
            return False
        name, _, parameters = signature[:-1].partition("(")
        count, call = len(parameters.split(",")) if parameters else 0, _slot(slot)
        getattr(self._target, name).connect(lambda *arguments: call(*arguments[:count]))
        return True


class Class:
    def __init__(self, target):
        self._target = target

    def __call__(self, *arguments):
        return wrap(self._target(*map(unwrap, arguments)))

    def __getattr__(self, name):
        attribute = getattr(self._target, name)
        return (
            wrap(attribute)
            if isinstance(attribute, enum.Enum)
            else _method(self._target.__name__, self._target, name)
        )


@functools.cache
def module():
    def find(name):
        for library in (QtCore, QtGui, QtWidgets):
            if name.startswith("Q") and hasattr(library, name):
                return Class(getattr(library, name))
        raise AttributeError(name)

    qt = types.ModuleType("qt")
    qt.__getattr__ = find
    return qt

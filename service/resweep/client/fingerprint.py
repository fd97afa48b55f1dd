"""A digest by which a function is known again in another process.

A pickle will not do: it holds the file and the line of the code, which change whenever a notebook's
cell runs, and sets in an order that differs between processes.
"""

import dis
import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any

import cloudpickle

# The private members of a class that count. Python and libraries keep caches in others.
_METHODS = (FunctionType, classmethod, property, staticmethod)
_CONSTANTS = (float, int, str, tuple)


def fingerprint(function: Callable[..., object]) -> str:
    """Digest the code of a function, the values that it reads, and its module's code that it uses.

    Functions and classes of other modules count by name alone.
    """
    digest = hashlib.sha256()
    modules = {"__main__", getattr(unwrapped(function), "__module__", "")}
    _Pickler(SimpleNamespace(write=digest.update), modules).dump(function)
    return digest.hexdigest()[:24]


def unwrapped(function: Callable[..., object]) -> Callable[..., object]:
    """Return the function that a `functools.partial` calls."""
    return unwrapped(function.func) if isinstance(function, partial) else function


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: object, modules: set[str]) -> None:
        super().__init__(file)
        self._modules = modules
        self._opened: set[object] = set()

    def persistent_id(self, value: Any) -> object:
        """Return what stands for a value, or None if its pickle does."""
        if isinstance(value, str):  # Or the pickle would tell whether equal strings are one object.
            return value.encode(errors="backslashreplace")
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if isinstance(value, CodeType):
            return [value.co_code, value.co_names, value.co_varnames, value.co_consts]
        if isinstance(value, FunctionType | type):
            is_own = value.__module__ in self._modules or "<locals>" in value.__qualname__
            if not is_own or value in self._opened:
                return [value.__qualname__]
            self._opened.add(value)
            return [value.__qualname__, *_parts(value)]
        if callable(value) and "__wrapped__" in getattr(value, "__dict__", ()):
            return [value.__wrapped__]  # A compiled or a cached function.
        return None


def _parts(value: FunctionType | type) -> Iterator[object]:
    if isinstance(value, type):
        yield value.__bases__
        for name, member in vars(value).items():
            is_constant = isinstance(member, _CONSTANTS) and not name.startswith("__")
            if isinstance(member, _METHODS) or is_constant or not name.startswith("_"):
                yield name, member
        return
    yield value.__code__, value.__defaults__, value.__kwdefaults__
    for cell in value.__closure__ or ():
        with suppress(ValueError):  # The variable has no value yet.
            yield cell.cell_contents
    yield [value.__globals__.get(name) for name in _global_names(value.__code__)]


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)

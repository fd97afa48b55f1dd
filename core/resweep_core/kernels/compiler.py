"""The decorators that compile functions with numba, and cache the machine code on disk."""

import gc
import hashlib
import os
import pickle
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, update_wrapper
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba import extending, njit

from resweep_core.kernels.provenance import describe_cpu

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_ROOT = Path(__file__).parents[2]
_KERNEL: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# `_nrt=False` is the documented way to turn off reference counting: see numba's register_jitable.
_IN_PLACE: dict[str, Any] = {**_KERNEL, "_nrt": False}
_INNER: dict[str, Any] = {**_IN_PLACE, "no_cpython_wrapper": True}
_CACHE_ERRORS = (OSError, EOFError, pickle.UnpicklingError)
"""What numba raises for a full disk or a damaged cache file, always before the kernel has run."""


@cache
def _source_digest(module: str) -> str:
    """Return a digest of a module's source and that of the core modules it imports."""
    path = _ROOT.joinpath(*module.split("."))
    source = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()
    imported = re.findall(rb"^from (resweep_core[\w.]*) import", source, re.MULTILINE)
    digests = "".join(_source_digest(name.decode()) for name in imported)
    return hashlib.sha256(source + digests.encode()).hexdigest()


def _target() -> str:
    """Describe the compiler, and the CPU that it compiles for."""
    overrides = [os.environ.get(name) for name in ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES")]
    return f"{numba.__version__} {describe_cpu()} {overrides}"


@contextmanager
def _garbage_collection_paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Kernel:
    """A compiled function that uses numba's disk cache for as long as that cache works."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self.py_func = function
        self.uncached: Any = njit(**options)(function)
        self._compiled: Any = self.uncached
        self._is_loaded = False
        if str(function.__module__).startswith("resweep_core."):
            # numba watches only the function's own file, and names cache files after the function.
            # This suffix invalidates them when a callee in another file changes too. It also keeps
            # different CPUs that share a folder from racing for one file.
            key = _source_digest(function.__module__) + _target()
            function.__qualname__ += "_" + hashlib.sha256(key.encode()).hexdigest()[:16]
            with suppress(RuntimeError):  # No folder can be written to.
                self._compiled = njit(cache=True, **options)(function)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if not self._is_loaded:
            self._is_loaded = True
            # Compiling makes many objects and little garbage; collecting adds a tenth to its time.
            with _garbage_collection_paused():
                return self(*arguments, **named)
        try:
            return self._compiled(*arguments, **named)
        except _CACHE_ERRORS:
            return self._recover(*arguments, **named)

    def _recover(self, *arguments: Any, **named: Any) -> Any:
        with suppress(*_CACHE_ERRORS):  # If only saving failed, the code is in memory by now.
            return self._compiled(*arguments, **named)
        with suppress(*_CACHE_ERRORS):  # This replaces damaged files.
            self._compiled.recompile()
            return self._compiled(*arguments, **named)
        self._compiled = self.uncached
        return self._compiled(*arguments, **named)


@extending.typeof_impl.register(_Kernel)
def _typeof_kernel(value: _Kernel, _: Any) -> Any:
    """Let compiled code call a kernel, which is then cached as a part of its caller."""
    return numba.typeof(value.uncached)


def kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Compile a function on its first call.

    There is no `fastmath`: results do not depend on vectorisation, and NaN can be tested for.

    resweep's own kernels are cached on disk. Call each from Python with one signature only
    (writable, C-ordered arrays): processes that compile different signatures at once can corrupt
    numba's cache. Any other function is compiled once in each process, since a change to what it
    calls could go unnoticed.
    """
    return _Kernel(function, _KERNEL)


def in_place_kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Like `kernel`, for a function that allocates no array and so needs no reference counts."""
    return _Kernel(function, _IN_PLACE)


def inner(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Compile a function that only kernels call. It is cached with them, and may not allocate.

    Without allocation there is no reference counting, which would cost more than a small step.
    """
    return cast("Callable[_Arguments, _Result]", njit(**_INNER)(function))


def inlined(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Copy a function into each caller before compiling, which must be `inner` or in place.

    numba optimises a function again with each level of callers above it. This saves a level, so it
    suits a short function that mostly calls others. Long or deeply nested ones compile slower.
    """
    return cast("Callable[_Arguments, _Result]", njit(inline="always", **_INNER)(function))


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    """Define a function for compiled code by the LLVM instructions that it emits."""
    return cast("Callable[..., Any]", extending.intrinsic(prefer_literal=True)(typer))

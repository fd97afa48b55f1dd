"""The one way that resweep compiles a function."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

from numba import extending, njit

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_ROOT = Path(__file__).parents[2]


@cache
def _fingerprint(module: str) -> str:
    """A digest of a module's source and that of the core modules it imports."""
    path = _ROOT.joinpath(*module.split("."))
    source = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()
    imported = re.findall(rb"^from (resweep_core[\w.]*) import", source, re.MULTILINE)
    digests = "".join(_fingerprint(name.decode()) for name in imported)
    return hashlib.sha256(source + digests.encode()).hexdigest()[:12]


def kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Compile on first use, and cache on disk.

    Call a kernel from Python with one signature only (writable, C-ordered arrays): processes that
    compile different signatures at once can corrupt numba's cache. There is no `fastmath`, so
    results do not depend on how a loop was vectorised, and NaN can be tested for.
    """
    # numba watches only the function's own file. It names cache files after the function, so
    # this suffix retires them when a callee in another file changes too.
    function.__qualname__ += "_" + _fingerprint(function.__module__)
    compiled = njit(cache=True, nogil=True, error_model="numpy")(function)
    return cast("Callable[_Arguments, _Result]", compiled)


def inner(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Compile a part of kernels, which are cached with it. It may not allocate.

    Without allocation there is no reference counting, which would cost more than a small step.
    """
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast("Callable[_Arguments, _Result]", njit(error_model="numpy", **options)(function))


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    """A function of compiled code that is written in LLVM's own terms."""
    return cast("Callable[..., Any]", extending.intrinsic(prefer_literal=True)(typer))

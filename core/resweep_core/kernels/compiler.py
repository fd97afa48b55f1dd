"""The one way that resweep compiles a function."""

import hashlib
import pickle
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

from numba import extending, njit
from numba.core.caching import FunctionCache
from numba.core.codegen import get_host_cpu_features

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_ROOT = Path(__file__).parents[2]
_INNER: dict[str, Any] = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
_CPU = zlib.crc32(get_host_cpu_features().encode())


@cache
def _fingerprint(module: str) -> str:
    """A digest of a module's source and that of the core modules it imports."""
    path = _ROOT.joinpath(*module.split("."))
    source = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()
    imported = re.findall(rb"^from (resweep_core[\w.]*) import", source, re.MULTILINE)
    digests = "".join(_fingerprint(name.decode()) for name in imported)
    return hashlib.sha256(source + digests.encode()).hexdigest()[:12]


class _ForgivingCache(FunctionCache):
    """A power cut can leave an empty file, and a disk can be full. Neither may stop a trial."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        except (OSError, EOFError, pickle.UnpicklingError):
            with suppress(OSError):
                self.flush()  # type: ignore[no-untyped-call]
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]


def kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Compile on first use, and cache on disk.

    Call a kernel from Python with one signature only (writable, C-ordered arrays): processes that
    compile different signatures at once can corrupt numba's cache. There is no `fastmath`, so
    results do not depend on how a loop was vectorised, and NaN can be tested for.
    """
    # numba watches only the function's own file. It names cache files after the function, so
    # this suffix retires them when a callee in another file changes too. Unlike CPUs that share a
    # folder would race for the same file, and could load each other's code.
    function.__qualname__ += f"_{_fingerprint(function.__module__)}_{_CPU:x}"
    compiled: Any = njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # With no folder to write to, each process compiles for itself.
        compiled._cache = _ForgivingCache(function)  # type: ignore[no-untyped-call]
    return cast("Callable[_Arguments, _Result]", compiled)


def inner(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Compile a part of kernels, which are cached with it. It may not allocate.

    Without allocation there is no reference counting, which would cost more than a small step.
    """
    return cast("Callable[_Arguments, _Result]", njit(**_INNER)(function))


def inlined(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """`inner` for a part so small that passing its arguments would cost as much as it does."""
    return cast("Callable[_Arguments, _Result]", njit(forceinline=True, **_INNER)(function))


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    """A function of compiled code that is written in LLVM's own terms."""
    return cast("Callable[..., Any]", extending.intrinsic(prefer_literal=True)(typer))

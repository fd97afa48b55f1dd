"""The exceptions that the core raises on purpose, and how any other is described."""

import sys
import traceback

_LIBRARIES = sys.stdlib_module_names | {
    "resweep_core",
    "numpy",
    "scipy",
    "numba",
    "cachetools",
    "pandas",
    "pyarrow",
    "pydantic",
}


class InputError(ValueError):
    """A user's input is invalid. `path` is the dotted path of the field at fault, if any."""

    def __init__(self, message: str, path: str = "") -> None:
        super().__init__(message, path)
        self.message = message
        self.path = path

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class DivergenceError(ArithmeticError):
    """A trial diverged. This is a result of its candidate, and not a fault of the program."""


def describe(error: BaseException) -> str:
    """Name an error, and the line of a user's function at which it arose, if there is one."""
    places = (
        f" (in {frame.f_code.co_name}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in _LIBRARIES
    )
    text = f"{type(error).__name__}: {error!s:.1000}{next(places, '')}"
    return text.replace("\0", "").encode(errors="replace").decode()

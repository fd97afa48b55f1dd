"""Describe the software and the CPU that compute results in this process."""

import platform
from functools import cache
from importlib.metadata import version

_VECTOR_EXTENSIONS = ("sse4", "avx", "fma", "neon", "sve")


@cache
def describe_cpu() -> tuple[str, list[str]]:
    """Return the CPU's model and features, as LLVM names them."""
    from llvmlite import binding  # Dispatchers import this module too, and compile nothing.

    try:
        features = binding.get_host_cpu_features()
    except RuntimeError:  # LLVM cannot list them on every platform.
        features = {}
    return binding.get_host_cpu_name(), sorted(name for name in features if features[name])


@cache
def describe_environment() -> dict[str, str]:
    """Return the library versions, and the CPU as numba's compiler sees it."""
    model, features = describe_cpu()
    extensions = [name for name in features if name.startswith(_VECTOR_EXTENSIONS)]
    return {
        "resweep": version("resweep"),
        "python": platform.python_version(),
        **{library: version(library) for library in ("numpy", "scipy", "numba")},
        "cpu": model,
        "instruction_set": " ".join([platform.machine(), *extensions]),
    }

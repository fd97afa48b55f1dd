"""Describe the software and the CPU that compute results in this process."""

import platform
from functools import cache
from importlib.metadata import version

_VECTOR_EXTENSIONS = ("sse4", "avx", "fma", "neon", "sve")


@cache
def describe_environment() -> dict[str, str]:
    """Return the library versions, and the CPU as numba's compiler sees it."""
    from llvmlite import binding  # Dispatchers import this module too, and compile nothing.

    features = binding.get_host_cpu_features()
    extensions = [
        name for name in features if features[name] and name.startswith(_VECTOR_EXTENSIONS)
    ]
    return {
        "resweep": version("resweep"),
        "python": platform.python_version(),
        **{library: version(library) for library in ("numpy", "scipy", "numba")},
        "cpu": binding.get_host_cpu_name(),
        "instruction_set": " ".join([platform.machine(), *sorted(extensions)]),
    }

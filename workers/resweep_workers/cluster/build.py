"""The build of resweep, which must be the same on every machine of a cluster."""

import hashlib
from importlib.metadata import version
from pathlib import Path

import resweep_core
from resweep_core.discovery import HOW_TO_LOAD, load_plugins
from resweep_core.transfer import describe_plugins


def _digest_of_sources() -> str:
    digest = hashlib.sha256()
    for folder in (Path(resweep_core.__file__).parent, Path(__file__).parents[1]):
        for path in sorted(folder.rglob("[!.]*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


BUILD = (
    f"resweep {version('resweep')}",
    f"source code {_digest_of_sources()}",
    *(f"{library} {version(library)}" for library in ("numpy", "scipy", "numba", "llvmlite")),
)
"""The version and all else that scores depend on, as they were when the code was loaded."""


def loaded_plugins() -> tuple[str, ...]:
    """Name each plugin of this process with a digest of its code. They follow BUILD in a check."""
    load_plugins()
    return tuple(map(" ".join, describe_plugins().items()))


def check_build(dispatchers: tuple[str, ...]) -> None:
    """Raise an error that names the differences, unless the dispatcher has this worker's build."""
    if differing := [pair for pair in zip(BUILD, dispatchers, strict=False) if pair[0] != pair[1]]:
        own, wanted = (", ".join(side) for side in zip(*differing, strict=True))
        raise RuntimeError(f"it runs {own}, and the dispatcher runs {wanted}")
    if (plugins := dispatchers[len(BUILD) :]) and not set(plugins) <= set(loaded_plugins()):
        own, wanted = ", ".join(loaded_plugins()) or "no plugin", ", ".join(plugins)
        raise RuntimeError(f"it has {own}, and the dispatcher has {wanted}: {HOW_TO_LOAD}")

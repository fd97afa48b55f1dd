"""Find and import plugins. They are chosen only by whoever starts the process."""

import hashlib
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from threading import RLock
from typing import NamedTuple

from resweep_core.errors import InputError

VARIABLE = "RESWEEP_PLUGINS"
HOW_TO_LOAD = f"name its file with --plugin or {VARIABLE}, or install its package"
_ENTRY_POINTS = "resweep.plugins"
_FILE_MODULE = "resweep_plugin_"
"""A file's module gets this prefix, so that a plugin named `signal.py` hides no library."""

files: dict[Path, bytes] = {}
"""The plugin files that this process has loaded, with their content at that time."""
_lock = RLock()
_searched: set[str] = set()


class Plugin(NamedTuple):
    name: str
    digest: str
    """A digest of its source code. It is empty for a script or a notebook."""
    file: Path | None = None
    """Where another process can load it from, if it is a single file."""


def load_plugins() -> None:
    """Import the installed plugins and the files in RESWEEP_PLUGINS, each of them once."""
    from importlib.metadata import entry_points

    with _lock:
        named = os.environ.get(VARIABLE, "")
        if named in _searched:
            return
        _searched.add(named)
        try:
            for entry_point in entry_points(group=_ENTRY_POINTS):
                with _naming_failure(entry_point.value):
                    entry_point.load()
            for path in filter(None, named.split(os.pathsep)):
                load_file(Path(path))
        except InputError:
            _searched.remove(named)
            raise


def load_file(path: Path, source: bytes | None = None) -> None:
    """Import a plugin file unless it is loaded. A given `source` stands in for its content."""
    path = path.expanduser().resolve()
    name = _FILE_MODULE + path.stem.replace(".", "_")
    with _lock:
        if path in files:
            return
        if name in sys.modules:
            raise InputError(f"two plugin files are named {path.name}: rename {path}")
        if path.suffix != ".py" or not (spec := spec_from_file_location(name, path)):
            raise InputError(f"the plugin {path} is not a .py file")
        try:
            with _naming_failure(str(path)):
                files[path] = path.read_bytes() if source is None else source
                module = sys.modules[name] = module_from_spec(spec)
                exec(compile(files[path], path, "exec"), vars(module))
        except InputError:
            files.pop(path, None)
            sys.modules.pop(name, None)
            raise


def plugin_of(module_name: str) -> Plugin:
    """Describe the file or the package that a module belongs to."""
    top = module_name.partition(".")[0]
    module = sys.modules.get(top)
    if folders := getattr(module, "__path__", None):
        paths = [path for folder in folders for path in sorted(Path(folder).rglob("*.py"))]
        return Plugin(top, _digest(b"".join(path.read_bytes() for path in paths)))
    if top == "__main__" or not (file := getattr(module, "__file__", None)):
        return Plugin(top, "")
    path = Path(file).resolve()
    source = files[path] if top.startswith(_FILE_MODULE) else path.read_bytes()
    return Plugin(path.stem, _digest(source), path)


def _digest(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()[:12]


@contextmanager
def _naming_failure(plugin: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = "".join([f", at line {f.lineno}" for f in frames if f.filename == plugin][-1:])
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"the plugin {plugin} cannot be loaded{line}: {cause}") from error

"""Sending the code that a user has registered in this process to the workers that it starts."""

import os
import pickle

from resweep_core import discovery, registry
from resweep_core.errors import InputError


def pack_entries() -> bytes:
    """Pickle the plugin files as they were loaded, and then the entries, which refer to them."""
    import cloudpickle

    entries = {}
    for key, entry in registry.own_entries().items():
        try:
            entries[key] = cloudpickle.dumps(entry)
        except Exception as error:
            raise InputError(f"{key[1]!r} cannot be sent to a worker: {error}") from error
    return pickle.dumps((discovery.files, entries, describe_plugins()))


def install_entries(content: bytes) -> None:
    """Register what the parent of this process packed. Nothing else may supply these bytes."""
    files, entries, wanted = pickle.loads(content)
    for path, source in files.items():
        discovery.load_file(path, source)
    unpacked = {key: pickle.loads(entry) for key, entry in entries.items()}
    # Unpickling imported modules, which may have changed on disk since the parent imported them.
    for name, digest in describe_plugins().items():
        if wanted.get(name, digest) != digest:
            raise InputError(f"the {name} has changed since it was imported: import it again")
    for key, entry in unpacked.items():
        registry.register(*key, *entry)


def describe_plugins() -> dict[str, str]:
    """Return the digest of each plugin's source code, under a title that names the plugin."""
    return {f"plugin {name}": each.digest for name, each in sorted(registry.plugins().items())}


def plugin_variables() -> dict[str, str]:
    """Return the variable with which a new process loads the plugin files that this one has."""
    if os.environ.get(discovery.VARIABLE):
        discovery.load_plugins()
    imported = (plugin.file for plugin in registry.plugins().values() if plugin.file)
    paths = dict.fromkeys([*discovery.files, *imported])
    return {discovery.VARIABLE: os.pathsep.join(map(str, paths))}

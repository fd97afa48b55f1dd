import sys
from collections import defaultdict

import pytest

from resweep_core import discovery, registry


@pytest.fixture(autouse=True)
def _with_no_plugin(monkeypatch, tmp_path):
    """Each test starts in an empty folder, and what it registers ends with it."""
    monkeypatch.chdir(tmp_path)
    groups = {group: dict(entries) for group, entries in registry._groups.items()}
    monkeypatch.setattr(registry, "_groups", defaultdict(dict, groups))
    monkeypatch.setattr(discovery, "files", {})
    monkeypatch.setattr(discovery, "_searched", set())
    yield
    for name in [name for name in sys.modules if name.startswith("resweep_plugin_")]:
        del sys.modules[name]

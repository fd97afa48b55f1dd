"""The command line as the manual's blocks meet it: specs are shrunk, and `ID` is the last sweep."""

import json
import sys
from pathlib import Path

from resweep import Client
from resweep.cli import main
from resweep.client.inputs import load_spec

_CAPS = {"train_steps": 2000, "episodes": 8, "free_run": 200, "units": 40}
_CAPS |= {"validation_steps": 300, "test_steps": 300}
_SHORTER = {"assimilation": {"cycles": 100}, "pattern": {"train_cycles": 6}}


def shrunk(spec, has_winner=True):
    """The same sweep, with few seeds and candidates and a short training."""
    experiment = _capped(spec["experiment"]) | _SHORTER.get(spec["experiment"]["kind"], {})
    spec = {**spec, "experiment": experiment, "seeds": 1}
    if has_winner and spec.get("confirm", {}) is not None:
        spec["confirm"] = {"finalists": 1, "seeds": 2}
    search = spec.get("search", {})
    if "candidates" in search or spec.get("space") == "auto":
        spec["search"] = {**search, "candidates": 6, "rounds": min(2, search.get("rounds", 1))}
    return spec


def _capped(section):
    capped = {name: _capped(each) for name, each in section.items() if isinstance(each, dict)}
    capped |= {name: min(section[name], _CAPS[name]) for name in _CAPS if name in section}
    return section | capped


if __name__ == "__main__":
    if sys.argv[1] == "run":
        Path("shrunk.json").write_text(json.dumps(shrunk(load_spec(sys.argv[2])), default=str))
        sys.argv[2] = "shrunk.json"
    if "--rounds" in sys.argv:
        sys.argv[sys.argv.index("--rounds") + 1] = "2"
    if "ID" in sys.argv:
        with Client() as client:
            sys.argv[sys.argv.index("ID")] = next(client.sweeps()).id
    main()

"""The defaults of resweep 0.1.0, for writing out the specs of the sweeps that it stored.

They are frozen here because the live models' defaults change. Do not edit them.
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

Document = dict[str, Any]

_PARTS = ("train_steps", "validation_steps", "test_steps")
_SPLIT: Document = dict.fromkeys(("washout", *_PARTS))
_MATRIX = {"topology": "random", "density": 0.1, "spectral_radius": None, "gain": None}
_FORCE = {"rate": 1.0, "recurrent_rate": 0.0}
_SERIES: Document = {
    **_SPLIT,
    "normalize": True,
    "reservoir": {"units": 200, **_MATRIX, "input_scale": 0.1, "bias_scale": 0.1}
    | {"feedback_scale": 0.0, "leak_rate": 1.0, "state_noise": 0.0},
    "readout": {"method": "ridge", "regularization": None, "intercept": True, **_FORCE},
    "sal": None,
}
_KINDS: dict[str, Document] = {
    "narma": _SERIES | {"order": 10},
    "regression": _SERIES | {"data": None, "inputs": None},
    "forecast": _SERIES | {"data": None, "columns": None, "inputs": None}
    | {"horizon": 1, "free_run": 0, "method": "recursive"},
    "memory_capacity": _SERIES | {"max_delay": None},
    "pattern": {
        "task": "periodic", "shape": "sine", "target": None, "period": 30.0, "dt": 0.1,
        "noise_var": 0.0, "train_noise_var": None, "train_cycles": 20, "episodes": 16,
        "rest": 20.0, "pulse": 5.0, "tail": 60.0, "cue_cycles": 2, "test_cycles": 3,
        "sync_threshold": 0.1, "transfer": "none", "sal": None,
        "reservoir": {"units": 300, **_MATRIX, "input_scale": 3.0, "bias_scale": 0.0,
                      "feedback_scale": 1.0},
        "readout": {"method": "force", "regularization": 1.0, "update_every": 2, **_FORCE},
    },
    "assimilation": {
        "system": None, "data": None, "columns": None, "model": None, "observed": None,
        "missing": 0.0, "obs_var": None, "cycles": 1000, "burn_in": None, **_SPLIT,
        "stride": None, "data_noise_var": 0.0,
        "filter": dict.fromkeys(("method", "particles", "ess_threshold", "jitter", "inflation")),
        # Later fields that are on by default for some systems are written as off.
        "reservoir": {"units": 100, **_MATRIX, "input_scale": 0.5, "bias_scale": 1.0,
                      "forcing_scale": 0.0, "local": False},
        "readout": {"regularization": None, "passes": 6},
    },
    "delayed_recognition": {
        "function": "nand", "delay_min": 16, "delay_max": 40, "noise_level": 0.0,
        "hidden_units": 2, "traces": "full", "tau_hidden": 1.25, "tau_output": 1.0,
        "eta_hidden": 0.3, "eta_output": 2.0, "max_epochs": 2000, "stop_early": True,
        "init_self": 3.8, "init_bias": -0.65, "init_cue": 0.4, "init_jitter": 0.1,
    },
}  # fmt: skip
_OPTIONAL_SECTIONS: dict[str, Document] = {
    "sal": {"target": 1.0, "steps": 15_000, "rate": 1e-4, "smoothing": 0.01}
    | {"weights": "recurrent", "during_training": False},
    "data": dict.fromkeys(("system", "dt", "dataset", "file", "series"))
    | {"missing": [], "real": []},
}
_DISCARD: Document = {"stages": 4, "keep": 1 / 3, "threshold": None, "require": {}}

_XYZ, _RING = ["x", "y", "z"], [f"x{number}" for number in range(1, 41)]
# The variables and the time step of each system.
_SYSTEMS = {
    "lorenz63": (_XYZ, 0.02),
    "lorenz96": (_RING, 0.05),
    "rossler": (_XYZ, 0.1),
    "mackey_glass": (["x"], 1.0),
}
# For each twin experiment: what is observed, obs_var, burn_in, and how each family is tuned.
_TWINS: dict[str, tuple[list[str], float, int, Document, Document]] = {
    "lorenz63": (_XYZ, 2.0, 64, {"particles": 100, "ess_threshold": 0.3, "jitter": 2.4},
                 {"particles": 100, "inflation": 1.01}),
    "lorenz96": (_RING, 1.0, 400, {"jitter": 1.5}, {"particles": 40, "inflation": 1.06}),
    "kitagawa": (["x"], 10.0, 20, {}, {}),
    "linear": (["x"], 1.0, 20, {}, {}),
}  # fmt: skip
_TUNING = {"particles": 1000, "ess_threshold": 0.5, "jitter": 0.0, "inflation": 1.0}


def resolve(spec: Document, summary: Document, data: Document | None) -> Document:
    """Write out `auto` and the defaults, given what 0.1.0 stored beside the spec."""
    space = summary["axes"] if spec.get("space") == "auto" else spec.get("space") or {}
    arms = [
        {path: {"log": False} | _without_nulls(axis) for path, axis in arm.items()}
        for arm in (space if isinstance(space, list) else [space])
    ]
    experiment, defaults = _experiment(spec["experiment"], arms, data)
    confirm = spec.get("confirm", {}) if summary["has_winner"] else None
    return {
        "name": spec.get("name"),
        "experiment": experiment,
        "space": arms if isinstance(space, list) else arms[0],
        "defaults": defaults,
        "search": _search(spec.get("search", {}), len(arms), summary),
        "objective": summary["objective"],
        "seeds": summary["seeds"],
        "aggregate": spec.get("aggregate", "mean"),
        "seed": spec.get("seed", 0),
        "confirm": None if confirm is None else {"finalists": 3, "seeds": 10} | confirm,
        "time_budget": spec.get("time_budget"),
    }


def _search(given: Document, arms: int, summary: Document) -> Document:
    axes, sampler = summary["axes"].values(), given.get("sampler")
    if not sampler:
        is_counted = given.get("candidates") or given.get("rounds")
        is_listed = all("values" in axis for axis in axes)
        sampler = "grid" if arms > 1 or (is_listed and not is_counted) else "sobol"
    is_left_open = not given.get("sampler") and not given.get("candidates")
    rounds = given.get("rounds") or (12 if is_left_open or sampler in ("tpe", "cma") else 1)
    candidates = given.get("candidates") or (16 if rounds > 1 else 128)
    discard = given.get("discard", None if sampler == "grid" else {})
    if discard is not None:
        discard = _DISCARD | discard
        bounds = discard["require"].items()
        discard["require"] = {name: {"min": None, "max": None} | each for name, each in bounds}
    return {
        # The screened rounds of `sobol` are now the sampler `gp`.
        "sampler": "gp"
        if sampler == "sobol" and (rounds > 1 or not given.get("sampler"))
        else sampler,
        "candidates": None if sampler == "grid" else min(candidates, math.prod(map(_size, axes))),
        "rounds": summary["rounds"],
        "discard": discard,
    }


def _size(axis: Document) -> float:
    if "values" in axis:
        return len(axis["values"])
    return int(axis["high"] - axis["low"] + 1) if isinstance(axis["low"], int) else math.inf


def _experiment(
    given: Document, arms: list[Document], data: Document | None
) -> tuple[Document, Document]:
    """Return the experiment, and the defaults of sections that candidates replace or switch on."""
    base, sections = _filled(given), _sections(given["kind"])
    swept = {path for arm in arms for path in arm}
    opened = [
        name
        for name in sorted({path.partition(".")[0] for path in swept} & sections.keys())
        if name in swept or base[name] is None
    ]
    defaults = {
        f"{name}.{field}": value
        for name in opened
        for field, value in _without_nulls(sections[name]).items()
    }
    experiment = _filled(given)
    for name in opened:
        if name not in given and base[name] is None:
            del experiment[name]  # An explicit null would switch the section off.
    nulled = {path for arm in arms for path, axis in arm.items() if axis.get("values") == [None]}
    for path, value in _implied_by_all(base, arms, data).items():
        section, _, name = path.rpartition(".")
        if path in nulled or any(each.startswith(f"{section}.") for each in nulled):
            continue  # An axis that only asks for the default would no longer get it.
        if section in opened:
            defaults.setdefault(path, value)
        parent = experiment.get(section) if section else experiment
        if parent is not None and not all(section in arm for arm in arms):
            parent[name] = value
    return experiment, defaults


def _sections(kind: str) -> dict[str, Document]:
    fields = _KINDS[kind].items()
    return {
        name: value or _OPTIONAL_SECTIONS[name]
        for name, value in fields
        if isinstance(value, dict) or name in _OPTIONAL_SECTIONS
    }


def _filled(given: Document) -> Document:
    """Return a copy of an experiment with every constant default filled in."""
    experiment = {"kind": given["kind"]} | _KINDS[given["kind"]] | given
    for name, defaults in _sections(given["kind"]).items():
        if experiment[name] is not None:
            experiment[name] = defaults | experiment[name]
    return experiment


def _implied_by_all(base: Document, arms: list[Document], data: Document | None) -> Document:
    """Find the fields that every candidate leaves null, and fills with the same value."""
    shared = None
    try:
        for each in _extreme_candidates(base, arms):
            implied = {
                path: value
                for path, value in _implied(each, _read_from_file(each, base, data)).items()
                if value is not None and _value_at(each, path) is None
            }
            shared = {k: v for k, v in implied.items() if shared is None or shared.get(k) == v}
    except (LookupError, TypeError, ValueError):  # Some candidates are not valid.
        return {}
    return shared or {}


def _extreme_candidates(base: Document, arms: list[Document]) -> Iterator[Document]:
    """Combine all listed choices, with the numbers all at their lowest or all at their highest."""
    for arm, end in product(arms, (min, max)):
        choices = []
        for path in sorted(arm):
            values = arm[path].get("values") or [arm[path]["low"], arm[path]["high"]]
            is_numeric = all(type(value) in (int, float) for value in values)
            choices.append([end(values)] if is_numeric else values)
        for point in product(*choices):
            experiment = dict(base)
            for path, value in zip(sorted(arm), point, strict=True):
                section, _, name = path.rpartition(".")
                if not section:
                    experiment[name] = value
                elif experiment[section] is not None or section not in arm:
                    experiment[section] = (experiment[section] or {}) | {name: value}
            yield _filled(experiment)


def _read_from_file(experiment: Document, base: Document, data: Document | None) -> Document:
    """Return the stored choice of columns and rows, as far as it holds for this candidate too."""

    def is_unchanged(*fields: str) -> bool:
        return all(experiment.get(name) == base.get(name) for name in fields)

    if data is None or not is_unchanged("data"):
        return {}
    found = {}
    if is_unchanged("columns", "targets", "inputs"):
        found = {"targets": data["targets"], "inputs": data["inputs"]}
    if is_unchanged("washout") and (base["washout"] is not None or is_unchanged("horizon")):
        found["washout"] = data["split"]["washout"]
        # With several series the stored sizes count washouts too, so the true ones are not known.
        if is_unchanged(*_PARTS) and base["data"]["series"] is None:
            found |= data["split"]
    return found


def _implied(experiment: Document, read: Document) -> Document:
    """Return the value in use of each field whose default depends on others, or on the data."""
    kind, sizes = experiment["kind"], {name: read.get(name) for name in _SPLIT}
    if kind == "delayed_recognition":
        return {}
    if kind == "pattern":
        return _scaling(experiment, "gain", 1.2) | {"train_noise_var": experiment["noise_var"]}
    if kind == "assimilation":
        return sizes | _implied_by_filter(experiment, read.get("targets"))
    implied = _scaling(experiment, "spectral_radius", 0.9)
    implied["readout.regularization"] = 1.0 if experiment["readout"]["method"] == "force" else 1e-6
    memory, source = experiment.get("horizon", 0), experiment.get("data") or {}
    if kind == "memory_capacity":
        memory = experiment["max_delay"] or (3 * experiment["reservoir"]["units"] + 1) // 2
        implied["max_delay"] = memory
    if not source.get("dataset"):
        scored = 2000 + experiment.get("free_run", 0)
        sizes = dict(zip(_SPLIT, (500 + memory, 5000, scored, scored), strict=True))
    if source.get("system"):
        variables, implied["data.dt"] = _SYSTEMS[source["system"]]
        taken = experiment["inputs" if kind == "forecast" else "targets"]
        taken = taken if isinstance(taken, list) else [taken]
        rest = [name for at, name in enumerate(variables) if not {at, name} & {*taken}]
        read = {"targets": rest, "inputs": rest}
    if kind == "forecast":
        implied["columns"] = read.get("targets")
    if kind == "regression":
        implied["inputs"] = read.get("inputs")
    return implied | sizes


def _implied_by_filter(experiment: Document, columns: list[str] | None) -> Document:
    implied: Document
    if experiment["data"]:
        implied = {"model": "reservoir", "columns": columns, "observed": columns}
        implied |= _scaling(experiment, "gain", 0.9) | {"readout.regularization": 1e-3}
        usual = "enkf"
        resampling: Document = {"particles": 500, "jitter": 0.5}
        kalman: Document = {"particles": columns and 80 + 16 * len(columns)}
    else:
        system = experiment["system"] or "lorenz63"
        observed, obs_var, burn_in, resampling, kalman = _TWINS[system]
        implied = {"model": "equations", "system": system, "observed": observed}
        implied |= {"obs_var": obs_var, "burn_in": burn_in}
        usual = "enkf" if system == "lorenz96" else "sir"
        if experiment["model"] == "reservoir":
            implied |= _scaling(experiment, "gain", 0.4) | {"readout.regularization": 5e-5}
            implied |= {"washout": 100, "train_steps": 5000}
            implied["stride"] = 5 if system == "lorenz63" else 1
    method = experiment["filter"]["method"] or usual
    tuning = {"method": method} | _TUNING | (kalman if method == "enkf" else resampling)
    return implied | {f"filter.{name}": value for name, value in tuning.items()}


def _scaling(experiment: Document, field: str, value: float) -> Document:
    reservoir = experiment["reservoir"]
    is_unset = reservoir["gain"] is None and reservoir["spectral_radius"] is None
    return {f"reservoir.{field}": value} if is_unset else {}


def _value_at(experiment: Document, path: str) -> Any:
    section, _, name = path.rpartition(".")
    return (experiment[section] if section else experiment)[name]


def _without_nulls(document: Document) -> Document:
    return {name: value for name, value in document.items() if value is not None}

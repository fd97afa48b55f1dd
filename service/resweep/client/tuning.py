"""Find a forecaster, a regression or a classifier for some data, with no spec to write."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from resweep.addresses import usual_server
from resweep.client.client import Client, undoing_uploads
from resweep.client.connection import connect
from resweep.client.errors import InvalidInputError, NotFoundError
from resweep.client.inputs import Data, cases_frame
from resweep.client.run import wait_for_success
from resweep.results import FieldError, Sweep
from resweep_core.errors import InputError
from resweep_core.io.case_tables import CASE, GROUP, LABEL, channel_names
from resweep_core.io.options import DataOptions

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from resweep_core.models.base import Model

Columns = int | str | Sequence[int | str] | None

_FIELDS = {
    "columns": "experiment",
    "inputs": "experiment",
    "known": "experiment",
    "steps": "experiment",
    "horizon": "experiment",
    "season": "experiment",
    "free_run": "experiment",
    **dict.fromkeys(("targets", "label", "group", "test", "balanced"), "experiment"),
    "units": "experiment.reservoir",
    **dict.fromkeys(("dt", "lyapunov", *DataOptions.model_fields), "experiment.data"),
    **dict.fromkeys(("name", "time_budget", "seed"), ""),
}
"""The section of the spec that each option of `tune` goes in."""
_OWN_OPTIONS = {
    "classification": ("label", "group", "test", "balanced"),
    "regression": ("targets",),
    "forecast": ("columns", "known", "steps", "horizon", "season", "free_run"),
}
"""The options that only one kind takes."""


def tune(
    data: Data,
    steps: int | None = None,
    *,
    column: Columns = None,
    columns: Columns = None,
    input: Columns = None,
    inputs: Columns = None,
    known: Columns = None,
    target: Columns = None,
    label: "int | str | ArrayLike | None" = None,
    series: int | str | None = None,
    season: float | Sequence[float] | None = None,
    output: str | PathLike[str] | None = None,
    cpus: int | None = None,
    home: str | PathLike[str] | None = None,
    server: str | None = None,
    progress: bool = True,
    **options: Any,
) -> "Model":
    """Tune a forecaster of `steps` steps on a file, frame or array, and return it.

    With `target` it tunes a regression, and with `label` a classifier. `label` and `group` are
    columns, or hold a value for each case if `data` is an array or a list of cases.

    It takes the options of `resweep tune`, with `_` for `-`. Raises ResweepError.
    """
    from resweep_core.models.base import Model

    if unknown := sorted(options.keys() - _FIELDS.keys()):
        raise InvalidInputError(f"tune has no option {unknown[0]!r}")
    options |= {"steps": steps, "known": known, "series": series, "season": season}
    options["columns"] = column if columns is None else columns
    options["inputs"] = input if inputs is None else inputs
    options.setdefault("targets", target)
    options["label"] = label
    if _is_per_case(label):
        if series is not None or isinstance(data, str | bytes | PathLike):
            message = "must name a column, since the data is a file or a long table"
            raise _refusal([FieldError(path="label", message=message)])
        groups = options["group"] if _is_per_case(options.get("group")) else None
        data = cases_frame(data, label, groups)
        options |= {"label": LABEL} | ({} if groups is None else {"group": GROUP})
    server = server or usual_server(home)
    with connect(server, home=home, cpus=cpus, workers=True) as client:
        sweep = wait_for_success(
            client, start_tuning(client, data, options), server, home, progress
        )
        if not sweep.has_model:
            raise NotFoundError(f"sweep {sweep.id} has no model. {sweep.note}")
        model = Model.from_bytes(client.download(sweep, "model"))
    if output is not None:
        model.save(output)
    return model


def _is_per_case(given: object) -> bool:
    """Tell a value for each case from the name or position of a column."""
    return isinstance(given, Iterable) and not isinstance(given, str)


def start_tuning(client: Client, data: Data, options: dict[str, Any]) -> Sweep:
    """Upload the data and submit its sweep. A refusal names an option, and not a spec's field."""
    with undoing_uploads(client):
        return _upload_and_submit(client, data, options)


def _upload_and_submit(client: Client, data: Data, options: dict[str, Any]) -> Sweep:
    given = {name: options[name] for name in _FIELDS if options.get(name) is not None}
    if isinstance(data, str | PathLike):
        given.setdefault("name", Path(data).name)
    try:
        reading = DataOptions.among(given).for_file()
        dataset = client.upload(data, **reading)
    except InputError as error:
        raise _refusal([FieldError(path=error.path, message=error.message)]) from None
    names = [each.name for each in dataset.columns]
    experiment: dict[str, Any] = {"kind": _kind(given, names), "data": {"dataset": dataset.id}}
    spec: dict[str, Any] = {"experiment": experiment, "space": "auto"}
    if experiment["kind"] == "forecast":
        experiment["method"] = "recursive" if given.get("free_run") else "direct"
    if given.get("units") == 0 and experiment["kind"] != "classification":
        experiment["reservoir"] = None
        del given["units"]
        if experiment["kind"] == "regression":  # Nothing is random, and only the penalty is free.
            spec |= {"seeds": 1, "confirm": {"seeds": 1}, "search": {"candidates": 32, "rounds": 1}}
    if "test" in given:
        given["test"] = {"dataset": client.upload(given["test"], **reading).id}
    for name, value in given.items():
        section = spec
        for part in filter(None, _FIELDS[name].split(".")):
            section = section.setdefault(part, {})
        is_columns = name in ("columns", "inputs", "known", "targets")
        section[name] = _columns(value, names) if is_columns else value
    try:
        return client.submit(spec)
    except InvalidInputError as error:
        faults = [each.model_copy(update={"path": _option(each.path)}) for each in error.errors]
        raise _refusal(faults) if faults else error from None


def _kind(given: dict[str, Any], names: list[str]) -> str:
    """Tell the kind from the options. With none, a `.ts` file is classified."""
    asked = {
        kind: name for kind, own in _OWN_OPTIONS.items() for name in own[::-1] if name in given
    }
    holds_cases = names == [CASE, *channel_names(len(names) - 2 or 1), LABEL]
    kind, *others = asked or ["classification" if holds_cases else "forecast"]
    if others:
        message = f"belongs to a {others[0]}, but {asked[kind]} asks for a {kind}"
        raise _refusal([FieldError(path=asked[others[0]], message=message)])
    return kind


def _columns(given: Any, names: Sequence[str]) -> list[int | str]:
    """Each is a header, or else a position, or several of them with commas between."""
    parts = [
        part
        for each in ([given] if isinstance(given, int | str) else given)
        for part in (each.split(",") if isinstance(each, str) and each not in names else [each])
    ]
    return [int(each) if each not in names and str(each).isdecimal() else each for each in parts]


def _option(path: str) -> str:
    own = (
        name
        for name, section in _FIELDS.items()
        if f".{path}.".startswith(f".{section}.{name}.".replace("..", "."))
    )
    return next(own, path)


def _refusal(faults: list[FieldError]) -> InvalidInputError:
    return InvalidInputError("; ".join(map(str, faults)), faults)

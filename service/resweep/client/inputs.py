"""Specs and data on the user's side, made ready to send."""

import json
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from resweep import documents
from resweep.client.errors import InvalidInputError
from resweep.results import FieldError
from resweep_core.errors import InputError
from resweep_core.io.limits import MAX_FILE_BYTES

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

SpecSource: TypeAlias = Mapping[str, Any] | str | PathLike[str]
"""A spec, or the path of a YAML or JSON file that holds one."""
Data: TypeAlias = "str | PathLike[str] | bytes | pd.DataFrame | ArrayLike"
"""A file's path or content, a pandas, polars or Arrow table, or an array with a row per step."""


def _read_file(path: Path, limit: int, what: str) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InvalidInputError(f"cannot read {path}: {error.strerror}") from error
    if len(content) > limit:
        raise InvalidInputError(f"{path} is over {limit >> 20} MiB, the limit for {what}")
    return content


def load_spec(source: SpecSource) -> Mapping[str, Any]:
    """The spec, with the data files that a spec file names taken from that file's folder."""
    if isinstance(source, Mapping):
        return source
    path = Path(source).expanduser()
    content = _read_file(path, documents.MAX_BYTES, "a spec")
    try:
        spec = (documents.read_json if path.suffix == ".json" else documents.read_yaml)(content)
    except InputError as error:
        field = FieldError(path=error.path, message=error.message)
        raise InvalidInputError(f"{path}: {error}", [field]) from error
    if not isinstance(spec, dict):
        raise InvalidInputError(f"{path} holds no spec: expected a map with an `experiment`")
    return dict(
        _replace_files(spec, "file", lambda file, _: path.parent / Path(str(file)).expanduser())
    )


def spec_content(source: SpecSource, upload: Callable[[Data, Mapping[str, Any]], str]) -> bytes:
    """The spec as JSON, with each `file` uploaded and named as a `dataset`.

    `upload` is given the file and the section that says how to read it.
    """
    return as_json(_replace_files(load_spec(source), "dataset", upload))


def as_json(spec: Mapping[str, Any]) -> bytes:
    try:
        # numpy's numbers and arrays are welcome in a spec.
        return json.dumps(spec, default=lambda value: value.tolist()).encode()
    except (AttributeError, TypeError) as error:
        raise InvalidInputError(f"the spec cannot be written as JSON: {error}") from error


def _replace_files(
    node: Any, name: str, replace: Callable[[Any, Any], object], experiment: Any = None
) -> Any:
    """Replace each file in the experiment, and among the `values` of a grid."""
    if isinstance(node, list):
        return [_replace_files(item, name, replace, experiment) for item in node]
    if not isinstance(node, Mapping):
        return node
    if node.keys() & {"space", "compare"} and _is_for_function(node):
        return node  # Its parameters may have any name, and `file` is one.
    if isinstance(node.get("experiment"), Mapping):
        experiment = node["experiment"]
    replaced: dict[str, Any] = {}
    for key, value in node.items():
        if key == "file" and value is not None and "dataset" not in node:
            replaced[name] = replace(value, node)
        elif str(key).endswith(".file") and (listed := _axis_values(value)) is not None:
            path = key.removesuffix(".file")
            section = _section_at(experiment, path)
            files = [replace(file, section) for file in listed]
            is_axis = isinstance(value, Mapping)
            replaced[f"{path}.{name}"] = {**value, "values": files} if is_axis else files
        else:
            replaced[key] = _replace_files(value, name, replace, experiment)
    return replaced


def _axis_values(axis: Any) -> Any:
    """Return the `values` of an axis. `compare` gives them as a plain list."""
    if isinstance(axis, Mapping):
        return axis.get("values")
    return axis if isinstance(axis, list) else None


def _section_at(experiment: Any, path: str) -> Mapping[str, Any]:
    """Return the section at a dotted path, or an empty one if the experiment does not give it."""
    section = experiment
    for key in path.split("."):
        section = section.get(key) if isinstance(section, Mapping) else None
    return section if isinstance(section, Mapping) else {}


def _is_for_function(spec: Mapping[str, Any]) -> bool:
    experiment = spec.get("experiment", {"kind": "function"})
    return isinstance(experiment, Mapping) and experiment.get("kind") == "function"


def cases_frame(cases: Any, labels: Any = None, groups: Any = None) -> "pd.DataFrame":
    """Make the long table of the arrays of some cases, which can be uploaded."""
    import pandas as pd

    from resweep_core.io.case_tables import long_columns

    try:
        return pd.DataFrame(long_columns(cases, labels, groups))
    except InputError as error:
        raise InvalidInputError(str(error)) from error


def data_content(data: Data) -> bytes:
    """Return what to upload. Parquet carries a frame's columns with their types."""
    if isinstance(data, bytes):
        return data
    if isinstance(data, str | PathLike):
        return _read_file(Path(data).expanduser(), MAX_FILE_BYTES, "a file")

    from resweep_core.io.binary import parquet_content

    try:
        return parquet_content(data)
    except InputError as error:
        raise InvalidInputError(str(error)) from error

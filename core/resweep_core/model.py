"""A trained model to take away: it predicts and forecasts with no service.

Its file is a NumPy .npz archive of arrays and one JSON header. Nothing in it is ever run.
"""

import copy
import io
import json
import pkgutil
import zlib
from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import ArrayLike, NDArray

from resweep_core.arrays import Floats
from resweep_core.data.markers import Declared, among
from resweep_core.data.selection import Selection
from resweep_core.data.table import Table
from resweep_core.errors import InputError

FORMAT_VERSION = 1
Arrays = dict[str, NDArray[Any]]

_TYPES = {
    "reservoir": "resweep_core.series.model:ReservoirModel",
    "filter": "resweep_core.filters.exported:FilterModel",
}


class Model(ABC):
    """Works in the data's own units. It starts where the series that it was tuned on ends."""

    type_name: ClassVar[str]

    about: dict[str, Any]
    """Its `inputs`, `outputs`, `missing` and `real` markers, `experiment`, `seed` and scores."""

    def __repr__(self) -> str:
        return f"<{self.type_name} model: {list(self.input_names)} -> {list(self.output_names)}>"

    @property
    def input_names(self) -> tuple[str, ...]:
        return tuple(self.about["inputs"])

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(self.about["outputs"])

    @abstractmethod
    def predict(self, inputs: ArrayLike | Table) -> Floats:
        """The outputs [steps, outputs] for inputs [steps, inputs], going on from the last call.

        A table's or DataFrame's columns are found by name.
        """

    def forecast(
        self,
        steps: int,
        history: ArrayLike | Table | None = None,
        future: ArrayLike | Table | None = None,
    ) -> Floats:
        """The next `steps` values [steps, outputs] after the last input seen, or after `history`.

        `future` gives the coming values of any further inputs. The model itself stays as it was.
        """
        if steps < 1:
            raise InputError("must be at least 1", "steps")
        model = copy.copy(self)
        if history is not None:
            model.predict(history)
        return model._run_on(steps, future)

    @abstractmethod
    def _run_on(self, steps: int, future: ArrayLike | Table | None) -> Floats:
        """The forecast, made on a shallow copy: state must be replaced, never written into."""

    @abstractmethod
    def reset(self) -> None:
        """Forget what `predict` has seen."""

    @abstractmethod
    def to_arrays(self) -> Arrays: ...

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Arrays, about: dict[str, Any]) -> Self:
        """Kernels do not check bounds, so this raises ValueError on any wrong shape or index."""

    def select(
        self, table: Table, series: int | str | None = None, which: slice = slice(None)
    ) -> Selection:
        """The model's input columns of a user's file, read as its training data was."""
        names = self.input_names[which]
        # A file with only the needed columns and no header names them by position. Where the
        # model's own file had no header either, those positions are its names, in any order.
        is_bare = table.names == tuple(map(str, range(len(names))))
        by_position = is_bare and set(names) != set(table.names)
        wanted = range(len(names)) if by_position else names
        return table.select(wanted, self.about["missing"], series, self.about["real"])

    def columns_of(self, data: Any, which: slice = slice(None), field: str = "inputs") -> Floats:
        """The model's input columns, or some of them, with NaN where a value is missing."""
        if isinstance(data, Table):
            return self.select(data, which=which).values
        names, missing = self.input_names[which], self.about["missing"]
        labels = {str(label): label for label in getattr(data, "columns", ())}
        if set(names) <= set(labels):
            data = data[[labels[name] for name in names]]
        elif any(isinstance(label, str) for label in labels.values()):
            raise InputError(f"the model needs the columns {', '.join(names)}", field)
        try:
            values = np.array(data, np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"must be a table of numbers ({error})", field) from None
        if values.ndim == 1 and len(names) == 1:
            values = values[:, None]
        if values.ndim != 2 or values.shape[1] != len(names):
            shape = f"[steps, {len(names)}] for {', '.join(names)}"
            raise InputError(f"must have the shape {shape}, not {list(values.shape)}", field)
        if np.isinf(values).any():
            raise InputError("holds an infinite value", field)
        values[among(values, Declared.of(missing, ()).numbers)] = np.nan
        return values

    def to_bytes(self) -> bytes:
        header = {"format_version": FORMAT_VERSION, "type": self.type_name, "about": self.about}
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, header=json.dumps(header), **self.to_arrays())
        return buffer.getvalue()

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_bytes(self.to_bytes())

    @staticmethod
    def from_bytes(content: bytes) -> "Model":
        try:
            with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as archive:
                arrays = dict(archive)
            header = json.loads(arrays.pop("header").item())
            if (version := header["format_version"]) == FORMAT_VERSION:
                model_type: type[Model] = pkgutil.resolve_name(_TYPES[header["type"]])
                return model_type.from_arrays(arrays, header["about"])
        except (BadZipFile, KeyError, TypeError, ValueError, zlib.error) as error:
            raise InputError(f"this is no resweep model file, or it is damaged ({error})") from None
        raise InputError(
            f"the model file has format version {version}, and this resweep reads version "
            f"{FORMAT_VERSION}; a newer resweep may read it"
        )


def load_model(path: str | PathLike[str]) -> Model:
    """Read a model file. It needs no service."""
    return Model.from_bytes(Path(path).read_bytes())

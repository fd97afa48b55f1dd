"""The interface of a trained model, which predicts and forecasts with no service."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from resweep_core.arrays import Arrays, Floats
from resweep_core.datasets.calendar import Calendar, as_times
from resweep_core.errors import InputError
from resweep_core.files import write_file
from resweep_core.io.alignment import NewSeries, following, join
from resweep_core.io.inputs import Reader
from resweep_core.io.table import Table
from resweep_core.models.file import pack, reporting_damage, unpack
from resweep_core.registry import Registry
from resweep_core.wording import counted

if TYPE_CHECKING:
    import pandas as pd

Data: TypeAlias = "ArrayLike | Table | PathLike[str]"
"""An array [steps, columns], or what is read as a file is: a path, a DataFrame or a Series."""

_REPORTED_LEADS = (1, 6, 24, 168)


class Labelled(NamedTuple):
    """A model's outputs, each row with the time that it is for."""

    columns: tuple[str, ...]
    values: Floats
    times: NDArray[Any]
    """Dates if there are any, and otherwise step numbers, from 1 for the first new step."""
    notes: tuple[str, ...]

    @property
    def is_dated(self) -> bool:
        return self.times.dtype.kind == "M"

    @property
    def label(self) -> str:
        """A name for the times that no column has."""
        name = "time" if self.is_dated else "step"
        while name in self.columns:
            name += "_"
        return name

    def stamps(self) -> list[str] | list[int]:
        stamps: list[Any] = (self.times.astype(str) if self.is_dated else self.times).tolist()
        return stamps

    def rows(self) -> list[list[object]]:
        """A header, then each time with its values."""
        rows = zip(self.stamps(), self.values.tolist(), strict=True)
        return [[self.label, *self.columns], *([stamp, *values] for stamp, values in rows)]

    def dataframe(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.values, pd.Index(self.times, name=self.label), list(self.columns))


class Model(ABC):
    """Works in the data's own units. It starts where the series that it was tuned on ends."""

    type_name: ClassVar[str]

    about: dict[str, Any]
    """Its `inputs`, `outputs`, `missing` and `real` markers, `experiment`, `seed` and scores."""

    _moved: Calendar | None = None

    def __repr__(self) -> str:
        return f"<{self.type_name} model: {list(self.input_names)} -> {list(self.output_names)}>"

    @property
    def input_names(self) -> tuple[str, ...]:
        return tuple(self.about["inputs"])

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(self.about["outputs"])

    @property
    def horizon(self) -> int:
        """How many steps ahead `predict` looks."""
        return 0

    @property
    def memory(self) -> int:
        """The steps that it needs to start afresh; 0 if its input may start anywhere."""
        return 0

    @property
    def calendar(self) -> Calendar | None:
        """The time of the last step that it has seen and its interval, if it has dates."""
        stored = self.about.get("timing")
        return self._moved or (Calendar(**stored) if stored else None)

    @property
    def reader(self) -> Reader:
        return Reader(self.input_names, self.about["missing"], self.about["real"], self.calendar)

    def predict(self, inputs: Data) -> Floats:
        """The outputs [steps, outputs] for inputs [steps, inputs], going on from the last call.

        A forecaster's output in a row is its prediction for `horizon` steps later.
        """
        return self._respond(self._enter(self._joined(inputs, "inputs")))

    def forecast(
        self, steps: int, history: "Data | None" = None, future: "Data | None" = None
    ) -> Floats:
        """The next `steps` values [steps, outputs] after the last input seen, or after `history`.

        `future` gives the coming values of any further inputs. The model itself stays as it was.
        """
        return self.labelled(history, steps=steps, future=future).values

    def labelled(
        self,
        inputs: "Data | NewSeries | None" = None,
        *,
        steps: int | None = None,
        future: "Data | None" = None,
    ) -> Labelled:
        """What `predict` gives, or with `steps` what `forecast` gives, with times and notes.

        The model itself stays as it was.
        """
        if steps is not None and steps < 1:
            raise InputError("must be at least 1", "steps")
        if future is not None and steps is None:
            raise InputError("belongs to a forecast: give steps too", "future")
        model = copy.copy(self)
        notes: list[str] = []
        if inputs is not None:
            read = self._joined(inputs, "inputs" if steps is None else "history")
            values = model._respond(model._enter(read))
            notes += read.notes + self._stale_notes(read.values)
            numbers, first = np.arange(len(values)) + 1 + self.horizon, -len(values)
        elif steps is None:
            raise InputError("give inputs to predict from, or steps to forecast", "inputs")
        calendar = model.calendar
        if steps is not None:
            values = model._run_on(steps, None if future is None else model._coming(future))
            notes += self._error_notes(steps) if future is None else []
            numbers, first = np.arange(steps) + 1, 0
        is_dated = calendar and calendar.end is not None
        times = as_times(calendar.at(first + numbers)) if calendar and is_dated else numbers
        return Labelled(self.output_names, values, times, tuple(notes))

    def reset(self) -> None:
        """Forget what `predict` has seen."""
        self._moved = None

    @abstractmethod
    def _respond(self, values: Floats) -> Floats:
        """Predict. This may run on a shallow copy, so it must replace its state, not alter it."""

    @abstractmethod
    def _run_on(self, steps: int, future: Floats | None) -> Floats:
        """Forecast. This runs on a shallow copy."""

    def _error_notes(self, steps: int) -> list[str]:
        if not (errors := forecast_errors(self.about, steps)):
            return []
        notes = [
            f"Error of {name} on test data (rmse), by steps ahead: "
            + ", ".join(
                f"{'unknown' if row[at] is None else format(row[at], '.3g')} at {n}"
                for n, row in errors.items()
            )
            + "."
            for at, name in enumerate(self.output_names)
        ]
        return notes + [f"Past step {max(errors)} the error is not known."] * (steps > max(errors))

    def _stale_notes(self, values: Floats) -> tuple[str, ...]:
        """Warn of missing values at the end of the inputs, which leave the state out of date."""
        trailing = np.logical_and.accumulate(np.isnan(values[::-1])).sum(axis=0)
        return tuple(
            f"The newest {counted(count, 'reading')} of {name} {'is' if count == 1 else 'are'} "
            "missing, so the last outputs are less sure."
            for name, count in zip(self.input_names, trailing.tolist(), strict=True)
            if count
        )

    def _joined(self, data: "Data | NewSeries", field: str) -> NewSeries:
        """The steps to feed. Data with no dates follows on from what the model has seen.

        A `NewSeries` is taken as a series of its own, and may lie anywhere in time.
        """
        known = self.calendar
        with _naming_field(field):
            new = data if isinstance(data, NewSeries) else self.reader.read(data)
            if known and not new.calendar:
                moved = known.after(len(new.values)) if self.memory else known._replace(end=None)
                return new._replace(calendar=moved)
            if known and known.end is not None and self.memory and new is not data:
                joined = join(new, known, self.memory, keep_seen=field == "inputs")
                return joined._replace(notes=new.notes + joined.notes)
        return new

    def _enter(self, steps: NewSeries) -> Floats:
        self._moved = steps.calendar
        return steps.values

    def _coming(self, future: Data) -> Floats:
        further, known = self.input_names[len(self.output_names) :], self.calendar
        with _naming_field("future"):
            if not further:
                raise InputError("this model takes no further inputs")
            new = self.reader._replace(names=further).read(future)
            is_dated = new.calendar and known and known.end is not None
            return following(new, known) if known and is_dated else new.values

    @abstractmethod
    def to_arrays(self) -> Arrays: ...

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Arrays, about: dict[str, Any]) -> Self:
        """Kernels do not check bounds, so this raises ValueError on any wrong shape or index."""

    def to_bytes(self) -> bytes:
        moved = {"timing": self._moved._asdict()} if self._moved and self.memory else {}
        return pack(self.type_name, self.about | moved, self.to_arrays())

    def save(self, path: str | PathLike[str]) -> None:
        write_file(path, self.to_bytes())

    @staticmethod
    def from_bytes(content: bytes) -> "Model":
        type_name, about, arrays = unpack(content)
        with reporting_damage():
            return MODEL_TYPES[type_name].from_arrays(arrays, about)


MODEL_TYPES: Registry[type[Model]] = Registry("models")


@contextmanager
def _naming_field(field: str) -> Iterator[None]:
    """Attach this field's path to an error that has none."""
    try:
        yield
    except InputError as error:
        raise InputError(error.message, error.path or field) from None


def forecast_errors(
    about: dict[str, Any], steps: int | None = None
) -> dict[int, list[float | None]]:
    """Return each column's rmse on test data, at a few numbers of steps ahead."""
    errors = about.get("forecast_rmse", [])[:steps]
    leads = sorted({*_REPORTED_LEADS, about["experiment"].get("horizon", 1), len(errors)})
    return {lead: errors[lead - 1] for lead in leads if 0 < lead <= len(errors)}


def read_about(content: bytes) -> dict[str, Any]:
    """Read a model file's `about` without loading numba."""
    return unpack(content)[1]


def load_model(path: str | PathLike[str]) -> Model:
    """Read a model file. It needs no service."""
    return Model.from_bytes(Path(path).read_bytes())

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
from resweep_core.datasets.calendar import YEAR, Calendar
from resweep_core.datasets.dataset import Dataset, Label
from resweep_core.errors import InputError
from resweep_core.files import write_file
from resweep_core.io.inputs import Reader
from resweep_core.io.table import Table
from resweep_core.models.alignment import LastStep, afresh, continuation, following
from resweep_core.models.file import pack, reporting_damage, unpack
from resweep_core.registry import Registry
from resweep_core.wording import counted

if TYPE_CHECKING:
    import pandas as pd

Data: TypeAlias = "ArrayLike | Table | PathLike[str]"
"""An array [steps, columns], or what is read as a file is: a path, a frame or a Series."""

_REPORTED_LEADS = (1, 6, 24, 168)
_MOST_YEARS = 7000
"""Dates end with the year 9999, so a longer forecast has step numbers."""


class Labelled(NamedTuple):
    """A model's outputs, each row with the time that it is for."""

    columns: tuple[str, ...]
    values: Floats
    times: "NDArray[Any] | pd.DatetimeIndex"
    """Step numbers from 1 for the first new step, or else dates: numpy's, or pandas' in a zone."""
    notes: tuple[str, ...]
    calendar: Calendar | None = None
    series_name: str | None = None
    """The column that names the series, if the data has one."""
    series: tuple[Label, ...] = ()
    """With a `series_name`, the series of each row."""

    @property
    def label(self) -> str:
        """A name for the times that no column has."""
        name = "time" if self.calendar else "step"
        while name in (*self.columns, self.series_name):
            name += "_"
        return name

    def stamps(self) -> list[str] | list[int]:
        """The times as the training file writes them, or the step numbers."""
        if not self.calendar:
            return [int(step) for step in np.asarray(self.times)]
        import pandas as pd

        return self.calendar.format(pd.DatetimeIndex(self.times))

    def rows(self) -> list[list[object]]:
        """A header, and then each row's series if it has one, its time and its values."""
        keys = {self.series_name: self.series} if self.series_name else {}
        rows = zip(*keys.values(), self.stamps(), self.values.tolist(), strict=True)
        return [[*keys, self.label, *self.columns], *([*row[:-1], *row[-1]] for row in rows)]

    def dataframe(self) -> "pd.DataFrame":
        """The values under an index of the times, and of the series if they are named."""
        import pandas as pd

        index = pd.Index(self.times, name=self.label)
        if self.series_name:
            index = pd.MultiIndex.from_arrays([pd.Index(self.series, name=self.series_name), index])
        return pd.DataFrame(self.values, index, list(self.columns))


class Model(ABC):
    """Works in the data's own units. It starts where the series that it was tuned on ends."""

    type_name: ClassVar[str]

    about: dict[str, Any]
    """Its `inputs`, `outputs`, `missing` and `real` markers, `experiment`, `seed` and scores.

    `reading`, `categories` and `timing` make its `Reader`. `position` is that of its last step
    on the calendar, and `series` has the `count` of the series and the label of the `last`.
    """

    _has_moved = False
    _moved_to: LastStep | None = None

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
    def reader(self) -> Reader:
        return Reader.of(self.about)

    @property
    def last_step(self) -> LastStep | None:
        """The time of the last step that it has seen, if that is known."""
        calendar, position = self.reader.calendar, self.about.get("position")
        stored = LastStep(calendar, position) if calendar and position is not None else None
        return self._moved_to if self._has_moved else stored

    def read(self, data: "Data | Dataset", field: str = "inputs") -> Dataset:
        """Read its inputs as its training data was read. `field` is the path of a refusal."""
        with _naming_field(field):
            return data if isinstance(data, Dataset) else self.reader.read(data, self.input_names)

    def predict(self, inputs: Data) -> Floats:
        """The outputs [steps, outputs] for inputs [steps, inputs], going on from the last call.

        A forecaster's output in a row is its prediction for `horizon` steps later. Several series
        are predicted one after another, each by itself, and leave the model as it was.
        """
        new = self.read(inputs)
        if len(new.starts) > 1:
            return self.labelled(new).values
        return self._respond(self._enter(new.single(0), "inputs")[0])

    def forecast(
        self, steps: int, history: "Data | None" = None, future: "Data | None" = None
    ) -> Floats:
        """The next `steps` values [steps, outputs] after the last input seen, or after `history`.

        `future` gives the coming values of any further inputs. The model itself stays as it was.
        """
        return self.labelled(history, steps=steps, future=future).values

    def labelled(
        self,
        inputs: "Data | Dataset | None" = None,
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
        if inputs is None and steps is None:
            raise InputError("give inputs to predict from, or steps to forecast", "inputs")
        new = None if inputs is None else self.read(inputs, "history" if steps else "inputs")
        count = len(new.starts) if new else 1
        if future is not None and count > 1:
            raise InputError("belongs to one series: give the history of one", "future")
        each = [
            copy.copy(self)._label(new and new.single(at), steps, future, count > 1)
            for at in range(count)
        ]
        notes = [*(new.notes if new else ()), *(note for own in each for note in own.notes)]
        notes += self._error_notes(steps) if steps and future is None else []
        found = each[0]._replace(notes=tuple(dict.fromkeys(notes)))
        if not (new and new.series_name):
            return found
        first, *others = (own.times for own in each)
        return found._replace(
            values=np.vstack([own.values for own in each]),
            times=np.hstack([first, *others])
            if isinstance(first, np.ndarray)
            else first.append(others),  # type: ignore[arg-type]
            series_name=new.series_name,
            series=tuple(
                label for label, own in zip(new.labels, each, strict=True) for _ in own.values
            ),
        )

    def _label(
        self, new: Dataset | None, steps: int | None, future: "Data | None", is_one_of_many: bool
    ) -> Labelled:
        """Predict or forecast one series. This moves the model on."""
        notes: list[str] = []
        if new:
            fed, notes = self._enter(new, "history" if steps else "inputs", is_one_of_many)
            values, notes = self._respond(fed), notes + self._stale_notes(fed)
            numbers, first = np.arange(len(values)) + 1 + self.horizon, -len(values)
        last = self.last_step
        if steps:
            values = self._run_on(steps, None if future is None else self._coming(future))
            numbers, first = np.arange(steps) + 1, 0
        if not last or (steps or 0) * last.calendar.interval > _MOST_YEARS * YEAR:
            return Labelled(self.output_names, values, numbers, tuple(notes))
        calendar = last.calendar
        times = calendar.times(last.position + first + numbers)
        dates = times if calendar.zone else times.to_numpy(f"M8[{calendar.unit}]")
        return Labelled(self.output_names, values, dates, tuple(notes), calendar)

    def reset(self) -> None:
        """Forget what `predict` has seen."""
        self._has_moved = False

    @abstractmethod
    def _rest(self) -> None:
        """Take the state that each series was trained from. This may run on a shallow copy."""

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

    def _stale_notes(self, values: Floats) -> list[str]:
        """Warn of missing values at the end of the inputs, which leave the state out of date."""
        trailing = np.logical_and.accumulate(np.isnan(values[::-1])).sum(axis=0)
        return [
            f"The newest {counted(count, 'reading')} of {name} {'is' if count == 1 else 'are'} "
            "missing, so the last outputs are less sure."
            for name, count in zip(self.input_names, trailing.tolist(), strict=True)
            if count
        ]

    def _enter(
        self, new: Dataset, field: str, is_one_of_many: bool = False
    ) -> tuple[Floats, list[str]]:
        """Move the model's time to the end of one series, and return the steps to feed, and notes.

        Data with no dates follows on from what the model has seen. But a model of several series
        starts from rest, unless `predict` has moved it or the dates continue its last series.
        """
        last, trained = self.last_step, self.about.get("series", {"count": 1})
        label = new.labels[0]
        is_other = label is not None and str(label) != str(trained.get("last"))
        is_separate = is_one_of_many or (trained["count"] > 1 and not self._has_moved)
        is_separate |= is_other and "last" in trained and not self._has_moved
        joined = None
        if new.calendar and last and self.memory and not (is_separate and is_other):
            if label is not None or not is_separate:
                joined = continuation(new, last, self.memory, keep_seen=field == "inputs")
            if not joined and not is_separate:
                with _naming_field(field):
                    joined = new.values, [afresh(new, last, self.memory)]
        if is_separate and not joined:
            self._rest()
        if new.calendar:
            last = LastStep(new.calendar, int(new.origins[0]) + len(new.values) - 1)
        elif last and self.memory and not is_separate:
            last = last._replace(position=last.position + len(new.values))
        else:
            last = None
        self._has_moved, self._moved_to = True, last
        return joined or (new.values, [])

    def _coming(self, future: Data) -> Floats:
        further, last = self.input_names[len(self.output_names) :], self.last_step
        with _naming_field("future"):
            if not further:
                raise InputError("this model takes no further inputs")
            new = self.reader.read(future, further)
            if len(new.starts) > 1:
                raise InputError(f"holds {len(new.starts):,} series. Give the rows of one")
            return following(new, last) if last and new.calendar else new.values

    @abstractmethod
    def to_arrays(self) -> Arrays: ...

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Arrays, about: dict[str, Any]) -> Self:
        """Kernels do not check bounds, so this raises ValueError on any wrong shape or index."""

    def to_bytes(self) -> bytes:
        moved: dict[str, Any] = {}
        if self._has_moved and self.memory:
            moved = {"series": {"count": 1}, "position": None}
            if last := self._moved_to:
                moved |= {"timing": last.calendar.to_json(), "position": last.position}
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

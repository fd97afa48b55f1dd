"""The interface of a trained model, which predicts and forecasts with no service."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from resweep_core.arrays import Arrays, Floats
from resweep_core.datasets.dataset import Dataset
from resweep_core.errors import DivergenceError, InputError
from resweep_core.files import write_file
from resweep_core.io.inputs import Reader
from resweep_core.io.table import Table
from resweep_core.models.file import pack, reporting_damage, unpack
from resweep_core.models.labelled import Backtest, Labelled, Levels, as_levels
from resweep_core.registry import Registry, describe_unmet, own_entries, recording
from resweep_core.wording import rounded

Data: TypeAlias = "ArrayLike | Table | PathLike[str]"
"""An array [steps, columns], or what is read as a file is: a path, a frame or a Series."""

ONLY_DIRECT = "Tune one with --steps, or with `steps` in its spec"
ERROR_OF = "Error of"
"""The start of a note that gives a column's error on test data."""
_REPORTED_LEADS = (1, 6, 24, 168)


class Model(ABC):
    """A trained model, in the data's own units. Its state is that at the end of the tuning data."""

    type_name: ClassVar[str]

    about: dict[str, Any]
    """Its `inputs`, `outputs`, `missing` and `real` markers, `experiment`, `seed` and scores.

    `reading`, `categories` and `timing` make its `Reader`. `position` is that of its last step
    on the calendar, and `series` has the `count` of the series and the label of the `last`.
    """
    update_notes: tuple[str, ...] = ()
    """What the last `update` noticed about its data. They are not saved with the model."""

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
        """The washout: the steps that it needs to start afresh. It is 0 if no history is needed."""
        return 0

    @property
    def series_labels(self) -> tuple[str, ...]:
        """The names of the series that it forecasts, if it holds series that have names."""
        return ()

    def for_series(self, label: str | None) -> Self:
        """Return a model that forecasts only that one of its `series_labels`."""
        return self

    @property
    def reader(self) -> Reader:
        return Reader.of(self.about)

    def read(self, data: "Data | Dataset", field: str = "inputs") -> Dataset:
        """Read its inputs as its training data was read. Errors get `field` as their path."""
        with naming_field(field):
            return data if isinstance(data, Dataset) else self.reader.read(data, self.input_names)

    @abstractmethod
    def predict(self, inputs: Data) -> Floats:
        """The outputs [steps, outputs] for inputs [steps, inputs], going on from the last call.

        A forecaster's output in a row is its prediction for `horizon` steps later.
        """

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
        level: Levels = None,
    ) -> Labelled:
        """What `predict` gives, or with `steps` what `forecast` gives, with times and notes.

        Each `level` adds the bounds of a prediction interval. The model itself stays as it was.
        """
        if steps is not None and steps < 1:
            raise InputError("must be at least 1", "steps")
        if future is not None and steps is None:
            raise InputError("belongs to a forecast: give steps too", "future")
        if inputs is None and steps is None:
            raise InputError("give inputs to predict from, or steps to forecast", "inputs")
        return self._labelled(inputs, steps, future, as_levels(level))

    @abstractmethod
    def _labelled(
        self,
        inputs: "Data | Dataset | None",
        steps: int | None,
        future: "Data | None",
        levels: Sequence[float],
    ) -> Labelled: ...

    def backtest(
        self, data: "Data | None" = None, windows: int | None = None, level: Levels = 80
    ) -> Backtest:
        """Forecast the last windows of the data, fitting the model again before each one."""
        raise InputError(f"this model cannot be backtested. {ONLY_DIRECT}")

    def update(self, data: Data) -> Self:
        """Take in newer data and fit again with the same settings. Return this same model."""
        raise InputError(f"this model cannot be updated. {ONLY_DIRECT}")

    def detect(self, data: Data, level: float = 99) -> Labelled:
        """Find the readings that lie outside the interval predicted for them a step before."""
        raise InputError(f"this model has no prediction intervals. {ONLY_DIRECT}")

    def reset(self, to: Literal["end", "rest"] = "end") -> None:
        """Go back to the end of the data that it was tuned on, or to a state with no history."""
        if to not in ("end", "rest"):
            raise InputError(f"must be 'end' or 'rest', not {to!r}", "to")
        self._reset(to == "rest")

    @abstractmethod
    def _reset(self, to_rest: bool) -> None: ...

    def _error_notes(self, steps: int) -> list[str]:
        if not (errors := forecast_errors(self.about, steps)):
            return []
        notes = [
            f"{ERROR_OF} {name} on test data (rmse), by steps ahead: "
            + ", ".join(
                f"{'unknown' if (value := row[at]) is None else rounded(value)} at {n}"
                for n, row in errors.items()
            )
            + "."
            for at, name in enumerate(self.output_names)
        ]
        return notes + [f"Past step {max(errors)} the error is not known."] * (steps > max(errors))

    @abstractmethod
    def to_arrays(self) -> Arrays: ...

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Arrays, about: dict[str, Any]) -> Self:
        """Kernels do not check bounds, so this raises ValueError on any wrong shape or index."""

    def check(self) -> None:
        """Run on a few rows, so that an inconsistent model file raises an error at once."""
        # Other forecasts quote test errors that these runs do not reach.
        for row in (*self.about.get("forecast_rmse", ()), *self.about.get("series_rmse", ())):
            for _, error in zip(self.output_names, row, strict=True):
                if not isinstance(error, float | None):
                    raise ValueError("a test error is not a number")
        rows = np.zeros((2, len(self.input_names)))
        for inputs, steps in ((rows, None), (rows.T[None], None), (None, 2)):
            with suppress(InputError, DivergenceError):  # No model takes all three.
                self.labelled(inputs, steps=steps)

    def _saved_about(self) -> dict[str, Any]:
        return self.about

    def to_bytes(self) -> bytes:
        about, arrays = self._saved_about(), self.to_arrays()
        if own_entries():
            with recording() as requirements:  # Reading it back shows which plugins it needs.
                self.from_arrays(arrays, about)
            about = about | ({"plugins": sorted(requirements)} if requirements else {})
        return pack(self.type_name, about, arrays)

    def save(self, path: str | PathLike[str]) -> None:
        write_file(path, self.to_bytes())

    @staticmethod
    def from_bytes(content: bytes) -> "Model":
        type_name, about, arrays = unpack(content)
        with reporting_damage():
            if not (lack := describe_unmet(about.get("plugins", ()))):
                return MODEL_TYPES[type_name].from_arrays(arrays, about)
        raise InputError(f"the model needs {lack}")


MODEL_TYPES: Registry[type[Model]] = Registry("models")


@contextmanager
def naming_field(field: str) -> Iterator[None]:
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
    leads = sorted({*_REPORTED_LEADS, about["experiment"].get("horizon") or 1, len(errors)})
    return {lead: errors[lead - 1] for lead in leads if 0 < lead <= len(errors)}


def read_about(content: bytes) -> dict[str, Any]:
    """Read a model file's `about` without loading numba."""
    return unpack(content)[1]


def load_model(path: str | PathLike[str]) -> Model:
    """Read a model file. It needs no service."""
    model = Model.from_bytes(Path(path).read_bytes())
    with reporting_damage():
        model.check()
    return model

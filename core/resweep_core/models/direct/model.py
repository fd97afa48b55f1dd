"""A direct forecaster as users take it away: it forecasts, backtests, updates and detects."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from resweep_core.arrays import Arrays, Floats
from resweep_core.datasets.dataset import Dataset
from resweep_core.errors import InputError
from resweep_core.models.base import Data, Model, naming_field
from resweep_core.models.direct.backtest import run_backtest
from resweep_core.models.direct.detection import find_outliers
from resweep_core.models.direct.forecaster import Forecaster
from resweep_core.models.direct.future import extend, with_future
from resweep_core.models.direct.history import Joined, Series, join, series_of
from resweep_core.models.direct.remarks import (
    change_remarks,
    series_error_remarks,
    stale_remarks,
    unknown_remarks,
)
from resweep_core.models.direct.storage import (
    forecaster_from_arrays,
    forecaster_to_arrays,
    series_from_arrays,
    series_to_arrays,
)
from resweep_core.models.direct.tables import bound_names, label_rows
from resweep_core.models.labelled import Backtest, Labelled, Levels, as_levels
from resweep_core.wording import counted

_SHOWN_SERIES, _SHOWN_WINDOWS = 6, 4
_MOST_VALUES = 200_000_000


class DirectModel(Model):
    """It holds the series that it was fitted to, and forecasts each from where it ends."""

    type_name = "direct"

    def __init__(self, forecaster: Forecaster, about: dict[str, Any]) -> None:
        self.forecaster, self.about = forecaster, about
        self._series = forecaster.series

    @property
    def horizon(self) -> int:
        return self.forecaster.recipe.lead or 1

    @property
    def reach(self) -> int:
        return self.forecaster.reach

    @property
    def memory(self) -> int:
        task = self.forecaster.recipe.task
        return min(3 * max(task.period, task.steps, 4), int(np.median(self.forecaster.steps)))

    @property
    def weights(self) -> dict[str, Floats]:
        """Copies of each member's weights, named as in `0.recurrent`.

        If several columns have a model each, the column's name comes first.
        """
        ensembles = self.forecaster.ensembles
        prefixes = [f"{name}." for name in self.output_names] if len(ensembles) > 1 else [""]
        return {
            f"{prefix}{number}.{name}": weights
            for prefix, ensemble in zip(prefixes, ensembles, strict=True)
            for number, member in enumerate(ensemble.members)
            for name, weights in member.named_weights().items()
        }

    @property
    def series_labels(self) -> tuple[str, ...]:
        return tuple(str(each.label) for each in self._series if each.label is not None)

    def for_series(self, label: str | None) -> Self:
        model = copy.copy(self)
        model._series = [each for each in self._series if str(each.label) == str(label)]
        return model

    def states(self, inputs: Data) -> Floats:
        """The rates [steps, units] of all its reservoirs, side by side, after each input.

        The model itself stays as it was.
        """
        joined = self._join(inputs, "inputs")[0]
        steps = [np.arange(each.given, len(each.series.values)) for each in joined]
        return self.forecaster.states([each.series for each in joined], steps)

    def check(self) -> None:
        small = copy.copy(self)
        small._series = [each._replace(values=each.values[:500]) for each in self._series[:1]]
        Model.check(small)

    def _reset(self, to_rest: bool) -> None:
        self._series = [] if to_rest else self.forecaster.series

    def predict(self, inputs: Data) -> Floats:
        joined, notes = self._join(inputs, "inputs")
        values = self._predict_rows(joined, (), notes).values
        self._series = _merged(self._series, joined)
        return values

    def _labelled(
        self,
        inputs: "Data | Dataset | None",
        steps: int | None,
        future: "Data | None",
        levels: Sequence[float],
    ) -> Labelled:
        notes: list[str]
        if inputs is None and not self._series:
            raise InputError("a model at rest needs a history to forecast from", "history")
        if inputs is None:
            joined, notes = [Joined(each, 0, len(each.values)) for each in self._series], []
        else:
            joined, notes = self._join(inputs, "history" if steps else "inputs")
        notes += stale_remarks(joined, self.output_names, self.forecaster.recipe.roles)
        notes += (changes := change_remarks(self.forecaster, joined, self.output_names))
        if steps is None:
            return self._predict_rows(joined, levels, notes)
        series = [each.series for each in joined]
        if not changes and (future is None or not self.forecaster.recipe.roles.inputs):
            is_one = len(self.forecaster.series) == 1
            notes += (
                self._error_notes(steps) if is_one else series_error_remarks(self.about, series)
            )
        return self._forecast(series, steps, future, levels, notes)

    def backtest(
        self, data: "Data | None" = None, windows: int | None = None, level: Levels = 80
    ) -> Backtest:
        levels = as_levels(level)
        if windows is not None and windows < 1:
            raise InputError("must be at least 1", "windows")
        joined, notes = self._join(data, "data") if data is not None else ([], [])
        series = [each.series for each in joined] or self._series or self.forecaster.series
        series = [each._replace(id=id) for id, each in enumerate(series)]
        found, summary = run_backtest(self.forecaster.recipe, series, windows, levels)
        which = np.concatenate([each.series for each in found])
        cutoffs = np.concatenate([each.cutoffs for each in found])
        order, steps = np.argsort(which, kind="stable"), self.forecaster.recipe.task.steps
        names = ["actual", "forecast", *bound_names(levels), *list(summary)[1:]]
        columns = [f"{output}_{name}" for output in self.output_names for name in names]
        values = np.concatenate([each.values for each in found])[order].reshape(-1, len(columns))
        which, cutoffs = which[order].repeat(steps), cutoffs[order].repeat(steps)
        rows = cutoffs + np.resize(np.arange(1, steps + 1), cutoffs.size)
        table = label_rows(self.about, series, which, rows, columns, values, notes)
        at_cutoffs = label_rows(self.about, series, which, cutoffs, columns, values, notes)
        return Backtest(table._replace(cutoffs=at_cutoffs.times), summary)

    def update(self, data: Data) -> Self:
        self._series = self._series or self.forecaster.series
        joined, notes = self._join(data, "data", keeps_all=True)
        notes += change_remarks(self.forecaster, joined, self.output_names)
        merged = _merged(self._series, joined)
        series, recipe = (
            [each._replace(id=id) for id, each in enumerate(merged)],
            self.forecaster.recipe,
        )
        steps = np.array([recipe.roles.observed_steps(each) for each in series])
        self.forecaster = recipe.fit(series, steps, recipe.calibrate(series, steps))
        self._series, self.update_notes, last = series, tuple(notes), series[-1]
        self.about = self.about | {
            "position": last.stop - 1 if last.calendar else None,
            "series": {"count": len(series), "last": last.label},
        }
        return self

    def detect(self, data: Data, level: float = 99) -> Labelled:
        joined, notes = self._join(data, "data")
        levels = as_levels(level)[:1]
        series = [each.series for each in joined]
        which, steps, table, is_outside = find_outliers(
            self.forecaster, joined, self.memory, levels[0]
        )
        names = ["", "_expected", *(f"_{each}" for each in bound_names(levels))]
        columns = [output + name for output in self.output_names for name in names]
        found, readings = is_outside.any(axis=1), np.isfinite(table[:, :, 0]).sum()
        values = table.reshape(len(table), len(columns))[found]
        notes.append(
            f"{counted(int(is_outside.sum()), 'reading')} of {readings:,} outside "
            f"the {levels[0]:g}% interval. Chance alone puts {100 - levels[0]:g}% there."
        )
        return label_rows(
            self.about,
            series,
            which[found],
            steps[found],
            columns,
            values,
            notes,
            [each.given for each in joined],
        )

    def _join(
        self, data: "Data | Dataset", field: str, keeps_all: bool = False
    ) -> tuple[list[Joined], list[str]]:
        """Lay each series of newer data over the one of the same name, if there is one."""
        new, roles = self.read(data, field), self.forecaster.recipe.roles
        known = {str(each.label): each for each in self._series}
        if len(new.starts) == len(known) == 1 and None in (new.labels[0], self._series[0].label):
            known = {str(new.labels[0]): self._series[0]}
        elif keeps_all and (new.series_name is None or self._series[0].label is None):
            raise InputError("the data must name its series as the model's own data did", field)
        with naming_field(field):
            joined = [
                join(known.get(str(each.label)), each, self.memory, keeps_all)
                for each in series_of(new)
            ]
            for each in joined:
                if np.isnan(each.series.values[:, : roles.targets]).all(axis=0).any():
                    raise InputError(
                        f"the {each.series.named('data')} has no value to forecast from"
                    )
        notes = [each.note for each in joined if each.note]
        unknown = unknown_remarks(joined, self.forecaster.series)
        return joined, [*new.notes, *unknown, *notes[:_SHOWN_SERIES]]

    def _predict_rows(
        self, joined: Sequence[Joined], levels: Sequence[float], notes: list[str]
    ) -> Labelled:
        """Predict `horizon` steps ahead from each given step, but for a short overlap."""
        lead, roles = self.horizon, self.forecaster.recipe.roles
        firsts = [
            each.given if each.unseen - each.given >= self.memory else max(each.given, each.unseen)
            for each in joined
        ]
        if seen := sum(first - each.given for first, each in zip(firsts, joined, strict=True)):
            notes.append(f"Left out {counted(seen, 'step')} that the model has seen already.")
        if roles.known:
            notes.append("Past the end of the data, the known inputs are taken at their mean.")
        origins = [
            np.arange(first, len(each.series.values))
            for first, each in zip(firsts, joined, strict=True)
        ]
        series = [with_future(each.series, len(each.series.values), None, lead) for each in joined]
        columns, rows = self._columns(levels), np.concatenate(origins)
        values = self.forecaster.predict(series, origins, lead, levels)[:, -1]
        values = values.reshape(rows.size, len(columns))
        which = np.repeat(np.arange(len(series)), [len(each) for each in origins])
        return label_rows(self.about, series, which, rows + lead, columns, values, notes, firsts)

    def _forecast(
        self,
        series: Sequence[Series],
        steps: int,
        future: "Data | None",
        levels: Sequence[float],
        notes: list[str],
    ) -> Labelled:
        roles, columns = self.forecaster.recipe.roles, self._columns(levels)
        if len(series) * steps * len(columns) > _MOST_VALUES:
            raise InputError(f"the forecast would have over {_MOST_VALUES:,} values", "steps")
        observed = [roles.observed_steps(each) for each in series]
        with naming_field("future"):
            extended, knows_inputs, note = extend(
                self, self.forecaster.recipe, series, min(steps, self.reach), future
            )
        notes += note
        origins = [np.array([each - 1]) for each in observed]
        values = self.forecaster.predict(extended, origins, steps, levels, knows_inputs)
        if steps > self.reach:
            notes.append(f"Past step {self.reach:,} the forecast only repeats its last season.")
        which = np.arange(len(series)).repeat(steps)
        rows = (np.array(observed)[:, None] + np.arange(steps)).ravel()
        table = label_rows(
            self.about, series, which, rows, columns, values.reshape(rows.size, -1), notes, observed
        )
        return table._replace(history=self._recent(series[:_SHOWN_SERIES], observed, steps))

    def _recent(self, series: Sequence[Series], observed: Sequence[int], steps: int) -> Labelled:
        """Return the last observed steps, to draw a forecast after."""
        shown = max(_SHOWN_WINDOWS * steps, self.memory, 30)
        rows = [np.arange(max(0, count - shown), count) for count in observed[: len(series)]]
        which = np.repeat(np.arange(len(series)), [len(each) for each in rows])
        values = np.vstack(
            [
                each.values[own, : len(self.output_names)]
                for each, own in zip(series, rows, strict=True)
            ]
        )
        return label_rows(
            self.about, series, which, np.concatenate(rows), self.output_names, values, [], observed
        )

    def _columns(self, levels: Sequence[float]) -> list[str]:
        names = ["", *(f"_{each}" for each in bound_names(levels))]
        return [output + name for output in self.output_names for name in names]

    def to_arrays(self) -> Arrays:
        if not self._series:
            return forecaster_to_arrays(self.forecaster) | {"at_rest": np.ones(1)}
        has_moved = self._series is not self.forecaster.series
        seen = series_to_arrays("seen", self._series) if has_moved else {}
        return forecaster_to_arrays(self.forecaster) | seen

    @classmethod
    def from_arrays(cls, arrays: Arrays, about: dict[str, Any]) -> Self:
        model = cls(forecaster_from_arrays(arrays), about)
        if "at_rest" in arrays:
            model.reset("rest")
        elif "seen.values" in arrays:
            model._series = series_from_arrays("seen", arrays, model.forecaster.recipe.roles)
        fitted = model.forecaster.series
        if any(each.id >= len(fitted) for each in (*fitted, *model._series)):
            raise ValueError("a series has the number of none that it was fitted to")
        return model


def _merged(series: Sequence[Series], joined: Sequence[Joined]) -> list[Series]:
    """Replace the series that newer data has joined, and add the others."""
    newer = {str(each.series.label): each.series for each in joined}
    return list(({str(each.label): each for each in series} | newer).values())

"""Models that carry a state from step to step, through one series at a time."""

import copy
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.dataset import Dataset, Label
from resweep_core.errors import InputError
from resweep_core.models.alignment import LastStep, continuation, restart_note, values_after
from resweep_core.models.base import ONLY_DIRECT, Data, Model, naming_field
from resweep_core.models.labelled import (
    Labelled,
    can_date,
    dates_at,
)
from resweep_core.wording import counted


class RecurrentModel(Model):
    _has_moved = False
    _moved_to: LastStep | None = None
    _moved_label: Label = None

    @property
    def last_step(self) -> LastStep | None:
        """The time of the last step that it has seen, if that is known."""
        calendar, position = self.reader.calendar, self.about.get("position")
        stored = LastStep(calendar, position) if calendar and position is not None else None
        return self._moved_to if self._has_moved else stored

    def predict(self, inputs: Data) -> Floats:
        """Several series are predicted each by itself, and leave the model as it was."""
        new = self.read(inputs)
        if len(new.starts) > 1:
            return self.labelled(new).values
        return self._predict_steps(self._align(new.single(0), "inputs")[0])

    def _labelled(
        self,
        inputs: "Data | Dataset | None",
        steps: int | None,
        future: "Data | None",
        levels: Sequence[float],
    ) -> Labelled:
        if levels:
            raise InputError(f"this model has no prediction intervals. {ONLY_DIRECT}", "level")
        new = None if inputs is None else self.read(inputs, "history" if steps else "inputs")
        count = len(new.starts) if new else 1
        if future is not None and count > 1:
            raise InputError("belongs to one series: give the history of one", "future")
        each = [
            copy.copy(self)._labelled_series(new and new.single(at), steps, future, count > 1)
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

    def _labelled_series(
        self, new: Dataset | None, steps: int | None, future: "Data | None", is_one_of_many: bool
    ) -> Labelled:
        """Predict or forecast one series. This moves the model on."""
        notes: list[str] = []
        if new:
            fed, notes = self._align(new, "history" if steps else "inputs", is_one_of_many)
            values, notes = self._predict_steps(fed), notes + self._stale_notes(fed)
            numbers, first = np.arange(len(values)) + 1 + self.horizon, -len(values)
        last = self.last_step
        if steps:
            values = self._forecast_steps(
                steps, None if future is None else self._future_inputs(future)
            )
            numbers, first = np.arange(steps) + 1, 0
        if not last or not can_date(last.calendar, steps or 0):
            return Labelled(self.output_names, values, numbers, tuple(notes))
        calendar = last.calendar
        dates = dates_at(calendar, calendar.times(last.position + first + numbers))
        return Labelled(self.output_names, values, dates, tuple(notes), calendar)

    def _reset(self, to_rest: bool) -> None:
        self._has_moved, self._moved_to = to_rest, None

    @abstractmethod
    def _clear_state(self) -> None:
        """Go to the state in which training began each series. This may run on a shallow copy."""

    @abstractmethod
    def _predict_steps(self, values: Floats) -> Floats:
        """Predict. This may run on a shallow copy, so it must replace its state, not alter it."""

    @abstractmethod
    def _forecast_steps(self, steps: int, future: Floats | None) -> Floats:
        """Forecast. This runs on a shallow copy."""

    def _stale_notes(self, values: Floats) -> list[str]:
        """Warn of missing values at the end of the inputs, which leave the state out of date."""
        trailing = np.logical_and.accumulate(np.isnan(values[::-1])).sum(axis=0)
        return [
            f"The newest {counted(count, 'reading')} of {name} {'is' if count == 1 else 'are'} "
            "missing, so the last outputs are less reliable."
            for name, count in zip(self.input_names, trailing.tolist(), strict=True)
            if count
        ]

    def _align(
        self, new: Dataset, field: str, is_one_of_many: bool = False
    ) -> tuple[Floats, list[str]]:
        """Move the model's time to the end of one series, and return the steps to feed, and notes.

        Data with no dates follows on from what the model has seen. Another series than that one
        starts from rest, as does the first that a model of several series is given.
        """
        last, trained = self.last_step, self.about.get("series", {"count": 1})
        label, known = new.labels[0], self._moved_label if self._has_moved else trained.get("last")
        is_named, is_of_many = None not in (label, known), trained["count"] > 1
        is_own = is_named and str(label) == str(known)
        is_separate = is_one_of_many or (is_named and not is_own)
        is_separate |= is_of_many and not self._has_moved
        joined, notes = None, []
        if new.calendar and last and self.memory and (is_own or not is_separate):
            joined = continuation(new, last, self.memory, keep_seen=field == "inputs")
            is_separate |= is_of_many
            if not joined and not is_separate:
                with naming_field(field):
                    notes.append(restart_note(new, last, self.memory))
        if is_separate and not joined:
            self._clear_state()
            if len(new.values) < self.memory:
                notes.append(
                    f"A series starts from rest, and needs {self.memory:,} steps to settle."
                )
        if new.calendar:
            last = LastStep(new.calendar, int(new.origins[0]) + len(new.values) - 1)
        elif last and self.memory and not is_separate:
            last = last._replace(position=last.position + len(new.values))
        else:
            last = None
        self._has_moved, self._moved_to, self._moved_label = True, last, label
        return joined or (new.values, notes)

    def _future_inputs(self, future: Data) -> Floats:
        further, last = self.input_names[len(self.output_names) :], self.last_step
        with naming_field("future"):
            if not further:
                raise InputError("this model takes no further inputs")
            new = self.reader.read(future, further)
            if len(new.starts) > 1:
                raise InputError(f"holds {len(new.starts):,} series. Give the rows of one")
            return values_after(new, last) if last and new.calendar else new.values

    def _saved_about(self) -> dict[str, Any]:
        moved: dict[str, Any] = {}
        if self._has_moved and self.memory:
            moved = {"series": {"count": 1, "last": self._moved_label}, "position": None}
            if last := self._moved_to:
                moved |= {"timing": last.calendar.to_json(), "position": last.position}
        return self.about | moved

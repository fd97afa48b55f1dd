"""The `classification` kind: one label for each whole series."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from resweep_core.arrays import Integers
from resweep_core.caching import shared_value
from resweep_core.datasets.cases import Cases
from resweep_core.datasets.dataset import Label
from resweep_core.errors import InputError
from resweep_core.io.case_tables import LABEL
from resweep_core.io.cases import per_case, read_cases, read_new_cases
from resweep_core.io.description import describe_columns
from resweep_core.io.inputs import Reader
from resweep_core.io.options import FileOptions
from resweep_core.io.source import DataSource, uploaded
from resweep_core.io.table import Table, Tables
from resweep_core.kinds.base import Budget, Experiment, Plan, Trial
from resweep_core.kinds.classification.task import Task
from resweep_core.kinds.series.sourced import Columns
from resweep_core.models.classifier.settings import MAX_DUAL_CASES, RingBank
from resweep_core.randomness import TrialSeed
from resweep_core.wording import counted, quoted

_MAX_CLASSES = 1000
_TEST_SHARE = 0.2

WIDE_SPACE: dict[str, dict[str, Any]] = {
    "reservoir.spectral_radius": {"low": 0.5, "high": 1.0},
    "reservoir.input_scale": {"low": 0.03, "high": 2.0, "log": True},
    "reservoir.dilation": {"low": 0.02, "high": 0.4, "log": True},
}
"""Ranges that `auto` leaves out, since a search of them needs many cases."""


class CasesForTest(FileOptions):
    """A file of cases that only the winner is scored on. It has the columns of `data`."""

    dataset: str | None = Field(None, min_length=1)
    """The id of an uploaded dataset."""
    file: str | None = Field(None, min_length=1)
    """A file that the command line or the Python client uploads."""


class Classification(Experiment):
    """Each series is a case, of any length, and the model is asked for its label."""

    metrics = {  # noqa: RUF012
        "accuracy": "max",
        "balanced_accuracy": "max",
        "macro_f1": "max",
        "log_loss": "min",
    }
    task_fields = frozenset({"data", "label", "group", "test", "test_share"})

    kind: Literal["classification"]
    data: DataSource
    """A long table whose `series` names each row's case, a `.ts` file, or in Python `(X, y)`."""
    label: int | str = LABEL
    """The column of labels, which are text or numbers. It may also be given as `data.label`."""
    inputs: Columns | None = None
    """The channels, by header or by position from 0. By default all other measurements."""
    group: int | str | None = None
    """A column such as the person or the machine. No group of `data` is split between parts."""
    test: CasesForTest | None = None
    """If absent, a stratified part of `data` is the test."""
    test_share: float | None = Field(None, ge=0, le=0.9)
    """The share of `data` that is held out as test cases: by default 0.2, or 0 with `test`."""
    balanced: bool = False
    """Predict as if all classes were equally common, and rank by `balanced_accuracy`."""
    reservoir: RingBank = RingBank()

    @model_validator(mode="before")
    @classmethod
    def _label_beside_series(cls, given: Any) -> Any:
        data = given.get("data") if isinstance(given, dict) and "label" not in given else None
        if not (isinstance(data, dict) and "label" in data):
            return given
        rest = {name: value for name, value in data.items() if name != "label"}
        return given | {"label": data["label"], "data": rest}

    @model_validator(mode="after")
    def _sources_suit_cases(self) -> Self:
        if self.data.system:
            raise ValueError("a built-in system has no labels: give data.file")
        for name in ("hold_out", "dt", "lyapunov"):
            if getattr(self.data, name) != DataSource.model_fields[name].default:
                raise InputError("does not apply to a classification", f"data.{name}")
        if self.test and self.test_share:
            raise ValueError("give test or test_share, not both")
        return self

    @property
    def datasets(self) -> tuple[str, ...]:
        return tuple(each.dataset for each in (self.data, self.test) if each and each.dataset)

    @property
    def default_objective(self) -> str:
        return "balanced_accuracy" if self.balanced else "accuracy"

    def budget(self) -> Budget:
        return Budget(candidates=8, rounds=2, seeds=1, confirm_seeds=1)

    def auto_space(self) -> dict[str, dict[str, Any]]:
        return {"reservoir.scaling": {"values": ["channel", "case"]}}

    def implied_fields(self, tables: Tables) -> dict[str, object]:
        task = self.task(tables)
        return {
            "inputs": task.cases.channels,
            "test_share": task.test_share,
            "reservoir.units": self.reservoir.units_for(task.training_cases),
        }

    def plan(self, tables: Tables) -> Plan:
        """A trial's steps are its training cases."""
        task = self.task(tables)
        cases, units = task.training_cases, self.reservoir.units_for(task.training_cases)
        features = units * len(self.reservoir.pooling)
        case_seconds = (
            task.cases.lengths.mean() * units * (3 + len(task.cases.channels) / 3) * 1e-10
        )
        size = min(cases, MAX_DUAL_CASES) if task.uses_dual else features
        return Plan(
            preparation=0,
            training=cases,
            earliest_cut=cases,
            step_seconds=float(case_seconds) + features * size * 3e-11,
            score_seconds=0.01 + size**3 * 6e-10,
            state_bytes=size * features * (4 if task.uses_dual else 16),
            memory_bytes=size * features * (32 if task.uses_dual else 96)
            + 64 * size**2
            + task.nbytes,
        )

    def trial(self, seed: TrialSeed, tables: Tables) -> Trial[Any]:
        from resweep_core.kinds.classification.trial import ClassificationTrial

        task, about = self.task(tables), self._about(tables)
        return ClassificationTrial(task, self.reservoir, self.balanced, seed, about)

    def describe_data(self, tables: Tables) -> dict[str, Any]:
        task, table = self.task(tables), self._table(tables)
        counts = np.bincount(task.classes, minlength=len(task.labels))
        return {
            "dataset": self.data.dataset,
            "reading": dict(table.options),
            "rows": table.rows,
            "columns": describe_columns(table),
            "inputs": list(task.cases.channels),
            "targets": self._columns(table)[:1],
            "cases": len(task.cases),
            "shortest": int(task.cases.lengths.min()),
            "longest": int(task.cases.lengths.max()),
            "classes": [[*each] for each in zip(task.labels, counts.tolist(), strict=True)],
            "notes": list(dict.fromkeys((*table.notes, *task.cases.notes, *task.notes))),
        }

    def task(self, tables: Tables) -> Task:
        """Read the cases. Raises InputError."""
        self._table(tables)
        key = (self.data, self.label, self.inputs, self.group, self.test, self.test_share)
        return shared_value(key, lambda: self._read(tables))

    def _table(self, tables: Tables) -> Table:
        return uploaded(tables, self.data.dataset, self.data, "data")

    def _columns(self, table: Table) -> list[str]:
        """Name the column of labels, and any column of groups."""
        named = {"label": self.label} | ({} if self.group is None else {"group": self.group})
        return [table.names[table.find(column, path)] for path, column in named.items()]

    def _read(self, tables: Tables) -> Task:
        table = self._table(tables)
        label, *group = excluded = self._columns(table)
        try:
            cases = read_cases(table, self.data, self.inputs, excluded)
        except InputError as error:
            whole = "inputs" if self.inputs else "data"
            raise InputError(error.message, f"data.{error.path}" if error.path else whole) from None
        if not cases.series_name:
            message = "name the column that tells which case each row belongs to"
            raise InputError(message, "data.series")
        labels, classes = per_case(table, cases, label, "label")
        if not 2 <= len(labels) <= min(_MAX_CLASSES, max(2, len(cases) - 1)):
            raise InputError(
                f"column {quoted(label)} has {counted(len(labels), 'different label')} for "
                f"{counted(len(cases), 'case')}. It needs 2 to {_MAX_CLASSES:,} classes, and "
                "fewer classes than cases",
                "label",
            )
        groups = per_case(table, cases, group[0], "group")[1] if group else np.arange(len(cases))
        share = (0 if self.test else _TEST_SHARE) if self.test_share is None else self.test_share
        if groups.max() + 1 < (needed := 3 if share else 2):
            what, path = ("groups", "group") if group else ("cases", "data")
            raise InputError(f"needs at least {needed} {what}, so that some can be held out", path)
        test = self._read_test(tables, self.test, cases, labels) if self.test else None
        return Task(cases, labels, classes, groups, test, share)

    def _read_test(
        self, tables: Tables, source: CasesForTest, training: Cases, labels: list[Label]
    ) -> tuple[Cases, Integers]:
        table = uploaded(tables, source.dataset, source, "test")
        excluded, reader = self._columns(self._table(tables)), self._reader(tables, training)
        try:
            cases = read_new_cases(table, reader, training.channels, excluded)
            if not cases.series_name:
                raise InputError(f"there is no column {quoted(training.series_name)}")
            found, places = per_case(table, cases, excluded[0], "")
        except InputError as error:
            raise InputError(error.message, "test") from None
        # One file may hold as text the labels that the other holds as numbers.
        known = {str(label): at for at, label in enumerate(labels)}
        if unknown := [label for label in found if str(label) not in known]:
            raise InputError(f"no training case has the label {unknown[0]!r:.70}", "test")
        return cases, np.array([known[str(label)] for label in found])[places]

    def _reader(self, tables: Tables, cases: Cases) -> Reader:
        """Make the reader of other files, in which the columns may have other positions."""
        table = self._table(tables)
        named = {**table.options, "series": cases.series_name, "time": self.data.time_name(table)}
        return Reader.of({"reading": named, "missing": self.data.missing, "real": self.data.real})

    def _about(self, tables: Tables) -> dict[str, Any]:
        task, (label, *group) = self.task(tables), self._columns(self._table(tables))
        options = self._reader(tables, task.cases).options
        return {
            "inputs": list(task.cases.channels),
            "outputs": [label],
            "classes": task.labels,
            "group": next(iter(group), None),
            "missing": list(options.missing),
            "real": list(options.real),
            "reading": options.model_dump(exclude={"missing", "real"}, exclude_unset=True),
            "timing": None,
            "experiment": self.model_dump(mode="json"),
        }

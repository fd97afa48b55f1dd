"""What a direct forecast is asked: its data, its steps and seasons, and its parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from resweep_core.arrays import Integers
from resweep_core.datasets.dataset import Dataset
from resweep_core.datasets.holdout import (
    LEAST_TRAINING,
    default_steps,
    forecast_split,
    usual_length,
)
from resweep_core.datasets.panel import Panel
from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.seasons import find_seasons
from resweep_core.datasets.splits import HoldOut, Split
from resweep_core.errors import InputError
from resweep_core.kinds.base import Plan
from resweep_core.models.direct.history import Roles, Series, series_of
from resweep_core.models.direct.settings import PENALTIES, ForecastTask, MemberSettings
from resweep_core.models.direct.windows import Windows
from resweep_core.terms import Part

_MIN_SERIES, _MIN_ORIGINS = 25, 1500
"""The least that a stage by size keeps."""


@dataclass(frozen=True, eq=False)
class DirectTask:
    """What the candidates of a sweep have in common."""

    series: list[Series]
    roles: Roles
    forecast: ForecastTask
    lead: int | None
    """The one number of steps ahead that is scored, or None for all."""
    split: Split
    schema: DataSchema

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        schema: DataSchema,
        roles: Roles,
        steps: int | None,
        lead: int | None,
        seasons: tuple[float, ...] | None,
        sizes: tuple[int | None, ...],
        hold_out: HoldOut,
    ) -> "DirectTask":
        """Whatever is None gets its default. Raises InputError if the data is too short."""
        series = series_of(dataset)
        lengths = np.array([roles.observed_steps(each) for each in series])
        usual = usual_length(lengths)
        natural = dataset.calendar.seasons() if dataset.calendar else ()
        count = steps or lead or default_steps(lengths, seasons or natural)
        field = "horizon" if lead else "steps"
        if lengths.max() < count + LEAST_TRAINING + 4:
            raise InputError(
                f"is too far ahead for series of at most {lengths.max():,} steps", field
            )
        split = forecast_split(_observed(dataset, lengths), count, hold_out, sizes)
        if (training := int(split.ends[:, 0].max())) < count + LEAST_TRAINING:
            raise InputError(
                f"forecasting {count:,} steps ahead needs a training part of more than that, and "
                f"this one has {training:,} steps. Ask for fewer, or give more data",
                field,
            )
        if seasons is None and dataset.calendar:
            seasons = tuple(period for period in natural if 2 * period <= usual)
        elif seasons is None:
            seasons = find_seasons(
                [
                    column
                    for each, end in zip(series, split.ends[:, 0], strict=True)
                    for column in each.values[:end, : roles.targets].T
                ]
            )
        if schema.categories:
            # A category that only the test part holds must not widen the models that are compared.
            seen = [each.values[:end] for each, end in zip(series, split.ends[:, 1], strict=True)]
            schema, kept = schema.without_unmet_categories((np.vstack(seen) == 1).any(axis=0))
            known = sum(at >= roles.targets + roles.inputs for at in kept)
            roles = Roles(roles.targets, len(kept) - roles.targets - known, known)
            series = [each._replace(values=each.values[:, kept]) for each in series]
        return cls(series, roles, ForecastTask(count, tuple(sorted(seasons))), lead, split, schema)

    @property
    def nbytes(self) -> int:
        return 20 * sum(each.values.nbytes for each in self.series)

    def at_size(self, size: float) -> "DirectTask":
        """Keep a fixed sample of that share of the series and origins, if that leaves enough."""
        ends, count = self.split.ends, len(self.series)
        if size * count < _MIN_SERIES or size * self._origins < _MIN_ORIGINS:
            return self
        # Short and long series are sampled in proportion, and the longest is always kept.
        order = np.lexsort((np.random.default_rng(0).random(count), ends[:, 0]))
        kept = np.sort(order[np.linspace(0, count - 1, round(size * count)).astype(int)])
        small = replace(
            self,
            series=[self.series[at]._replace(id=id) for id, at in enumerate(kept.tolist())],
            forecast=self.forecast._replace(origins=round(size * self._origins)),
            split=replace(self.split, ends=ends[kept]),
        )
        return small if small._unscored("validation") is None else self

    @property
    def _origins(self) -> int:
        columns = len(self.roles.groups[0])
        rows = int(self.split.ends[:, 3].sum()) * columns
        return min(rows, self.forecast.most_origins(len(self.series) * columns))

    def windows(self, part: Part) -> list[tuple[Panel, Windows]]:
        """List each group's panel, trained up to the part, and the part's windows."""
        return self._validation if part == "validation" else self._windows(1)

    @cached_property
    def _validation(self) -> list[tuple[Panel, Windows]]:
        return self._windows(0)

    def _windows(self, part: int) -> list[tuple[Panel, Windows]]:
        ends = self.split.ends
        panels = self.roles.panels(self.series, ends[:, part], len(self.series))
        return [
            (
                panel,
                Windows.after_training(
                    panel, self.forecast, np.resize(ends[:, part + 1], len(panel.ids))
                ),
            )
            for panel in panels
        ]

    def check_parts(self, names: tuple[str, ...]) -> None:
        """Raise InputError if a column has nothing to be scored on in one of the parts."""
        for part in ("validation", "test"):
            if (column := self._unscored(part)) is not None:
                message = f"{names[column]} has no value to score in the {part} part"
                raise InputError(f"{message}; choose other columns or sizes", f"{part}_steps")

    def _unscored(self, part: Part) -> int | None:
        """Return a column that has no value in the part's windows, if there is one."""
        for group, (_, windows) in zip(self.roles.groups, self.windows(part), strict=True):
            if np.isnan(windows.only_lead(self.lead).targets).all():
                return group[0]
        return None

    def plan(self, members: Sequence[MemberSettings], training: int) -> Plan:
        """Estimate a trial's cost. `training` counts the steps of all series, sampled or not."""
        ends, task, groups = self.split.ends, self.forecast, self.roles.groups
        rows, origins = int(ends[:, 3].sum()) * len(groups[0]), self._origins
        cells, seconds, memory = origins * task.steps * (2 + 7 * len(task.seasons)), 0.0, 0
        for member in members:
            units = member.reservoir.units * member.reservoir.layers if member.reservoir else 0
            features = units + member.forecaster.lags + 50
            fit = 3e-8 * cells + 1e-10 * origins * features**2 + rows * (5e-7 + 1e-8 * units)
            seconds += fit * (1 + len(PENALTIES) * (member.regularization == "auto"))
            memory = max(memory, 60 * cells + 32 * origins * features + 32 * features**2)
        return Plan(
            preparation=0,
            training=training,
            earliest_cut=training,
            step_seconds=len(groups) * seconds / training,
            score_seconds=1e-3,
            state_bytes=len(groups) * 16 * origins * task.steps,
            memory_bytes=memory + (400 + 32 * sum(self.roles)) * rows,
            units=len(self.series),
        )


def _observed(dataset: Dataset, lengths: Integers) -> Dataset:
    """Keep the first `lengths` steps of each series."""
    rows = np.arange(lengths.sum()) + np.repeat(
        dataset.starts - np.cumsum(lengths) + lengths, lengths
    )
    return replace(
        dataset,
        values=dataset.values[rows],
        starts=tuple((np.cumsum(lengths) - lengths).tolist()),
        positions=None if dataset.positions is None else dataset.positions[rows],
    )

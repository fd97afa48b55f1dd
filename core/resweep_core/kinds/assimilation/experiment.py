"""The `assimilation` kind: a filter estimates a hidden state from noisy, gappy observations."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from resweep_core.caching import shared_value
from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.splits import PARTS, default_washout, split_dataset
from resweep_core.datasets.state_space import Tuning
from resweep_core.datasets.systems import SYSTEMS, twin_of
from resweep_core.datasets.twins import Twin
from resweep_core.errors import InputError
from resweep_core.io.source import DataSource
from resweep_core.io.table import Tables
from resweep_core.kinds.assimilation.tasks import ObservationMask, Observations, TwinTask
from resweep_core.kinds.base import Experiment, Plan, Trial
from resweep_core.kinds.series.description import describe_choice, describe_model
from resweep_core.kinds.series.sourced import Columns
from resweep_core.models.esn.cost import network_cost
from resweep_core.models.filters.settings import (
    LAG,
    PATHS,
    SURROGATE_LIBRARY_ROWS,
    FilterSettings,
    MemberReadout,
    MemberReservoir,
    SurrogateSettings,
    smoother_members,
)
from resweep_core.randomness import TrialSeed
from resweep_core.registry import NameIn
from resweep_core.wording import listed, quoted

TwinName = Annotated[str, NameIn(SYSTEMS, lambda system: system.twin)]
Steps = Annotated[int, Field(ge=2, le=1_000_000)]
LeadIn = Annotated[int, Field(ge=0, le=1_000_000)]

_TWIN_FIELDS = ("system", "cycles", "burn_in", "stride", "data_noise_var")
_DATA_FIELDS = ("columns", "validation_steps", "test_steps", "readout.passes")
_RESERVOIR_FIELDS = ("reservoir", "readout", "train_steps", "washout", "stride", "data_noise_var")


class Assimilation(Experiment):
    """A twin experiment on a built-in `system`, or the filtering of a user's `data`."""

    metrics = {  # noqa: RUF012
        **dict.fromkeys(("rmse_analysis", "rmse_forecast", "nmse", "rmse", "spread"), "min"),
        **dict.fromkeys(("log_likelihood", "ess_fraction"), "max"),
        **dict.fromkeys(("resample_rate", "lost_fraction", "fit_error", "obs_sd"), "min"),
    }
    task_fields = frozenset(
        {"system", "cycles", "burn_in", "observed", "obs_var", "missing"}
        | {"data", "columns", "washout", *PARTS}
    )

    kind: Literal["assimilation"]
    system: TwinName | None = None
    """What is simulated. Without `data`, by default `lorenz63`."""
    data: DataSource | None = None
    """A user's observations, in place of a `system`."""
    columns: Columns | None = None
    """The columns of `data` that form the state. By default all measurements."""
    model: Literal["equations", "reservoir"] | None = None
    """What moves the members. By default the equations, where there are any."""
    filter: FilterSettings = FilterSettings()
    observed: Columns | None = None
    """The variables that the filter sees, by name or by their position in the state from 0."""
    missing: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The chance that an observed value is hidden from the filter."""
    obs_var: Annotated[float, Field(ge=1e-100, le=1e100)] | None = None
    """The variance of the observation noise. By default the system's; with `data`, estimated."""
    cycles: Steps = 1000
    """The length of a twin experiment."""
    burn_in: LeadIn | None = None
    """Its first cycles, which are not scored. By default the system's."""
    reservoir: MemberReservoir = MemberReservoir()
    readout: MemberReadout = MemberReadout()
    washout: LeadIn | None = None
    """Steps that only drive the reservoir: 100, or a tenth of a series if that is less."""
    train_steps: Steps | None = None
    """What the reservoir learns from: 5,000 samples of a system. A file is shared out 3 : 1 : 1."""
    validation_steps: Steps | None = None
    """The rows of `data` that candidates are scored on."""
    test_steps: Steps | None = None
    """The rows of `data` that only the winner is scored on."""
    stride: Annotated[int, Field(ge=1)] | None = None
    """Steps of the equations in one step of the reservoir: 5 for `lorenz63`, else 1."""
    data_noise_var: Annotated[float, Field(ge=0, le=1e6)] = 0.0
    """The variance of the noise on the samples of a system that the reservoir learns from."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.data and self.system:
            raise InputError("give a system or data, not both", "system")
        if self.data and self.data.system:
            raise InputError("name a built-in system under `system`, beside `kind`", "data.system")
        if self.data and self.model == "equations":
            raise InputError("data comes with no equations; use reservoir", "model")
        return self

    @property
    def default_objective(self) -> str:
        return "nmse" if self.data else "rmse_analysis"

    @property
    def datasets(self) -> tuple[str, ...]:
        return (self.data.dataset,) if self.data and self.data.dataset else ()

    @property
    def _twin(self) -> Twin:
        return twin_of(self.system or "lorenz63")

    @property
    def _has_reservoir(self) -> bool:
        return self.model == "reservoir" or self.data is not None

    @property
    def _reservoir(self) -> MemberReservoir:
        if self.data and self.reservoir.implied_fields():
            # A measured series shows only part of its state, so the network needs a memory.
            return self.reservoir.model_copy(update={"gain": 0.9})
        return self.reservoir

    @property
    def _regularization(self) -> float:
        if self.readout.regularization is None:
            return 1e-3 if self.data else 5e-5
        return self.readout.regularization

    def _tuning(self, variables: int = 1) -> Tuning:
        if not self.data:
            return self.filter.complete(self._twin.tunings)
        members = 2 * smoother_members(variables)
        return self.filter.complete((Tuning("enkf", members), Tuning("sir", 500, jitter=0.5)))

    def ignored_fields(self) -> dict[str, str]:
        if self.data:
            ignored = dict.fromkeys(_TWIN_FIELDS, "it is part of a twin experiment, not of data")
        else:
            ignored = dict.fromkeys(_DATA_FIELDS, "there is no data")
        if not self._has_reservoir:
            ignored |= dict.fromkeys(_RESERVOIR_FIELDS, "the model is the equations")
        if (method := self._tuning().method) == "enkf":
            paths = ("filter.ess_threshold", "filter.jitter")
            ignored |= dict.fromkeys(paths, "the method is enkf, which never renews its members")
        else:
            ignored["filter.inflation"] = f"the method is {method}, and only enkf inflates"
        return ignored | self.reservoir.ignored_fields()

    def implied_fields(self, tables: Tables) -> dict[str, object]:
        implied: dict[str, object] = {"model": "reservoir" if self._has_reservoir else "equations"}
        if self.data:
            observed = self._observations(TrialSeed(0), tables)
            names = observed.schema.target_names
            implied |= observed.split.sizes
            implied |= {"columns": names, "observed": names}
            implied["data.series"] = observed.schema.dataset and observed.schema.dataset.series_name
            tuning = self._tuning(len(names))
        else:
            task, tuning = self._task(), self._tuning()
            implied |= {"system": self.system or "lorenz63", "observed": task.twin.observed}
            implied |= {"burn_in": task.burn_in, "obs_var": task.obs_var}
            if fit := self._surrogate_settings():
                implied |= {
                    name: getattr(fit, name) for name in ("washout", "train_steps", "stride")
                }
        if self._has_reservoir:
            scaled_by, scale = self._reservoir.scaling
            implied[f"reservoir.{scaled_by}"] = scale
            implied["readout.regularization"] = self._regularization
        return implied | {f"filter.{name}": value for name, value in tuning._asdict().items()}

    def auto_space(self) -> dict[str, dict[str, Any]]:
        least_penalty, most_penalty = (1e-6, 10) if self.data else (1e-12, 1e-2)
        return {
            "filter.ess_threshold": {"low": 0.05, "high": 0.9},
            "filter.jitter": {"low": 0.2, "high": 4, "log": True},
            "filter.inflation": {"low": 1, "high": 1.03 if self.data else 1.2},
            "reservoir.gain": {"low": 0.3 if self.data else 0.05, "high": 1.3, "log": True},
            "reservoir.input_scale": {"low": 0.05, "high": 1.5, "log": True},
            "reservoir.bias_scale": {"low": 0.1, "high": 1.5},
            "readout.regularization": {"low": least_penalty, "high": most_penalty, "log": True},
        }

    def plan(self, tables: Tables) -> Plan:
        return self._data_plan(tables) if self.data else self._twin_plan()

    def trial(self, seed: TrialSeed, tables: Tables) -> Trial[Any]:
        if self.data:
            return self._data_trial(seed, tables)
        from resweep_core.kinds.assimilation.twin_trial import TwinTrial

        return TwinTrial(self._task(), self._tuning(), self._surrogate_settings(), seed)

    def _mask(self, names: tuple[str, ...], usual: tuple[str, ...]) -> ObservationMask:
        positions: dict[int | str, int] = {name: i for i, name in enumerate(names)}
        positions.update({i: i for i in range(len(names))})
        for variable in self.observed or ():
            if variable not in positions:
                known = listed(map(quoted, names), len(names), 10)
                raise InputError(f"{variable!r:.80} is not in the state: {known}", "observed")
        return ObservationMask(
            tuple(positions[name] for name in self.observed or usual), self.missing
        )

    def _task(self) -> TwinTask:
        twin = self._twin
        burn_in = twin.burn_in if self.burn_in is None else self.burn_in
        if self.cycles <= burn_in:
            raise InputError(f"must be more than the burn_in of {burn_in:,}", "cycles")
        mask = self._mask(twin.variables, twin.observed)
        return TwinTask(twin, self.cycles, burn_in, self.obs_var or twin.obs_var, mask)

    def _surrogate_settings(self) -> SurrogateSettings | None:
        if not self._has_reservoir:
            return None
        twin = self._twin
        if twin.steps % (stride := self.stride or twin.stride):
            raise InputError(f"must divide the steps of a cycle, which are {twin.steps}", "stride")
        return SurrogateSettings(
            twin,
            self.reservoir,
            regularization=self._regularization,
            washout=100 if self.washout is None else self.washout,
            train_steps=self.train_steps or 5000,
            stride=stride,
            data_noise_var=self.data_noise_var,
        )

    def _twin_plan(self) -> Plan:
        task, members, fit = self._task(), self._tuning().particles, self._surrogate_settings()
        rows = size = len(task.twin.variables)
        member_seconds, fit_seconds, memory = 1e-9 * size * task.twin.steps, 0.0, 0
        if fit:
            cost = network_cost(self.reservoir, size + 1, size, units_learn=False)
            rows += size + self.reservoir.units
            member_seconds = cost.step_seconds * task.twin.steps / fit.stride
            samples = fit.washout + fit.train_steps
            fit_seconds = samples * (4e-6 + 4 * cost.step_seconds + cost.fit_seconds)
            memory = cost.memory_bytes + 32 * samples * size + 16 * SURROGATE_LIBRARY_ROWS * rows
        state_bytes = 8 * members * (rows + 2) + 24 * self.cycles * (size + 1)
        return Plan(
            preparation=task.burn_in,
            training=self.cycles - task.burn_in,
            earliest_cut=100,
            step_seconds=_cycle_seconds(members, rows, member_seconds) + fit_seconds / self.cycles,
            score_seconds=2e-4,
            state_bytes=state_bytes,
            memory_bytes=memory + 8 * state_bytes,
        )

    def _observations(self, seed: TrialSeed, tables: Tables) -> Observations:
        assert self.data
        chosen = self.data.select(tables, self.columns, "columns")
        lengths = chosen.lengths
        washout = default_washout(lengths) if self.washout is None else self.washout
        sizes = (self.train_steps, self.validation_steps, self.test_steps)
        names, values = chosen.names, chosen.values
        schema = DataSchema(names, names, chosen, horizon=1, notes=chosen.notes)
        split = split_dataset(chosen, washout, sizes, self.data.hold_out)
        mask = self._mask(names, names)
        return shared_value(
            (self.data, names, washout, sizes, mask, seed if self.missing else None),
            lambda: Observations.of(schema, split, mask.hide(values, seed.stream("gaps"))),
        )

    def describe_data(self, tables: Tables) -> dict[str, Any] | None:
        if not self.data:
            return None
        observed = self._observations(TrialSeed(0), tables)
        return describe_choice(self.data, observed.schema, observed.split, tables)

    def _data_plan(self, tables: Tables) -> Plan:
        observed = self._observations(TrialSeed(0), tables)
        split, (steps, size) = observed.data.ends, observed.values.shape
        cost = network_cost(self.reservoir, size + 1, size, units_learn=False)
        rows, members = self.reservoir.units + (LAG + 2) * size, self._tuning(size).particles
        state_bytes = cost.state_bytes + 8 * rows * (members + 1000) + 24 * steps * (size + 1)
        smoothing = _cycle_seconds(smoother_members(size), rows, cost.step_seconds)
        return Plan(
            preparation=0,
            training=self.readout.passes * split.train,
            earliest_cut=2 * split.train,
            step_seconds=smoothing + PATHS * (3 * cost.step_seconds + cost.fit_seconds),
            score_seconds=(split.validation - split.train)
            * _cycle_seconds(members, rows, cost.step_seconds),
            state_bytes=state_bytes,
            memory_bytes=cost.memory_bytes + 6 * state_bytes + 8192 * size * members,
        )

    def _data_trial(self, seed: TrialSeed, tables: Tables) -> Trial[Any]:
        from resweep_core.kinds.assimilation.observed_trial import ObservedTrial
        from resweep_core.models.esn.network import draw_network
        from resweep_core.models.filters.em import EmLoop

        observed = self._observations(seed, tables)
        data, size = observed.data, observed.values.shape[1]
        em = EmLoop(
            draw_network(self._reservoir, seed, size),
            observed.values[: data.ends.train],
            tuple(data.starts[data.starts < data.ends.train].tolist()),
            data.ends.washout,
            regularization=self._regularization,
            known_obs_var=self.obs_var / data.target_scaling.scale**2 if self.obs_var else None,
            seed=seed,
        )
        about = describe_model(self, self.data, observed.schema, seed, tables)
        return ObservedTrial(observed, em, self._tuning(size), about)


def _cycle_seconds(members: int, rows: int, member_seconds: float) -> float:
    return 2e-5 + members * (member_seconds + 2e-8 + 2e-9 * rows)

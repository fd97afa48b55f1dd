"""The `assimilation` kind: a filter estimates a hidden state from noisy, gappy observations."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from resweep_core.caching import shared_value
from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.splits import PARTS, default_washout, split_dataset
from resweep_core.datasets.state_space import Tuning
from resweep_core.datasets.systems import SYSTEMS, twin_of
from resweep_core.datasets.twins import ReservoirDefaults, Twin
from resweep_core.errors import InputError
from resweep_core.io.source import DataSource
from resweep_core.io.table import Tables
from resweep_core.kinds.assimilation.cost import data_plan, twin_plan
from resweep_core.kinds.assimilation.tasks import ObservationMask, Observations, TwinTask
from resweep_core.kinds.base import Experiment, Plan, Trial
from resweep_core.kinds.series.description import describe_choice, describe_model
from resweep_core.kinds.series.sourced import Columns
from resweep_core.models.esn.settings import MAX_UNITS, Reservoir, fields_without_state
from resweep_core.models.esn.shape import sized
from resweep_core.models.features import FeatureSet, feature_set
from resweep_core.models.filters.settings import (
    FilterSettings,
    MemberNgrc,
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
_DATA_FIELDS = ("columns", "validation_steps", "test_steps")
_RESERVOIR_FIELDS = (
    "reservoir",
    "ngrc",
    "readout",
    "train_steps",
    "washout",
    "stride",
    "data_noise_var",
)
# A measured series shows only part of its state, so the network needs a longer memory.
_DATA_DEFAULTS = ReservoirDefaults(gain=0.9, regularization=1e-3, delays=2, degree=2)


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
    """The state-space model that moves the members. By default any `system`'s equations."""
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
    reservoir: MemberReservoir | None = MemberReservoir()
    """With null there is no network, and the readout is given `ngrc` or else the inputs."""
    ngrc: MemberNgrc | None = None
    readout: MemberReadout = MemberReadout()
    washout: LeadIn | None = None
    """Steps that only drive the reservoir: 100, or a tenth of a series if that is less."""
    train_steps: Steps | None = None
    """The samples that the reservoir learns from. By default the system's; a file is cut 3:1:1."""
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
        if self._given.layers * (self._given.units or self._defaults.units) > MAX_UNITS:
            raise InputError(
                f"all layers together may have {MAX_UNITS:,} units", "reservoir.layers"
            )
        return self

    @property
    def default_objective(self) -> str:
        return "nmse" if self.data else "rmse_analysis"

    @property
    def datasets(self) -> tuple[str, ...]:
        sources = (self.data, self._given.weights)
        return tuple(each.dataset for each in sources if each and each.dataset)

    @property
    def _twin(self) -> Twin:
        return twin_of(self.system or "lorenz63")

    @property
    def _has_reservoir(self) -> bool:
        return self.model == "reservoir" or self.data is not None

    @property
    def _defaults(self) -> ReservoirDefaults:
        if self.data:
            return _DATA_DEFAULTS
        usual = self._twin.reservoir
        return ReservoirDefaults() if usual.local and self._given.local is False else usual

    @property
    def _given(self) -> MemberReservoir:
        return self.reservoir or MemberReservoir()

    @property
    def _reservoir(self) -> Reservoir:
        return self._given.complete(self._defaults)

    @property
    def _features(self) -> FeatureSet:
        ngrc = self.ngrc.complete(self._defaults) if self.ngrc else None
        return feature_set(self.readout.features, bool(self.reservoir), ngrc, False)

    @property
    def _forcing_scale(self) -> float:
        given = self._given.forcing_scale
        return self._defaults.forcing_scale if given is None else given

    @property
    def _regularization(self) -> float:
        given = self.readout.regularization
        return self._defaults.regularization if given is None else given

    @property
    def _passes(self) -> int:
        return self.readout.passes or (10 if self.data_noise_var and not self.data else 6)

    def _tuning(self, variables: int = 1) -> Tuning:
        if not self.data:
            tunings = list(self._twin.tunings)
            if self._has_reservoir and (inflation := self._defaults.inflation):
                tunings[0] = tunings[0]._replace(inflation=inflation)
            return self.filter.complete(tunings)
        members = 2 * smoother_members(variables)
        return self.filter.complete((Tuning("enkf", members), Tuning("sir", 500, jitter=0.5)))

    def ignored_fields(self) -> dict[str, str]:
        if self.data:
            ignored = dict.fromkeys(_TWIN_FIELDS, "it is part of a twin experiment, not of data")
        else:
            ignored = dict.fromkeys(_DATA_FIELDS, "there is no data")
            if not self.data_noise_var:
                ignored["readout.passes"] = "clean samples are fitted at once, with no smoother"
        if self.data or not self._twin.forcing_inputs:
            ignored["reservoir.forcing_scale"] = "there is no known forcing"
        if not self._has_reservoir:
            ignored |= dict.fromkeys(_RESERVOIR_FIELDS, "the model is the equations")
        if (method := self._tuning().method) == "enkf":
            paths = ["filter.ess_threshold", "filter.jitter"]
            ignored |= dict.fromkeys(paths, "the method is enkf, which never resamples")
        else:
            ignored["filter.inflation"] = f"the method is {method}, and only enkf inflates"
        return ignored | fields_without_state(self._features) | self._given.ignored_fields()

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
            if fit := self._surrogate_settings(tables):
                implied |= {
                    name: getattr(fit, name) for name in ("washout", "train_steps", "stride")
                }
        reservoir = sized(self._reservoir, tables)
        implied["reservoir.local"] = reservoir.local.model_dump() if reservoir.local else False
        for name in ("units", "input_scale", "bias_scale"):
            implied[f"reservoir.{name}"] = getattr(reservoir, name)
        implied |= {"reservoir.forcing_scale": self._forcing_scale, "readout.passes": self._passes}
        if self._has_reservoir:
            scaled_by, scale = reservoir.scaling
            implied[f"reservoir.{scaled_by}"] = scale
            implied["readout.regularization"] = self._regularization
            if ngrc := self._features.ngrc:
                implied |= {"ngrc.delays": ngrc.delays, "ngrc.degree": ngrc.degree}
        return implied | {f"filter.{name}": value for name, value in tuning._asdict().items()}

    def auto_space(self) -> dict[str, dict[str, Any]]:
        is_noisy, usual = self.data or self.data_noise_var, self._defaults
        least_penalty = min(1e-12, usual.regularization / 100)
        least_penalty, most_penalty = (1e-6, 10) if is_noisy else (least_penalty, 1e-2)
        space: dict[str, dict[str, Any]] = {
            "filter.ess_threshold": {"low": 0.05, "high": 0.9},
            "filter.jitter": {"low": 0.2, "high": 4, "log": True},
            "filter.inflation": {"low": 1, "high": 1.03 if self.data else 1.2},
            "reservoir.gain": {"low": 0.3 if self.data else 0.05, "high": 1.3, "log": True},
            "reservoir.input_scale": {
                "low": usual.input_scale / 10,
                "high": 3 * usual.input_scale,
                "log": True,
            },
            "reservoir.bias_scale": {"low": usual.bias_scale / 10, "high": 1.5 * usual.bias_scale},
            "readout.regularization": {"low": least_penalty, "high": most_penalty, "log": True},
        }
        if not usual.gain:
            del space["reservoir.gain"]
        return space

    def plan(self, tables: Tables) -> Plan:
        if not self.data:
            return twin_plan(
                self._task(), self._tuning().particles, self._surrogate_settings(tables)
            )
        observed = self._observations(TrialSeed(0), tables)
        members = self._tuning(observed.values.shape[1]).particles
        reservoir = sized(self._reservoir, tables)
        return data_plan(observed, members, reservoir, self._features, self._passes)

    def trial(self, seed: TrialSeed, tables: Tables) -> Trial[Any]:
        if self.data:
            return self._data_trial(seed, tables)
        from resweep_core.kinds.assimilation.twin_trial import TwinTrial

        fit = self._surrogate_settings(tables)
        return TwinTrial(self._task(), self._tuning(), fit, seed, tables)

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

    def _surrogate_settings(self, tables: Tables) -> SurrogateSettings | None:
        if not self._has_reservoir:
            return None
        twin = self._twin
        if twin.steps % (stride := self.stride or twin.stride):
            raise InputError(f"must divide the steps of a cycle, which are {twin.steps}", "stride")
        return SurrogateSettings(
            twin,
            sized(self._reservoir, tables),
            self._features,
            self._forcing_scale,
            regularization=self._regularization,
            washout=100 if self.washout is None else self.washout,
            train_steps=self.train_steps or self._defaults.train_steps,
            stride=stride,
            data_noise_var=self.data_noise_var,
            passes=self._passes,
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
        mask, is_field = self._mask(names, names), bool(self._given.local)
        return shared_value(
            (self.data, names, washout, sizes, mask, is_field, seed if self.missing else None),
            lambda: Observations.of(
                schema, split, mask.hide(values, seed.stream("gaps")), is_field
            ),
        )

    def describe_data(self, tables: Tables) -> dict[str, Any] | None:
        if not self.data:
            return None
        observed = self._observations(TrialSeed(0), tables)
        return describe_choice(self.data, observed.schema, observed.split, tables)

    def _data_trial(self, seed: TrialSeed, tables: Tables) -> Trial[Any]:
        from resweep_core.kinds.assimilation.observed_trial import ObservedTrial
        from resweep_core.models.filters.em import EmLoop
        from resweep_core.models.filters.reservoirs import draw_member_network

        observed = self._observations(seed, tables)
        data, size = observed.data, observed.values.shape[1]
        em = EmLoop(
            draw_member_network(self._reservoir, self._features, seed, tables, size),
            observed.values[: data.ends.train],
            tuple(data.starts[data.starts < data.ends.train].tolist()),
            data.ends.washout,
            regularization=self._regularization,
            known_obs_var=self.obs_var / data.target_scaling.scale**2 if self.obs_var else None,
            seed=seed,
        )
        about = describe_model(self, self.data, observed.schema, seed, tables)
        return ObservedTrial(observed, em, self._tuning(size), about)

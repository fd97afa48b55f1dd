"""Reservoirs as scikit-learn estimators. They run in this process, with no database or workers."""

import copy
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self, cast

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    MultiOutputMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from resweep_core.arrays import Floats
from resweep_core.datasets.cases import stacked
from resweep_core.errors import InputError
from resweep_core.io.building import NO_LINES
from resweep_core.io.case_tables import GROUP, case_table
from resweep_core.io.markers import marker_like_values
from resweep_core.io.table import Column, Table
from resweep_core.kinds.classification.experiment import WIDE_SPACE
from resweep_core.models.base import Model
from resweep_core.models.classifier.model import ClassifierModel
from resweep_core.models.classifier.settings import RingBank
from resweep_core.models.forecaster import ReservoirModel
from resweep_core.search.driver import run_sweep
from resweep_core.search.parsing import parse_spec

__all__ = ["ReservoirClassifier", "ReservoirRegressor", "ReservoirTransformer"]

_BANK = RingBank()
_LEAST_STEPS = 10
_ROUND = 16
_SETTLING_STEPS = 2000


class _Tuned(BaseEstimator):
    """An estimator that is fitted by a sweep."""

    candidates: int
    random_state: Any
    n_jobs: int | None

    def _tune(
        self,
        experiment: dict[str, Any],
        table: Table,
        paths: Sequence[str],
        ranges: Mapping[str, Any],
        objective: str | None = None,
    ) -> Model:
        """Put each parameter at the path that ends in its name, and search for those that are None.

        `ranges` adds to the kind's own space.
        """
        given = {path: getattr(self, path.rpartition(".")[2]) for path in paths}
        for path, value in given.items():
            if value is not None:
                section, name = path.split(".")
                experiment.setdefault(section, {})[name] = value
        experiment.setdefault("data", {})["dataset"] = table.id
        auto = parse_spec({"experiment": experiment}).experiment.auto_space()
        space = {path: axis for path, axis in (auto | dict(ranges)).items() if given[path] is None}
        seed, size = self.random_state, self.candidates
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        if not (isinstance(size, Integral) and size > 0):
            raise ValueError(f"candidates must be a whole number above 0, not {size!r}")
        spec = {"experiment": experiment, "space": space, "seed": int(seed), "confirm": None}
        if any("low" in axis for axis in space.values()):
            rounds = -(-size // _ROUND)
            spec["search"] = {"candidates": int(size // rounds), "rounds": int(rounds)}
        tables, threads = {table.id: table}, effective_n_jobs(self.n_jobs)
        sweep = run_sweep(parse_spec(spec | {"seeds": 1, "objective": objective}), tables, threads)
        if not (sweep.winner and sweep.model):
            raise InputError(
                (sweep.verdict and sweep.verdict.note) or "the winner could not be fitted"
            )
        self.best_params_ = {path.split(".")[1]: v for path, v in sweep.winner.params.items()}
        self.best_score_ = sweep.winner.score
        return Model.from_bytes(sweep.model)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the model as its file, which later versions read and whose arrays are writable."""
        state = dict(super().__getstate__())
        return state | ({"model_": state["model_"].to_bytes()} if "model_" in state else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        model = {"model_": Model.from_bytes(state["model_"])} if "model_" in state else {}
        super().__setstate__(state | model)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class ReservoirClassifier(ClassifierMixin, _Tuned):
    """Classifies whole series with a bank of dilated ring reservoirs.

    X is [cases, channels, steps], a list of [channels, steps] arrays of any lengths, or with one
    channel [cases, steps]. NaN marks a missing value.

    Parameters
    ----------
    units : int or None
        The units of all rings together. None chooses them from the number of training cases.
    spectral_radius, input_scale, dilation : float or None
        As in the spec's `reservoir`. None is tuned during `fit`.
    scaling : "channel", "case" or None
        Whether to standardise over all cases or within each. None is tuned during `fit`.
    balanced : bool
        Whether to predict as if all classes were equally common.
    candidates : int
        The most settings that are tried, if a number is tuned.
    random_state : int, RandomState or None
        The source of the weights and of the search's draws.
    n_jobs : int or None
        How many threads to use. It changes no result.

    Attributes
    ----------
    classes_ : array
    best_params_ : dict
        The values that tuning chose.
    best_score_ : float
        Their accuracy on validation cases, or with `balanced` their balanced accuracy.
    model_ : Model
        The model, whose labels are positions in `classes_`.
    """

    def __init__(
        self,
        *,
        units: int | None = None,
        spectral_radius: float | None = _BANK.spectral_radius,
        input_scale: float | None = _BANK.input_scale,
        dilation: float | None = _BANK.dilation,
        scaling: str | None = None,
        balanced: bool = False,
        candidates: int = 16,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.units = units
        self.spectral_radius = spectral_radius
        self.input_scale = input_scale
        self.dilation = dilation
        self.scaling = scaling
        self.balanced = balanced
        self.candidates = candidates
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Tune and fit. Cases with equal `groups` are never split by the validation."""
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        if _is_matrix(X):
            X, y = validate_data(self, X, y, ensure_all_finite="allow-nan", ensure_min_samples=2)
        y = column_or_1d(y, warn=True)
        check_consistent_length(X, y, groups)
        check_classification_targets(y)
        self.classes_, classes = np.unique(y, return_inverse=True)
        experiment = {"kind": "classification", "test_share": 0, "balanced": self.balanced}
        if groups is not None:
            experiment["group"], groups = GROUP, np.unique(groups, return_inverse=True)[1]
        table = case_table(*stacked(X), classes, groups)
        paths = ["reservoir.units", "reservoir.scaling", *WIDE_SPACE]
        self.model_ = cast("ClassifierModel", self._tune(experiment, table, paths, WIDE_SPACE))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return each case's calibrated probabilities, in the order of `classes_`."""
        check_is_fitted(self, "model_")
        if hasattr(self, "n_features_in_") and _is_matrix(X):
            X = validate_data(self, X, reset=False, ensure_all_finite="allow-nan")
        X = np.asarray(X) if hasattr(X, "columns") else X
        return self.model_.predict_proba(X, effective_n_jobs(self.n_jobs))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the likeliest class of each case."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def _is_matrix(X: Any) -> bool:
    """Tell what scikit-learn can check from cases of several channels or unequal lengths."""
    if isinstance(X, list | tuple) or (getattr(X, "ndim", 0) == 1 and X.dtype == object):
        shapes = {np.shape(case) for case in X}
        return len(shapes) < 2 and all(len(shape) < 2 for shape in shapes)
    return bool(getattr(X, "ndim", 2) < 3)


class _EchoStateNetwork(_Tuned):
    def __init__(
        self,
        *,
        units: int = 200,
        spectral_radius: float | None = None,
        input_scale: float | None = None,
        bias_scale: float | None = None,
        leak_rate: float | None = None,
        regularization: float | str | None = None,
        density: float = 0.1,
        topology: str = "random",
        activation: str = "tanh",
        washout: int | None = None,
        candidates: int = 128,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.units = units
        self.spectral_radius = spectral_radius
        self.input_scale = input_scale
        self.bias_scale = bias_scale
        self.leak_rate = leak_rate
        self.regularization = regularization
        self.density = density
        self.topology = topology
        self.activation = activation
        self.washout = washout
        self.candidates = candidates
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _checked(self, *arrays: Any, **options: Any) -> Any:
        return validate_data(self, *arrays, ensure_all_finite="allow-nan", dtype=float, **options)

    def _fit(self, inputs: Floats, targets: Floats) -> None:
        values = np.column_stack([inputs, targets]).astype(float)
        names = [f"x{at}" for at in range(inputs.shape[1])]
        names += [f"y{at}" for at in range(values.shape[1] - len(names))]
        experiment = {
            "kind": "regression",
            "data": {"time": "none", "real": marker_like_values(values)},
            "inputs": names[: inputs.shape[1]],
            "targets": names[inputs.shape[1] :],
            "washout": self.washout,
            "test_steps": 2,  # The least that a sweep allows. The caller keeps the test data.
        }
        tuned = ("spectral_radius", "input_scale", "bias_scale", "leak_rate")
        paths = [f"reservoir.{n}" for n in (*tuned, "units", "density", "topology", "activation")]
        table = Table(tuple(map(Column, names)), values, NO_LINES)
        model = self._tune(experiment, table, [*paths, "readout.regularization"], {}, "rmse")
        self.model_ = cast("ReservoirModel", model)


class ReservoirRegressor(MultiOutputMixin, RegressorMixin, _EchoStateNetwork):
    """An echo state network with a ridge readout. X is [steps, inputs], oldest first.

    Parameters
    ----------
    units, density, topology, activation
        As in the spec's `reservoir`.
    spectral_radius, input_scale, bias_scale, leak_rate : float or None
        As in the spec. None is tuned during `fit`, on the last quarter of the steps.
    regularization : float, "auto" or None
        As in the spec. With "auto" or None, each candidate chooses its own on those steps.
    washout : int or None
        The first steps, which are not fitted. None is 100, or a tenth of the steps if less.
    candidates : int
        The most settings that are tried.
    random_state : int, RandomState or None
        The source of the weights and of the search's draws.
    n_jobs : int or None
        How many threads the search uses. It changes no result.

    Attributes
    ----------
    best_params_ : dict
        The values that tuning chose.
    best_score_ : float
        Their root mean square error on validation steps.
    model_ : Model
        The model, fitted again on all the steps.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Tune the parameters that are None, and fit to all the steps."""
        X, y = self._checked(
            X, y, multi_output=True, y_numeric=True, ensure_min_samples=_LEAST_STEPS
        )
        self._fit(X, y)
        self._target_shape = y.shape[1:]
        return self

    def predict(self, X: Any) -> Floats:
        """Predict steps that follow the training data. Every call starts where that data ends."""
        check_is_fitted(self, "model_")
        outputs = copy.copy(self.model_).predict(self._checked(X, reset=False))
        return outputs.reshape(-1, *self._target_shape)


class ReservoirTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _EchoStateNetwork):
    """Turns X [steps, inputs] into the states [steps, units] of an echo state network.

    Its parameters and attributes are those of `ReservoirRegressor`.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Tune the parameters that are None for a ridge readout of y, or else of X's next step."""
        if y is None:
            X = self._checked(X, ensure_min_samples=_LEAST_STEPS)
            X, y = X[:-1], X[1:]
        else:
            X, y = self._checked(X, y, multi_output=True, ensure_min_samples=_LEAST_STEPS)
        if y.dtype.kind in "OSU":
            y = y.reshape(len(y), -1)[:, :1] == np.unique(y)
        self._fit(X, y)
        # The way up from zeros can dwarf the response to X, and a pipeline's model has no washout.
        self.model_.predict(self.model_.input_scaling.undo(np.zeros((_SETTLING_STEPS, X.shape[1]))))
        self._n_features_out = self.model_.states(X[:1]).shape[1]
        return self

    def transform(self, X: Any) -> Floats:
        """Return the states after each step. Every call starts settled at X's training mean."""
        check_is_fitted(self, "model_")
        return self.model_.states(self._checked(X, reset=False))

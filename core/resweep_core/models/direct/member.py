"""One fitted forecaster: its features, and its readouts."""

from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.panel import Panel
from resweep_core.errors import InputError
from resweep_core.models.direct.features import (
    RESERVOIR_INPUTS,
    Features,
    Transform,
)
from resweep_core.models.direct.known import KnownEffect, fit_known_effect
from resweep_core.models.direct.regression import Weights, fit_direct
from resweep_core.models.direct.settings import ForecasterSettings, ForecastTask, MemberSettings
from resweep_core.models.esn.network import Network, draw_network
from resweep_core.randomness import TrialSeed

_MOST_RANGES = 3
"""A forecast stays within this many times a series' range of that range."""


class Member(NamedTuple):
    settings: ForecasterSettings
    known: KnownEffect | None
    network: Network | None
    weights: Weights

    def features(self, panel: Panel, task: ForecastTask) -> Features:
        transform = Transform(panel, self.settings.transform)
        return Features(panel, task, self.settings, transform, self.known, self.network)

    def named_weights(self) -> dict[str, Floats]:
        readouts = {f"readout_{name}": each.copy() for name, each in self.weights._asdict().items()}
        return (self.network.dense_weights() if self.network else {}) | readouts

    def predict(self, features: Features, origins: Integers, leads: Integers) -> Floats:
        """Forecast [1, origins, leads] from origins in rising order."""
        panel = features.panel
        outputs = self.weights.predict(
            features.at(origins, leads), panel.ids[panel.series[origins]]
        )
        least, greatest = features.summary[:2, origins, None]
        effect = 0 if features.effect is None else features.effect[panel.later(origins, leads)]
        room = _MOST_RANGES * (greatest - least)
        bounded = np.clip(outputs, least - room + effect, greatest + room + effect)
        return features.transform.undo(bounded, origins[:, None])[None]


def fit_member(
    settings: MemberSettings, panel: Panel, task: ForecastTask, seed: TrialSeed
) -> tuple[Member, Features]:
    """Fit on the panel's training steps. Return the member, and its features of the panel."""
    longest = max(3, int(np.median(panel.training[panel.training > 0])) // 3)
    own = settings.forecaster
    own = own.model_copy(update={"lags": min(own.lags, longest)})
    transform, known, network = Transform(panel, own.transform), None, None
    if panel.known.size:
        known = fit_known_effect(panel, task, transform.values / transform.change)
    if settings.reservoir:
        network = draw_network(settings.reservoir, seed, RESERVOIR_INPUTS + panel.inputs.shape[1])
    features = Features(panel, task, own, transform, known, network)

    rows, targets = training_origins(panel, task, max(features.settling, task.period) + 2, seed)
    series = panel.series[rows]
    weights = fit_direct(
        features.at(rows, task.leads),
        transform.apply(targets, rows[:, None]),
        np.exp(own.forgetting * (panel.age[rows] / panel.training[series] - 1)),
        settings.penalty,
        own.loss == "absolute",
        series,
        len(panel.ids),
    )
    return Member(own, known, network, weights), features


def training_origins(
    panel: Panel, task: ForecastTask, warm_up: int, seed: TrialSeed
) -> tuple[Integers, Floats]:
    """Sample origins after a warm-up, and return them with their targets in the training steps."""
    steps = panel.training[panel.series]
    margin = np.clip(steps // 4, 1, max(1, task.steps // 2))
    is_inside = (panel.age >= np.minimum(warm_up, steps // 2 - 1)) & (panel.age + margin < steps)
    rows = np.flatnonzero(is_inside & (panel.staleness >= 0))
    rows = np.sort(seed.stream("origins").permutation(rows)[: task.most_origins(len(panel.ids))])
    targets = panel.targets(rows, task.leads, panel.training)
    is_useful = ~np.isnan(targets).all(axis=1)
    if not is_useful.any():
        raise InputError("the training part has too few values to learn from", "train_steps")
    return rows[is_useful], targets[is_useful]

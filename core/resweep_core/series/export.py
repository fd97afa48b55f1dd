"""From a trained trial to the model that users take away."""

from typing import TYPE_CHECKING

import numpy as np

from resweep_core.series.model import ReservoirModel
from resweep_core.series.scoring import Playback
from resweep_core.series.training import SeriesState

if TYPE_CHECKING:
    from resweep_core.series.trial import SeriesTrial


def export(trial: "SeriesTrial", state: SeriesState, playback: Playback) -> ReservoirModel:
    """The trained network as it stands at the end of the data, ready to go on from there."""
    series, outline = trial.series, trial.outline
    rows, ahead = len(series.inputs), np.empty((0, series.targets.shape[1]))
    playback.go_to(rows - max(1, outline.horizon))
    outputs = np.vstack([outputs[0] for outputs, _ in playback.play(rows)])
    return ReservoirModel(
        network=trial.learner.network(state.learned),
        readout=playback.readouts[0],
        input_scaling=series.input_scaling,
        output_scaling=series.target_scaling,
        activity=playback.lanes.activity[:, 0].copy(),
        last_input=series.inputs[-1],
        ahead=outputs if outline.horizon else ahead,
        about=outline.about(trial.experiment, trial.seed),
    )

"""An echo state network on supervised data, and training several of them side by side."""

import copy
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from types import MappingProxyType

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.copying import copy_with
from resweep_core.datasets.supervised import SupervisedData
from resweep_core.io.table import Tables
from resweep_core.kernels.general import read_out_again
from resweep_core.kernels.inputs import LEARN, TEACH, InputBlock, TrainingBlock
from resweep_core.kernels.lanes import Lanes
from resweep_core.kernels.noise import fill_with_noise
from resweep_core.kernels.reservoir import feature_buffer, record
from resweep_core.kernels.rls import learn_rows
from resweep_core.models.esn.lanes import interleave, width_for
from resweep_core.models.esn.learner import (
    Learner,
    LearnerState,
    keep_activity,
    lanes_of,
    run_force,
    run_sal,
)
from resweep_core.models.esn.network import draw_network
from resweep_core.models.esn.penalty import Choice, choose_penalties
from resweep_core.models.esn.predictor import Predictor, first_row_towards
from resweep_core.models.esn.settings import EsnSettings
from resweep_core.models.ridge import Ridge, needs_qr
from resweep_core.randomness import TrialSeed

_BLOCK = 256
"""The rows fitted at once. Blocks start at fixed rows, so sums do not depend on the stops."""
_SAL_BLOCK = 1024
_UNBOUNDED_FEATURE = 10
"""The magnitude that is assumed for features other than the rates of tanh units."""
_BATCH_BYTES = 256 * 2**20
"""The memory for the fits of the networks that train together."""
_LOOP_BYTES = 4 * 2**20
"""Each step in closed loop reads every lane's P, so together they should stay in the cache."""


@dataclass
class EsnState:
    learned: LearnerState
    ridge: Ridge | None
    step: int = 0
    """Counts SAL's steps, and then the rows of the data."""
    choice: Choice | None = None
    """What `regularization: auto` has chosen since the last training."""


class EchoStateNetwork:
    """A drawn network with its data. It is never changed: training changes an `EsnState`."""

    def __init__(
        self,
        settings: EsnSettings,
        seed: TrialSeed,
        data: SupervisedData,
        tables: Tables = MappingProxyType({}),
    ) -> None:
        self.settings, self.seed, self.data, self._tables = settings, seed, data, tables
        reservoir, sal, readout, features = settings
        inputs, outputs = data.inputs.shape[1], data.targets.shape[1]
        feedback = outputs if reservoir.feedback_scale and features.uses_state else 0
        extent = data.input_extent if features.ngrc else None
        network = draw_network(
            *(reservoir, seed, inputs, feedback),
            features=features,
            outputs=outputs,
            extent=extent,
            tables=tables,
        )
        self.learner = Learner(reservoir, seed, network, outputs, sal, settings.recurrent_rate)
        self.sites, self.features = network.shape.sites, network.shape.features + readout.intercept
        self.block = max(1, _BLOCK // self.sites)
        size = _UNBOUNDED_FEATURE**2 if reservoir.extensions(features) else 1
        self._fit_size = data.ends.train * self.sites, size * self.features
        self.penalty = readout.regularization_in_use

        is_force = readout.method == "force"
        weights_learn = is_force and self.learner.learns_recurrent_weights
        self.learns_in_loop = weights_learn or (is_force and feedback > 0)
        fit_bytes = (4 if is_force else 8) * self.features**2
        max_fits = (_LOOP_BYTES if self.learns_in_loop else _BATCH_BYTES) // fit_bytes
        self.lanes = 1 if weights_learn or max_fits < 4 else 4 if max_fits < 8 else 8
        # With several sets of lanes at a time, more penalties can share one ridge fit.
        self.batch_size = self.lanes * (4 if max_fits >= 256 and not is_force else 1)

    @property
    def uses_qr(self) -> bool:
        return self.penalty == "auto" or needs_qr(self.penalty, *self._fit_size)

    def rescaled(self, settings: EsnSettings) -> "EchoStateNetwork":
        """Return the network of this seed and data for other settings of the same structure."""
        reservoir, sal, readout, _ = settings
        network, outputs = self.learner.drawn.rescaled(reservoir), self.learner.outputs
        learner = Learner(reservoir, self.seed, network, outputs, sal, settings.recurrent_rate)
        penalty = readout.regularization_in_use
        return copy_with(self, settings=settings, learner=learner, penalty=penalty)

    def with_data(self, data: SupervisedData, penalty: float) -> "EchoStateNetwork":
        """Return the same network, to be trained on other data with that penalty."""
        readout = self.settings.readout.model_copy(update={"regularization": penalty})
        settings = self.settings._replace(readout=readout)
        return EchoStateNetwork(settings, self.seed, data, self._tables)

    def start(self) -> EsnState:
        learned, features, readout = self.learner.start(), self.features, self.settings.readout
        if readout.method == "ridge":
            targets = 1 if self.sites > 1 else self.data.target_groups
            return EsnState(learned, Ridge(features, targets, self.uses_qr))
        self.learner.start_force(learned, features, float(self.penalty), readout.rate)
        return EsnState(learned, None)

    def readout(self, state: EsnState) -> Floats:
        """Return the readout's weights [outputs, features], as far as it has been trained."""
        if self.penalty == "auto":
            return choices_of([(self, state)])[0].weights
        if state.ridge:
            return state.ridge.solve(self.penalty)
        assert state.learned.force
        return state.learned.force.readout

    def penalty_in_use(self, state: EsnState) -> float:
        return choices_of([(self, state)])[0].penalty if self.penalty == "auto" else self.penalty


Members = Sequence[tuple[EchoStateNetwork, EsnState]]
"""Networks of one seed on the same data, whose settings have the same structure."""


def lane_groups(members: Members) -> Iterator[Members]:
    """Divide members into groups that are at the same step and fit one set of lanes."""
    at_step = defaultdict(list)
    for esn, state in members:
        at_step[state.step].append((esn, state))
    for alike in at_step.values():
        size = alike[0][0].lanes
        yield from (alike[first : first + size] for first in range(0, len(alike), size))


def train(members: Members, stop: int) -> None:
    """Train up to a step, or on to the end of its block.

    Networks that differ only in their ridge penalty have the same states, so they share one fit.
    """
    sharing: dict[Hashable, list[tuple[EchoStateNetwork, EsnState]]] = defaultdict(list)
    for esn, state in members:
        reservoir, sal, readout, _ = esn.settings
        fit = esn.uses_qr if state.ridge else readout
        sharing[reservoir, sal, fit, state.step].append((esn, state))
    for group in lane_groups([alike[0] for alike in sharing.values()]):
        _train_group(group, stop)
    for (_, trained), *others in sharing.values():
        for _, state in others:
            vars(state).update(copy.deepcopy(vars(trained)))


def predictor_of(group: Members) -> Predictor:
    """Freeze the readouts of one lane group, at the row that its training has reached."""
    esn, state = group[0]
    choices_of([member for member in group if member[0].penalty == "auto"])
    lanes = lanes_of([(each.learner, own.learned) for each, own in group])
    readouts = np.array([each.readout(own) for each, own in group])
    if state.ridge and lanes.feedback:
        # Ridge was trained with the target fed back. From here on the output is.
        _read_out(lanes, readouts)
    return Predictor(esn.data, lanes, readouts, max(0, state.step - esn.learner.sal_steps))


def choices_of(group: Members) -> list[Choice]:
    """Return what `regularization: auto` chooses for each member of a lane group.

    While it chooses, any feedback is teacher-forced.
    """
    if undecided := [(esn, state) for esn, state in group if state.choice is None]:
        (esn, state), fits = undecided[0], [state.ridge for _, state in undecided if state.ridge]
        lanes = lanes_of([(each.learner, own.learned) for each, own in undecided])
        blocks = _validation_blocks(esn, max(0, state.step - esn.learner.sal_steps))
        buffer = feature_buffer(lanes, esn.block, esn.features)
        fits_increment = esn.settings.features.fits_increment
        choices = choose_penalties(lanes, fits, blocks, buffer, esn.data.target_sd, fits_increment)
        for (_, state), choice in zip(undecided, choices, strict=True):
            state.choice = choice
    return [state.choice for _, state in group if state.choice]


def _validation_blocks(esn: EchoStateNetwork, reached: int) -> Iterator[tuple[InputBlock, Floats]]:
    """Yield the inputs and targets from the row that training has reached, or from a warm-up."""
    data, rows = esn.data, esn.data.rows("validation")
    first = first_row_towards(data, reached, rows.start)
    for start, end in pairwise([*range(first, rows.stop, esn.block), rows.stop]):
        is_scored = np.arange(start, end)[:, None] >= rows.start
        yield (
            _teacher_forced_block(esn, start, end),
            np.where(is_scored, data.targets[start:end], np.nan),
        )


def _read_out(lanes: Lanes, readouts: Floats) -> None:
    if lanes.architecture:
        read_out_again(lanes, readouts, np.ones(readouts.shape[2]), np.empty(lanes.outputs.size))
        return
    for lane, readout in enumerate(readouts):
        features = np.append(lanes.rates[lane :: lanes.width], 1.0)
        lanes.outputs[lane :: lanes.width] = readout @ features[: readout.shape[1]]


def _train_group(group: Members, stop: int) -> None:
    esn, state = group[0]
    step, sal_steps = state.step, esn.learner.sal_steps
    if step < min(stop, sal_steps):
        first, step = step, min(stop, sal_steps)
        batch = [(each.learner, own.learned) for each, own in group]
        run_sal(batch, _sal_blocks(esn.data, first, step))
    if sal_steps <= step < stop:
        last = min(-((sal_steps - stop) // esn.block) * esn.block, esn.data.ends.train)
        _train_readouts(group, step - sal_steps, last)
        step = sal_steps + last
    for _, state in group:
        state.step, state.choice = step, None


def _sal_blocks(data: SupervisedData, first: int, stop: int) -> Iterator[InputBlock]:
    """Yield the training inputs, repeating them if SAL runs for longer."""
    for start in range(first, stop, _SAL_BLOCK):
        rows = np.arange(start, min(start + _SAL_BLOCK, stop)) % data.ends.train
        yield InputBlock(data.flags[rows], data.inputs[rows])


def _train_readouts(group: Members, first: int, stop: int) -> None:
    esn = group[0][0]
    batch = [(each.learner, own.learned) for each, own in group]
    if esn.learns_in_loop:
        run_force(batch, _training_blocks(group, first, stop), first, feeds_corrected=False)
        return
    lanes = lanes_of(batch)
    states = feature_buffer(lanes, min(esn.block, stop - first), esn.features)
    reached = first
    for block, steps in _training_blocks(group, first, stop):
        record(lanes, block, states)
        reached += len(steps)
        # Each site of a step is a row of the one fit that all sites share.
        targets, flags = steps.reshape(len(steps) * esn.sites, -1), block.flags.repeat(esn.sites)
        for features, (_, state) in zip(states[:, : len(targets)], group, strict=True):
            if state.ridge:
                state.ridge.add(features, targets)
            elif force := state.learned.force:
                rows = slice(None) if (learns := flags & LEARN != 0).all() else learns
                rls = force.inverse, force.pending, force.readout
                learn_rows(*rls, features[rows], targets[rows], force.rate)
                force.check_finite(reached)
    keep_activity(lanes, batch)


def _training_blocks(group: Members, first: int, stop: int) -> Iterator[TrainingBlock]:
    esn, state = group[0]
    data, units = esn.data, esn.sites * esn.learner.drawn.units
    noise_sd = [each.settings.reservoir.state_noise for each, _ in group]
    for start, end in pairwise([*range(first, stop, esn.block), stop]):
        block = _teacher_forced_block(esn, start, end) if state.ridge else data.block(start, end)
        if input_noise := esn.settings.readout.input_noise:
            rng = esn.seed.stream("input noise", start)
            noise = fill_with_noise(rng, input_noise, np.empty((*block.inputs.shape, 1)))
            block = block._replace(inputs=block.inputs + noise[:, :, 0])
        if units and any(noise_sd):
            rng = esn.seed.stream("state noise", start)
            draws = fill_with_noise(rng, 1.0, np.empty((end - start, units, 1)))
            noise = draws * interleave(noise_sd, width_for(len(group)))
            block = block._replace(noise=noise.reshape(end - start, -1))
        targets = data.targets[start:end]
        if esn.settings.features.fits_increment:
            targets = targets - block.inputs[:, : targets.shape[1]]
        yield TrainingBlock(block, targets)


def _teacher_forced_block(esn: EchoStateNetwork, start: int, end: int) -> InputBlock:
    """Return those rows' inputs, with the targets in place of any output that is fed back."""
    block = esn.data.block(start, end)
    if not esn.learner.drawn.feedback:
        return block
    return block._replace(flags=block.flags | np.uint8(TEACH), teacher=esn.data.teacher[start:end])

"""The data of a series kind: its sizes, which need no data, and then the data itself."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from resweep_core.caching import shared_value
from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.splits import PARTS, HoldOut, Split, default_washout, split_dataset
from resweep_core.datasets.supervised import Signals, SupervisedData, prepare
from resweep_core.errors import InputError
from resweep_core.randomness import TrialSeed

_GENERATED_WASHOUT = 500
_GENERATED_TRAINING = 5000
_GENERATED_SCORED = 2000
_TEST_WARM_UP = 200


class Task(NamedTuple):
    """The schema and the split of the data, which all candidates of a sweep share."""

    key: str
    """Equal for tasks that have the same data."""
    schema: DataSchema
    split: Split
    sizes: dict[str, int]
    """The washout and the size of each part, as a spec would give them."""
    inputs: tuple[int, ...] | None = None
    """Which of the kind's inputs the model is given, if not all."""

    @classmethod
    def of(
        cls,
        key: str,
        schema: DataSchema,
        washout: int | None,
        sizes: tuple[int | None, ...],
        hold_out: HoldOut,
    ) -> "Task":
        if schema.dataset:
            lengths = schema.dataset.lengths
            washout = default_washout(lengths) + schema.memory if washout is None else washout
            split = split_dataset(schema.dataset, washout, sizes, hold_out)
            return cls(key, schema, split, split.sizes)
        # Generated data is two series: one to train and validate on, and a fresh one to test on.
        washout = _GENERATED_WASHOUT + schema.memory if washout is None else washout
        scored = _GENERATED_SCORED + schema.free_run
        counts = sizes[0] or _GENERATED_TRAINING, sizes[1] or scored, sizes[2] or scored
        train, test = washout + counts[0], _test_washout(washout, schema) + counts[2]
        ends = np.array([[train, *[train + counts[1]] * 3], [0, 0, test, test]])
        named = {"washout": washout} | dict(zip(PARTS, counts, strict=True))
        return cls(key, schema, Split(washout, ends), named)

    def with_trained_categories(self, signals: Signals) -> "Task":
        """Drop the categories that training lacks, so that later rows cannot affect the model."""
        rows = self.split.layout().rows[: self.split.part_ends.train]
        schema, kept = self.schema.without_unmet_categories((signals.inputs[rows] == 1).any(axis=0))
        return self._replace(schema=schema, inputs=kept)

    def data(
        self,
        seed: TrialSeed,
        signals: Callable[[str, int], Signals],
        normalize: bool,
        is_field: bool,
    ) -> SupervisedData:
        """Prepare the data, once for each seed if it is generated and otherwise once for all."""
        schema = self.schema

        def build() -> SupervisedData:
            raw = signals("", 0) if schema.dataset else self._generate(signals)
            if self.inputs:
                raw = raw._replace(inputs=raw.inputs[:, self.inputs])
            shared = len(schema.target_names) if schema.horizon else 0
            return prepare(raw, self.split, normalize, schema.target_names, shared, is_field)

        return shared_value((self.key, is_field, None if schema.dataset else seed), build)

    def _generate(self, signals: Callable[[str, int], Signals]) -> Signals:
        steps, test_steps = self.split.ends[:, 3].tolist()
        first = self._checked(signals("data", steps), steps)
        test = self._checked(signals("test data", test_steps), test_steps)
        test.targets[: _test_washout(self.split.washout, self.schema)] = np.nan
        return Signals(*(np.vstack([a[:steps], b]) for a, b in zip(first, test, strict=True)))

    def _checked(self, signals: Signals, steps: int) -> Signals:
        """Copy the signals as floats. Raises InputError if a plugin's arrays do not fit."""
        names = self.schema.input_names, self.schema.target_names
        arrays = Signals(*(np.array(each, float) for each in signals))
        steps = max(steps, len(arrays.inputs))  # A forecast has further rows at its end.
        for field, array, columns in zip(Signals._fields, arrays, map(len, names), strict=True):
            if array.shape != (steps, columns):
                raise InputError(
                    f"signals() returned {field} of shape {array.shape}, but the steps and the "
                    f"names in data_schema() ask for {steps, columns}"
                )
        return arrays


def _test_washout(washout: int, schema: DataSchema) -> int:
    return max(washout, _TEST_WARM_UP + schema.memory)

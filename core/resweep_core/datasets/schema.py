"""The schema of a kind's inputs and targets, known before any data is generated or scaled."""

from types import MappingProxyType
from typing import NamedTuple

from resweep_core.arrays import Flags
from resweep_core.datasets.dataset import Categories, Dataset, indicator
from resweep_core.errors import InputError
from resweep_core.wording import quoted


class DataSchema(NamedTuple):
    input_names: tuple[str, ...]
    target_names: tuple[str, ...]
    dataset: Dataset | None = None
    """The user's target columns, or None where the data is generated."""
    horizon: int = 0
    """If above 0, the first inputs are the targets themselves, this many steps earlier."""
    memory: int = 0
    """The steps at the start of a series that can have no target. They add to the washout."""
    free_run: int = 0
    """The length of the free runs that measure `valid_time`."""
    valid_error: float = 0.3
    """The error, in training standard deviations, at which a free run stops being valid."""
    dt: float = 1.0
    lyapunov: float | None = None
    """The time between two steps, and the data's largest Lyapunov exponent per unit of it."""
    notes: tuple[str, ...] = ()
    extra_metrics: tuple[str, ...] = ()
    """The metrics of plugins that are measured beside the built-in ones."""
    categories: Categories = MappingProxyType({})
    """The labels of each text input. `input_names` has an indicator for each label."""

    def without_unmet_categories(self, is_met: Flags) -> tuple["DataSchema", tuple[int, ...]]:
        """Drop the categories that `is_met` does not flag as seen. Also return the inputs kept."""
        met, categories, unmet = dict(zip(self.input_names, is_met, strict=True)), {}, set[str]()
        for name, labels in self.categories.items():
            categories[name] = tuple(each for each in labels if met[indicator(name, each)])
            unmet |= {indicator(name, each) for each in labels if each not in categories[name]}
            if not categories[name]:
                raise InputError(f"column {quoted(name)} is empty in the training part", "inputs")
        kept = {at: name for at, name in enumerate(self.input_names) if name not in unmet}
        return self._replace(input_names=tuple(kept.values()), categories=categories), tuple(kept)

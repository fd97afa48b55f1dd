"""The labelled cases of a classification, and their parts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Integers
from resweep_core.datasets.cases import Cases, stratified_order
from resweep_core.datasets.dataset import Label
from resweep_core.models.classifier.settings import MAX_DUAL_CASES
from resweep_core.wording import listed

_VALIDATION_SHARE = 0.2


class Parts(NamedTuple):
    """The numbers of the cases in each part, in a shuffled order."""

    training: Integers
    validation: Integers
    """Empty for a small dataset, which is validated by leave-one-out."""
    test: Integers


@dataclass(frozen=True, eq=False)
class Task:
    cases: Cases
    labels: list[Label]
    classes: Integers
    """Each case's place among the labels."""
    groups: Integers
    """Cases with equal numbers are always in one part."""
    test: tuple[Cases, Integers] | None
    """The cases and classes of a test file."""
    test_share: float

    @property
    def nbytes(self) -> int:
        return self.cases.values.nbytes + (self.test[0].values.nbytes if self.test else 0)

    @property
    def notes(self) -> list[str]:
        """Name the classes that cannot be on both sides of a split."""
        pairs = np.unique(self.groups * len(self.labels) + self.classes)
        alone = np.flatnonzero(np.bincount(pairs % len(self.labels)) == 1)
        if not len(alone):
            return []
        names = listed((repr(self.labels[at]) for at in alone), len(alone))
        unit = "group" if self.groups.max() + 1 < len(self.cases) else "case"
        return [
            f"Classes with only one {unit}: {names}. While that {unit} is held out, its class is "
            "not learned, and so counts as wrong."
        ]

    def parts(self, random: np.random.Generator) -> Parts:
        order = stratified_order(self.classes, self.groups, random)
        test, rest = self._cut(order, self.test_share * len(order), groups_left=2)
        if self.uses_dual:
            return Parts(rest, rest[:0], test)
        validation, training = self._cut(rest, _VALIDATION_SHARE * len(rest), groups_left=1)
        # Only the first validation cases are scored, so shuffle them to mix the groups.
        return Parts(training, random.permutation(validation), test)

    @property
    def training_cases(self) -> int:
        """About how many cases are not for the test. Groups make the exact number vary."""
        return len(self.cases) - round(self.test_share * len(self.cases))

    @property
    def uses_dual(self) -> bool:
        return self.training_cases <= MAX_DUAL_CASES

    def _cut(self, order: Integers, wanted: float, groups_left: int) -> tuple[Integers, Integers]:
        """Cut between groups, as near as can be to the wanted number of cases."""
        ends = np.flatnonzero(np.diff(self.groups[order], append=-1))[:-groups_left] + 1
        cut = ends[np.abs(ends - wanted).argmin()] if wanted else 0
        return order[:cut], order[cut:]

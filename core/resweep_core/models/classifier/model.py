"""An exported classifier."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from resweep_core.arrays import Arrays, Floats
from resweep_core.datasets.cases import Cases, blocks, stacked
from resweep_core.errors import InputError
from resweep_core.io.case_tables import CASE, is_tabular
from resweep_core.io.cases import read_new_cases
from resweep_core.models.base import Model, naming_field
from resweep_core.models.classifier.bank import Bank
from resweep_core.models.classifier.calibration import Calibration
from resweep_core.models.classifier.readout import Readout
from resweep_core.models.classifier.settings import RingBank
from resweep_core.models.labelled import Labelled
from resweep_core.threads import map_in_threads


class ClassifierModel(Model):
    """A classifier of whole series, which labels each case independently.

    Cases are a file or frame like the training data, an array [cases, channels, steps], or a list
    of arrays [channels, steps]. `about` also has the `classes` and the `confusion` matrix.
    """

    type_name = "classifier"

    def __init__(
        self, bank: Bank, readout: Readout, calibration: Calibration, about: dict[str, Any]
    ) -> None:
        self.bank, self.readout, self.calibration, self.about = bank, readout, calibration, about

    @property
    def classes(self) -> NDArray[Any]:
        """The labels, in the order of the probabilities' columns."""
        labels = self.about["classes"]
        is_mixed = len({isinstance(each, str) for each in labels}) > 1
        return np.array(labels, object if is_mixed else None)

    @property
    def weights(self) -> Arrays:
        """Copies of the arrays in the model's file, by name."""
        return {name: array.copy() for name, array in self.to_arrays().items()}

    def predict(self, inputs: Any) -> NDArray[Any]:
        """Return the likeliest label of each case."""
        return np.asarray(self.classes[self.predict_proba(inputs).argmax(axis=1)])

    def predict_proba(self, inputs: Any, threads: int = 1) -> Floats:
        """Return the calibrated probabilities [cases, classes]."""
        return self._probabilities(self._cases(inputs), threads)

    def _labelled(
        self, inputs: Any, steps: int | None, future: Any, levels: Sequence[float]
    ) -> Labelled:
        if steps is not None or levels:
            path = "level" if steps is None else "steps"
            raise InputError("belongs to a forecast, and this model is a classifier", path)
        cases = self._cases(inputs)
        probabilities = self._probabilities(cases)
        return Labelled(
            tuple(f"p_{each}" for each in self.about["classes"]),
            probabilities,
            np.zeros(0),
            cases.notes,
            series_name=cases.series_name or CASE,
            series=tuple(cases.names),
            label_name=self.output_names[0],
            labels=tuple(self.about["classes"][at] for at in probabilities.argmax(axis=1)),
        )

    def _probabilities(self, cases: Cases, threads: int = 1) -> Floats:
        def scores(chosen: NDArray[Any]) -> Floats:
            return self.readout.scores(self.bank.features(cases.take(chosen)))

        found = np.vstack(list(map_in_threads(scores, blocks(np.arange(len(cases))), threads)))
        return np.exp(self.calibration.log_probabilities(found))

    def _cases(self, data: Any) -> Cases:
        reader, channels = self.reader, self.input_names
        with naming_field("inputs"):
            if is_tabular(data):
                excluded = [*self.output_names, self.about["group"]]
                return read_new_cases(reader.table(data), reader, channels, excluded)
            values, bounds = stacked(data)
            if values.shape[1] != len(channels):
                raise InputError(
                    f"the cases have {values.shape[1]:,} channels, and the model has "
                    f"{len(channels):,}. Each case must be [channels, steps]"
                )
            values = reader.read(values, channels).values
            return Cases(channels, values, bounds, range(len(bounds) - 1), CASE).filled()

    def _reset(self, to_rest: bool) -> None:
        """Do nothing, since every case starts from rest."""

    def to_arrays(self) -> Arrays:
        return self.bank.to_arrays() | {
            "readout": self.readout.weights,
            "intercepts": self.readout.intercepts,
            "slope": np.array(self.calibration.slope),
            "offsets": self.calibration.offsets,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, about: dict[str, Any]) -> Self:
        settings = RingBank.model_validate(about["experiment"]["reservoir"])
        bank, classes = (
            Bank.from_arrays(arrays, settings, len(about["inputs"])),
            len(about["classes"]),
        )
        if not all(isinstance(label, str | int | float) for label in about["classes"]):
            raise ValueError("a class is neither text nor a number")
        weights = arrays["readout"].reshape(bank.importances.shape[1], classes)
        readout = Readout(weights, arrays["intercepts"].reshape(classes))
        calibration = Calibration(float(arrays["slope"]), arrays["offsets"].reshape(classes))
        return cls(bank, readout, calibration, about)

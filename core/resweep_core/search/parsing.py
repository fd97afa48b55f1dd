"""Turning JSON or YAML data into a checked spec."""

from pydantic import ValidationError

from resweep_core.kinds.base import Experiment
from resweep_core.search import checks
from resweep_core.search.kinds import read_experiment
from resweep_core.search.problems import SpecError, explain, refuse, unstorable
from resweep_core.search.spec import Spec


def parse_spec(document: object, model: type[Spec] = Spec) -> Spec:
    """Check all that can be checked without the data. Raises SpecError."""
    refuse(unstorable(document))
    try:
        spec = model.model_validate(document)
    except ValidationError as error:
        raise SpecError(explain(error, model)) from None
    checks.check(spec)
    return spec


def parse_experiment(document: object) -> Experiment:
    """Check the `experiment` of a spec on its own. Raises SpecError."""
    refuse(unstorable(document))
    return read_experiment(document)

"""The type of a spec's `experiment`: any kind that is registered when the spec is read."""

from functools import reduce
from operator import or_
from typing import Annotated, Any

from pydantic import BaseModel, Field, GetJsonSchemaHandler, TypeAdapter, ValidationError
from pydantic_core import core_schema

from resweep_core.kinds.base import KINDS, Experiment
from resweep_core.kinds.function import Function
from resweep_core.registry import NameIn
from resweep_core.search.problems import SpecError, explain


class _Kind(BaseModel):
    kind: Annotated[str, NameIn(KINDS)]


def read_experiment(document: object) -> Experiment:
    """Validate an experiment by its kind, which is the only one imported. Raises SpecError."""
    model: type[BaseModel] = _Kind
    try:
        if isinstance(document, dict) and document.get("kind") == "function":
            model = Function
        else:
            model = KINDS[_Kind.model_validate(document).kind]
        return model.model_validate(document)
    except ValidationError as error:
        raise SpecError(explain(error, model)) from None


class _OfAnyKind:
    def __get_pydantic_core_schema__(self, *_: object) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(read_experiment)

    def __get_pydantic_json_schema__(self, _: object, handler: GetJsonSchemaHandler) -> Any:
        union: Any = Annotated[reduce(or_, KINDS.values()), Field(discriminator="kind")]
        return handler(TypeAdapter(union).core_schema)


AnyExperiment = Annotated[Experiment, _OfAnyKind()]

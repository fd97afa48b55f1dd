"""Generated requests, valid and not, get no 500 and only the answers that are documented."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from resweep.api.app import create_app
from tests.api.stored import succeeded_sweep

CHECKS = [not_a_server_error, response_schema_conformance, status_code_conformance]


@pytest.mark.filterwarnings("ignore::hypothesis.errors.HypothesisWarning")
def test_no_request_gets_a_server_error(database):
    schema = schemathesis.openapi.from_asgi(
        "/openapi.json", create_app(database), headers={"Host": "localhost"}
    )
    sweep_id = succeeded_sweep(database)
    for result in schema.get_all_operations():
        _fuzz(result.ok(), sweep_id)


def _fuzz(operation, sweep_id):
    cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])

    @settings(
        max_examples=12,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(cases, st.integers(0, 3))
    def check(case, draw):
        # Made-up ids alone would stop every request at the 404.
        if draw < 3 and "sweep_id" in case.path_parameters and case.method != "DELETE":
            case.path_parameters["sweep_id"] = sweep_id
        case.call_and_validate(headers={"Host": "localhost"}, checks=CHECKS)

    check()

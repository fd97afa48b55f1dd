import jsonschema
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import insert

from resweep.store.database import now
from resweep.store.tables import nodes
from resweep_core.search.parsing import parse_spec
from tests.api.stored import api_for, stored_sweep


def test_a_shared_node_counts_once_and_a_silent_one_not_at_all(api, database):
    node = {"host": "a", "address": "a", "status": "ready", "cpus": 4, "memory_bytes": 1}
    with database.write() as connection:
        for dispatcher, node_id, life in [("d1", "n1", 60), ("d2", "n1", 60), ("d1", "n2", -1)]:
            view = {"dispatcher": dispatcher, "id": node_id, "busy_cpus": 1, "jobs_done": 5}
            connection.execute(insert(nodes).values(**node, **view, expires_at=now() + life))
    cluster = api.get("/v1/cluster").json()
    assert cluster["cpus"] == 4
    assert [(each["busy_cpus"], each["jobs_done"]) for each in cluster["nodes"]] == [(2, 10)]


def test_metrics_count_sweeps_and_time_requests_by_route(api, database):
    api.get(f"/v1/sweeps/{stored_sweep(database, train_steps=700)}")
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(api.get("/metrics").text)
        for sample in family.samples
    }
    assert samples["resweep_sweeps", "paused"] == 1
    assert samples[("resweep_train_steps",)] == 700
    assert samples["resweep_http_request_seconds_count", "GET", "/v1/sweeps/{sweep_id}", "200"] == 1


def test_every_example_is_a_spec_that_the_schema_accepts(sqlite):
    api = api_for(sqlite)
    schema, examples = api.get("/v1/schema").json(), api.get("/v1/examples").json()["items"]
    assert examples
    for example in examples:
        assert example["summary"], example["name"]
        jsonschema.Draft202012Validator(schema).validate(example["spec"])
        parse_spec(example["spec"])

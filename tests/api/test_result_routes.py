import csv
import io

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import update

from resweep.store.tables import traces
from resweep_core.models.base import Model
from tests.api.stored import SPEC, api_for, stored_sweep, succeeded_sweep


def paged(api, path, key="id", **query):
    """Two at a time, so that every order has to survive its cursors."""
    found = []
    while True:
        page = api.get(path, params={"limit": 2, **query}).json()
        found += [item[key] for item in page["items"]]
        if page["next"] is None:
            return found
        query["cursor"] = page["next"]


def test_candidates_sort_and_a_score_cut_short_never_leads(api, database):
    path = f"/v1/sweeps/{stored_sweep(database)}/candidates"
    assert paged(api, path) == [3, 0, 4, 1, 2, 5]
    for sort, expected in {
        "-rank": [5, 2, 1, 4, 0, 3],
        "score": [3, 0, 4, 1, 2, 5],
        "-score": [4, 0, 3, 1, 2, 5],
        "metrics.nmse": [3, 0, 4, 1, 2, 5],
        "-id": [5, 4, 3, 2, 1, 0],
        "stage": [5, 1, 2, 0, 3, 4],
        "-reservoir.input_scale": [5, 4, 3, 2, 1, 0],
        "params.reservoir.topology": [0, 2, 4, 1, 3, 5],
        "normalize": [2, 3, 4, 5, 0, 1],
    }.items():
        assert paged(api, path, sort=sort) == expected, sort


def test_candidates_and_trials_filter(api, database):
    path = f"/v1/sweeps/{stored_sweep(database)}"
    for query, expected in [
        ({"status": ["discarded", "diverged"]}, [1, 2]),
        ({"where": ["reservoir.input_scale>=0.2", "reservoir.input_scale<0.5"]}, [1, 2, 3]),
        ({"where": "reservoir.topology=ring", "status": "completed"}, [3]),
        ({"where": "reservoir.topology=' OR 1=1 --"}, []),
        ({"where": "normalize=true"}, [0, 1]),
        ({"where": "metrics.nmse<0.2"}, [1, 3]),
    ]:
        assert paged(api, f"{path}/candidates", sort="id", **query) == expected, query
    for query, expected in [
        ({}, [0, 1, 2, 3, 4]),
        ({"candidate": 3}, [3]),
        ({"status": "diverged"}, [2]),
        ({"where": "reservoir.input_scale>0.35"}, [3, 4]),
        ({"sort": "metrics.nmse"}, [3, 0, 4, 1, 2]),
    ]:
        assert paged(api, f"{path}/trials", "candidate", **query) == expected, query


@pytest.mark.parametrize(
    "query",
    [
        {"sort": "nonsense"},
        {"where": "reservoir.units>1"},
        {"where": "score<nan"},
        {"where": "score"},
        {"cursor": "WyJ4Il0"},
        {"cursor": "é"},
        {"limit": 1001},
    ],
)
def test_a_bad_query_is_refused_by_name(sqlite, query):
    answer = api_for(sqlite).get(f"/v1/sweeps/{stored_sweep(sqlite)}/candidates", params=query)
    assert answer.status_code == 422
    assert answer.json()["errors"][0]["path"] in query


def test_a_misspelt_filter_is_refused_and_not_ignored(sqlite):
    answer = api_for(sqlite).get(f"/v1/sweeps/{stored_sweep(sqlite)}/candidates?state=completed")
    assert (answer.status_code, answer.json()["errors"][0]["path"]) == (422, "state")


def test_the_best_follows_the_direction_until_there_is_a_winner(api, database):
    def best(sweep_id):
        return api.get(f"/v1/sweeps/{sweep_id}/best")

    assert best(stored_sweep(database)).json()["candidate"]["id"] == 3
    maximised = stored_sweep(database, spec={**SPEC, "objective": "r2"})
    assert best(maximised).json()["candidate"]["id"] == 0
    assert best(stored_sweep(database, [("discarded", 1, 0.1)])).status_code == 404
    final = best(succeeded_sweep(database)).json()
    assert (final["candidate"]["id"], final["test"]["nmse"]["mean"]) == (0, 0.12)
    verdict = {"winner": None, "note": "every candidate diverged"}
    none = best(stored_sweep(database, status="succeeded", verdict=verdict))
    assert (none.status_code, none.json()["detail"]) == (404, verdict["note"])


def test_both_files_hold_every_candidate_exactly_and_no_formula(api, database, monkeypatch):
    monkeypatch.setattr("resweep.store.candidates._BATCH", 2)
    results = [("queued", 0, None)] * 2 + [("completed", 1, -1 / 3), ("diverged", 1, None)]
    path = f"/v1/sweeps/{stored_sweep(database, results)}"
    rows = list(csv.DictReader(io.StringIO(api.get(f"{path}/results.csv").text)))
    frame = pd.read_parquet(io.BytesIO(api.get(f"{path}/results.parquet").content))
    assert list(frame.columns) == list(rows[0])
    assert [row["id"] for row in rows] == ["0", "1", "2", "3"]
    assert float(rows[2]["score"]) == frame["nmse_mean"][2] == -1 / 3
    assert (rows[3]["reason"], frame["reason"][3]) == ("'=1+1", "=1+1")
    assert frame["reservoir.input_scale"].tolist() == [0.1, 0.2, 0.3, 0.4]


def test_a_sweep_with_no_candidate_yet_has_empty_files(sqlite):
    api = api_for(sqlite)
    path = api.post("/v1/sweeps", json=SPEC).headers["location"]
    assert len(api.get(f"{path}/results.csv").text.splitlines()) == 1
    assert pd.read_parquet(io.BytesIO(api.get(f"{path}/results.parquet").content)).empty
    assert api.get(f"{path}/model").status_code == 404


def test_predictions_are_those_of_the_model_file(api, database):
    path = f"/v1/sweeps/{succeeded_sweep(database)}"
    model = Model.from_bytes(api.get(f"{path}/model").content)
    inputs = model.forecast(20)

    def outputs(**body):
        return api.post(f"{path}/predict", json=body).json()["outputs"]

    assert outputs(steps=20) == inputs.tolist()
    assert outputs(steps=3, inputs=inputs.tolist()) == model.forecast(3, inputs).tolist()
    expected = model.predict(inputs).tolist()
    assert outputs(inputs=inputs.tolist()) == outputs(inputs=inputs.tolist()) == expected
    file = io.BytesIO()
    np.save(file, inputs)
    assert (
        outputs(dataset=api.post("/v1/datasets", content=file.getvalue()).json()["id"]) == expected
    )
    files = {"inputs": file.getvalue()}
    assert api.post(f"{path}/predict", files=files).json()["outputs"] == expected
    ahead = api.post(f"{path}/predict", files=files, data={"request": '{"steps": 3}'})
    assert ahead.json()["outputs"] == outputs(steps=3, inputs=inputs.tolist())
    for name, part in [("inputs", b""), ("steps", b"3"), ("request", b'{"inputs": [1]}')]:
        [fault] = api.post(f"{path}/predict", files=files | {name: part}).json()["errors"]
        assert fault["path"] == name.replace("request", "inputs")
    for body in [{}, {"inputs": [[1, 2]]}, {"inputs": [[1], ["x"]]}, {"steps": 10**6}]:
        assert api.post(f"{path}/predict", json=body).status_code == 422, body


def test_a_dataset_is_stored_once_however_it_is_sent(api):
    content = b"level,flow\n" + b"".join(b"%d,%d\n" % (row % 7, row % 5) for row in range(20))
    raw = api.post("/v1/datasets", content=content).json()
    assert api.post("/v1/datasets", files={"file": ("a.csv", content)}).json() == raw
    assert api.get(f"/v1/datasets/{raw['id']}").json() == raw
    assert (raw["rows"], [column["name"] for column in raw["columns"]]) == (20, ["level", "flow"])
    marked = api.get(f"/v1/datasets/{raw['id']}", params={"missing": 6}).json()
    assert [column["missing"] for column in marked["columns"]] == [2, 0]
    assert api.post("/v1/datasets", content=b"").status_code == 422


def test_a_trace_is_asked_for_and_test_data_stays_out_of_sight(api, database):
    path = f"/v1/sweeps/{stored_sweep(database)}/candidates"
    assert [api.get(f"{path}/0/trace").status_code for _ in range(2)] == [202, 202]
    assert api.get(f"{path}/5/trace").status_code == 404
    assert api.get(f"{path}/0/trace?part=test").status_code == 409
    with database.write() as connection:
        connection.execute(update(traces).values(status="failed", reason="it ran away"))
    assert "it ran away" in api.get(f"{path}/0/trace").json()["detail"]
    assert api.get(f"{path}/0/trace").status_code == 202

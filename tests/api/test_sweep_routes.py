import json
from concurrent.futures import ThreadPoolExecutor
from threading import Event, Thread

import pytest
from sqlalchemy import update

from resweep.store.leases import survey
from resweep.store.sweeps import read_sweep
from resweep.store.tables import sweeps
from tests.api.stored import EXPERIMENT, SPEC, api_for, stored_sweep


def test_a_sweep_is_stored_with_what_its_spec_comes_to(api):
    answer = api.post("/v1/sweeps", json={**SPEC, "name": "α <b>", "objective": "r2"})
    sweep = answer.json()
    assert answer.status_code == 201
    assert (sweep["name"], sweep["status"], sweep["direction"]) == ("α <b>", "queued", "max")
    assert sweep["axes"].keys() == SPEC["space"].keys()
    assert api.get(answer.headers["location"]).json() == sweep


def test_only_a_change_wakes_the_dispatcher_and_only_once_it_is_stored(sqlite):
    api, seen = api_for(sqlite), []
    api.app.state.notices.wake_dispatcher = lambda: seen.append(survey(sqlite).free_sweeps)
    answer = api.post("/v1/sweeps", json=SPEC)
    api.get(answer.headers["location"])
    assert seen == [[answer.json()["id"]]]


def test_yaml_reads_exponents_as_numbers_and_dates_as_text(sqlite):
    text = "name: 2024-01-02\nexperiment: {kind: narma, readout: {regularization: 1e-8}}"
    headers = {"Content-Type": "application/yaml"}
    sweep = api_for(sqlite).post("/v1/sweeps", content=text, headers=headers).json()
    assert sweep["name"] == "2024-01-02"
    assert sweep["spec"]["experiment"]["readout"]["regularization"] == 1e-8


def test_a_bad_spec_is_refused_by_path_and_nothing_is_stored(api):
    forecast = {"kind": "forecast"}
    for experiment, path in [
        ({**EXPERIMENT, "reservoir": {"unitz": 5}}, "experiment.reservoir.unitz"),
        ({**EXPERIMENT, "reservoir": {"units": -1}}, "experiment.reservoir.units"),
        ({**EXPERIMENT, "reservoir": {"density": float("nan")}}, "experiment.reservoir.density"),
        ({**forecast, "data": {"dataset": "unknown"}}, "experiment.data.dataset"),
        ({**forecast, "data": {"file": __file__}}, "experiment.data.file"),
    ]:
        answer = api.post("/v1/sweeps", content=json.dumps({"experiment": experiment}))
        assert answer.status_code == 422
        assert [error["path"] for error in answer.json()["errors"]] == [path]
    assert api.get("/v1/sweeps").json() == {"items": [], "next": None}


def test_one_key_starts_one_sweep_even_in_a_race(api):
    def post(spec):
        return api.post("/v1/sweeps", json=spec, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(8) as pool:
        ids = {answer.json()["id"] for answer in pool.map(post, [SPEC] * 16)}
    assert post(dict(reversed(SPEC.items()))).json()["id"] in ids
    assert post({**SPEC, "seed": 1}).status_code == 409
    assert [sweep["id"] for sweep in api.get("/v1/sweeps").json()["items"]] == list(ids)


def test_sweeps_are_listed_newest_first_in_pages(api):
    ids = [api.post("/v1/sweeps", json=SPEC).json()["id"] for _ in range(3)]
    api.post(f"/v1/sweeps/{ids[1]}/pause")
    first = api.get("/v1/sweeps", params={"limit": 2}).json()
    second = api.get("/v1/sweeps", params={"limit": 2, "cursor": first["next"]}).json()
    assert [sweep["id"] for sweep in first["items"] + second["items"]] == ids[::-1]
    assert second["next"] is None
    assert [sweep["id"] for sweep in api.get("/v1/sweeps?status=paused").json()["items"]] == [
        ids[1]
    ]


def test_state_changes_can_be_repeated_and_an_end_is_final(api, database):
    path = f"/v1/sweeps/{stored_sweep(database, status='running', started_at=1.0)}"
    for action, status in [("pause", "paused"), ("resume", "running"), ("cancel", "cancelled")]:
        assert [api.post(f"{path}/{action}").json()["status"] for _ in range(2)] == [status] * 2
    assert [api.post(f"{path}/{action}").status_code for action in ("pause", "resume")] == [409] * 2
    assert api.get(f"{path}/candidates/5").json()["status"] == "cancelled"
    assert api.get(f"{path}/best").json()["candidate"]["id"] == 3
    assert [api.delete(path).status_code for _ in range(2)] == [204, 404]
    assert api.get(f"{path}/candidates").status_code == 404


def test_progress_gives_the_time_left_and_the_efficiency(sqlite):
    usage = {"wall_seconds": 14, "compile_seconds": 4, "busy_seconds": 18, "offered_seconds": 20}
    sweep_id = stored_sweep(sqlite, status="running", fraction_done=0.25, **usage)
    sweep = api_for(sqlite).get(f"/v1/sweeps/{sweep_id}").json()
    assert (sweep["progress"]["seconds_left"], sweep["progress"]["best_score"]) == (30, 0.1)
    assert sweep["usage"]["parallel_efficiency"] == 0.9


@pytest.mark.parametrize(("ending", "is_announced"), [("cancelled", False), ("failed", True)])
def test_events_end_with_the_sweep(sqlite, monkeypatch, ending, is_announced):
    sweep_id = stored_sweep(sqlite)

    api = api_for(sqlite)

    def read_and_end(*arguments):
        sweep = read_sweep(*arguments)
        with sqlite.write() as connection:
            connection.execute(update(sweeps).where(sweeps.c.id == sweep_id).values(status=ending))
        return sweep

    def announce():
        while not answered.wait(0.01):
            api.app.state.notices.announce_end(sweep_id)

    answered = Event()
    monkeypatch.setattr("resweep.api.events.read_sweep", read_and_end)
    if is_announced:
        monkeypatch.setattr("resweep.api.events._POLL_SECONDS", 3600)
        Thread(target=announce, daemon=True).start()
    answer = api.get(f"/v1/sweeps/{sweep_id}/events")
    answered.set()
    events = [event.split("\ndata: ") for event in answer.text.strip().split("\n\n")]
    assert answer.headers["content-type"].startswith("text/event-stream")
    assert [(name, json.loads(data)["status"]) for name, data in events] == [
        ("event: progress", "paused"),
        ("event: end", ending),
    ]

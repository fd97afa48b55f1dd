"""An extension gives what a new sweep gives, and trains only what the old one has not."""

import json
import shlex
import threading

import pytest
from sqlalchemy import update

import resweep
from resweep.client.errors import InvalidInputError
from resweep.store.cells import read_cells
from resweep.store.extending import extend
from resweep.store.submission import submit
from resweep.store.sweeps import cancel, read_sweep
from resweep.store.tables import sweeps
from resweep_core.search.resolve import RESULTS_REVISION
from tests.comparisons.sweeps import CONFIRM, EXPERIMENT, SAMPLED, extended, grid, results, run
from tests.dispatch.bench import Bench, SilenceError
from tests.dispatch.serving import wait_for
from tests.dispatch.sweeps import results as stored_results

FIVE = (0.3, 0.5, 0.7, 0.9, 1.1)


@pytest.fixture(scope="module")
def sampled(client):
    return run(client, SAMPLED)


def test_a_grid_widened_from_3_to_5_trains_2(client):
    three, fresh = run(client, grid(*FIVE[1:4])), run(client, grid(*FIVE))
    new = client.extend(three, {"space": grid(*FIVE)["space"]})
    client.delete(three)
    new = client.wait(new, progress=False)
    assert results(client, new) == results(client, fresh)
    assert 5 * new.usage.train_steps == 2 * fresh.usage.train_steps
    assert new.usage.train_steps_without_discard == new.usage.train_steps
    assert (new.spec, new.resolved_spec) == (fresh.spec, fresh.resolved_spec)
    assert (new.extends, new.test_seen_before, fresh.test_seen_before) == (three.id, True, False)
    assert "test data has been seen before" in new.note


def test_more_rounds_give_what_a_new_sweep_gives(client, sampled):
    third = extended(client, sampled, {"search": {"rounds": 3}})
    fourth = extended(client, third, {"search": {"rounds": 4}})
    fresh = run(client, {**SAMPLED, "search": {**SAMPLED["search"], "rounds": 4}})
    assert fresh.progress.stages > 1
    assert results(client, fourth) == results(client, fresh)
    trained = sum(each.usage.train_steps for each in (sampled, third, fourth))
    assert trained == fresh.usage.train_steps


def test_the_default_search_is_extended_as_a_new_sweep_would_run(client):
    spec = {"experiment": {**EXPERIMENT, "reservoir": {"units": 100}}, "space": "auto"}
    old = run(client, spec | {"search": {"rounds": 2}, "confirm": CONFIRM})
    new = extended(client, old, {"search": {"rounds": 3}})
    fresh = run(client, new.spec)
    assert results(client, new) == results(client, fresh)
    assert old.usage.train_steps + new.usage.train_steps == fresh.usage.train_steps


def test_what_is_known_reaches_no_worker_not_even_the_model(client, sampled):
    renamed = extended(client, sampled, {"name": "again"})
    again = extended(client, renamed, {"name": "once more"})
    assert (renamed.usage.busy_seconds, again.usage.busy_seconds) == (0, 0)
    assert client.download(again, "model") == client.download(sampled, "model")


def test_more_seeds_and_a_new_axis_train_only_the_new_trials(client):
    old = run(client, grid(0.5, 0.9, confirm=None))
    space = {"reservoir.leak_rate": {"values": [0.5, 1]}}
    new = extended(client, old, {"seeds": 3, "space": space})
    assert results(client, new) == results(client, run(client, new.spec))
    assert new.usage.train_steps == old.usage.train_steps * (12 - 4) / 4
    assert not new.test_seen_before


def test_a_default_that_the_old_candidates_shared_is_not_forced_on_new_ones(client):
    experiment = {**EXPERIMENT, "reservoir": {}}
    spec = grid(experiment=experiment, space={"reservoir.units": {"values": [10]}})
    old = run(client, spec)
    new = extended(client, old, {"space": {"reservoir.units": {"values": [10, 30]}}})
    fresh = run(client, new.spec)
    assert results(client, new) == results(client, fresh)
    assert old.usage.train_steps + new.usage.train_steps == fresh.usage.train_steps


def test_a_wider_sampled_space_goes_on_from_the_old_candidates(client):
    spec = {**SAMPLED, "space": {"reservoir.spectral_radius": {"low": 0.01, "high": 0.1}}}
    old = run(client, spec)
    new = extended(client, old, {"space": {"reservoir.spectral_radius": {"low": 0.01, "high": 1}}})
    before, after = (list(client.candidates(each, sort="id")) for each in (old, new))
    assert [(c.params, c.stage_scores) for c in after[:12]] == [
        (c.params, c.stage_scores) for c in before
    ]
    assert (len(after), new.usage.train_steps) == (24, old.usage.train_steps)
    assert client.best(new).candidate.params["reservoir.spectral_radius"] > 0.1


def test_a_comparison_gains_cells_and_points(client):
    plain = run(client, grid(0.5, 0.9))
    old = extended(client, plain, {"compare": {"reservoir.units": [10, 12]}})
    changes = {"compare": {"reservoir.units": [8, 10, 12]}, "space": grid(0.5, 0.7, 0.9)["space"]}
    new = extended(client, old, changes)
    fresh = run(client, new.spec)
    for own, other in zip(client.cells(new), client.cells(fresh), strict=True):
        assert results(client, own.id) == results(client, other.id)
    steps = [2 * each.usage.train_steps / plain.usage.train_steps for each in (old, new, fresh)]
    assert steps == [2, 5, 9]


@pytest.mark.parametrize(
    ("spec", "wider"),
    [
        (grid(space={"reservoir.units": {"values": [2, 12, 22]}}), {"values": [2, 12, 22, 32, 42]}),
        (
            grid(space={"reservoir.units": {"values": [5, 10, 20]}}, compare={"order": [4, 5]}),
            {"values": [5, 10, 20, 40, 80]},
        ),
        (
            grid(
                space={"reservoir.units": {"low": 2, "high": 22, "log": True}},
                search={"candidates": 21},
            ),
            {"low": 2, "high": 73, "log": True},
        ),
    ],
)
def test_the_printed_command_widens_the_range(cli, client, spec, wider):
    old = run(client, spec)
    printed = cli("show", old.id, "--server", client.url).out
    words = shlex.split(printed.splitlines()[-1])
    assert words[:3] == ["resweep", "extend", old.id]
    new = json.loads(cli(*words[1:], "--json").out)["sweep"]
    assert list(new["axes"].values()) == [wider]
    assert "seen before" in cli("show", new["id"], "--server", client.url).out


def test_no_command_is_printed_where_the_field_ends(cli, client):
    old = run(client, grid(space={"reservoir.leak_rate": {"values": [1e-6, 1e-5, 1]}}))
    assert client.best(old).candidate.params == {"reservoir.leak_rate": 1}
    assert "extend" not in cli("show", old.id, "--server", client.url).out


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"seed": 1}, "seed: cannot change"),
        ({"experiment": {**EXPERIMENT, "order": 5}}, "experiment: cannot change"),
        ({}, "nothing changes"),
        ({"sedes": 3}, "did you mean seeds"),
        ({"search": 3}, "search: should be a map"),
        ({"search": {"rounds": 1}}, "search.rounds: .* at least 2"),
        ({"space": {"reservoir.input_scale": {"low": 0.5, "high": 2}}}, "must hold"),
        ({"space": {"reservoir.leak_rate": {"low": 0.1, "high": 0.5}}}, "must hold 1"),
    ],
)
def test_changes_that_the_old_trials_do_not_fit_are_refused(client, sampled, changes, words):
    with pytest.raises(InvalidInputError, match=words):
        client.extend(sampled, changes)


def test_only_an_ended_sweep_of_this_revision_is_extended(api, database):
    id = submit(database, grid(0.5)).id

    def post(**headers):
        changes = {"seeds": 3, "seed": 0, "experiment": EXPERIMENT}
        return api.post(f"/v1/sweeps/{id}/extend", json=changes, headers=headers)

    assert (post().status_code, "is queued" in post().text) == (409, True)
    cancel(database, id)
    first, second = (post(**{"Idempotency-Key": "k"}) for _ in range(2))
    assert (first.status_code, first.json()["id"]) == (201, second.json()["id"])
    with database.write() as connection:
        connection.execute(update(sweeps).values(results_revision=RESULTS_REVISION - 1))
    assert (post().status_code, "revision" in post().text) == (409, True)


def test_overlapping_rounds_of_cells_go_on_after_their_dispatcher_is_lost(database):
    search = {**SAMPLED["search"], "lag": 1}
    spec = {**SAMPLED, "search": search, "compare": {"order": [5, 10]}}
    id, stopped = submit(database, spec).id, threading.Event()

    def finished(id):
        wait_for(lambda: read_sweep(database, id).status == "succeeded")
        return [stored_results(database, cell.id) for cell in read_cells(database, id)]

    def fall_silent(*_):
        stopped.set()
        raise SilenceError

    with Bench().dispatching(database):
        finished(id)
        fresh = finished(submit(database, {**spec, "search": {**search, "rounds": 4}}).id)
    new = extend(database, id, {"search": {"rounds": 4}})
    with Bench(fault=fall_silent).dispatching(database):
        assert stopped.wait(60)
    with Bench().dispatching(database):
        found = finished(new.id)
    for name in ("verdict", "candidates"):
        assert [cell[name] for cell in found] == [cell[name] for cell in fresh]


def test_a_function_is_called_only_for_new_trials(tmp_path):
    log = str(tmp_path / "calls")

    def loss(params, seed):
        with open(log, "a") as file:  # noqa: PTH123
            file.write(f"{params['x']} {seed}\n")
        return {"loss": params["x"] ** 2}

    options = {"home": tmp_path, "cpus": 1, "progress": False}
    old = resweep.run(
        {"space": {"x": {"values": [1, 2]}}, "confirm": {"seeds": 10}}, trial=loss, **options
    )
    changes = {"space": {"x": {"values": [0, 1, 2]}}}
    assert resweep.extend(old, changes, trial=loss, **options).best.candidate.params == {"x": 0}
    calls = (tmp_path / "calls").read_text().splitlines()
    assert len(calls) == len(set(calls)) == 3 * 12
    with pytest.raises(InvalidInputError, match="did not run this function"):
        resweep.extend(old, changes, trial=lambda params, seed: {"loss": 0}, **options)

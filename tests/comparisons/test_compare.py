"""A comparison is its cells: each is the sweep of that cell alone."""

import csv
import io
import json
import math
import statistics
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from scipy import stats

import resweep
from resweep.client.errors import ConflictError, NotFoundError
from resweep.store import leases
from resweep.store.journal import fail_sweep
from resweep.store.submission import submit
from resweep.store.sweeps import read_sweep
from resweep.store.tables import sweeps
from resweep_core.errors import InputError
from resweep_core.search.cells import cell_documents
from tests.api.stored import api_for
from tests.comparisons.sweeps import EXPERIMENT, SAMPLED, grid, results, run

COMPARE = {"reservoir.units": [10, 14], "order": [5, 10]}
SPEC = {**SAMPLED, "compare": COMPARE}


@pytest.fixture(scope="module")
def comparison(client):
    return run(client, SPEC)


def test_a_cell_gives_what_its_spec_gives_alone(client, comparison):
    cells = client.cells(comparison)
    assert [tuple(cell.params.values()) for cell in cells] == [(10, 5), (10, 10), (14, 5), (14, 10)]
    experiment = {**EXPERIMENT, "order": 5, "reservoir": {"units": 14}}
    alone = run(client, {**SAMPLED, "experiment": experiment})
    assert results(client, cells[2].id) == results(client, alone)
    assert cells[2].best == client.best(cells[2].id)
    assert client.report(comparison).cells == cells
    assert "cells" not in client.report(alone).model_dump()


def test_an_interval_is_students_over_the_test_trials(client, comparison):
    cell = client.cells(comparison)[1]
    scores = [trial.score for trial in client.trials(cell.id, where="phase=final")]
    low, high = stats.ttest_1samp(scores, 0).confidence_interval(0.95)
    row = list(csv.DictReader(io.StringIO(client.table(comparison, "csv"))))[1]
    written = [float(row[f"nmse_{name}"]) for name in ("mean", "ci_low", "ci_high", "n")]
    assert written == pytest.approx([statistics.fmean(scores), low, high, 3])
    series = client.view(comparison, "cells").charts[0].series[1]
    assert (series.name, series.low[0], series.high[0]) == pytest.approx(("order = 10", low, high))


def test_a_comparison_adds_up_its_cells(client, comparison):
    cells = [client.sweep(cell.id) for cell in client.cells(comparison)]
    assert comparison.usage.train_steps == sum(cell.usage.train_steps for cell in cells) > 0
    assert (comparison.progress.fraction, comparison.progress.cells) == (1, {"succeeded": 4})
    assert max(cell.started_at for cell in cells) < min(cell.ended_at for cell in cells)
    listed = {sweep.id for sweep in client.sweeps("succeeded")}
    assert listed & {comparison.id, *(cell.id for cell in cells)} == {comparison.id}
    table = client.dataframe(comparison)
    assert table.groupby(["cell", "reservoir.units", "order"]).size().tolist() == [12] * 4
    chosen = list(client.candidates(comparison, where=["order=5", "reservoir.units>10"]))
    assert [each.id for each in chosen] == [each.id for each in client.candidates(cells[2])]
    assert {each.cell for each in client.trials(comparison, where="order=10")} == {1, 3}
    with pytest.raises(NotFoundError, match=f"its own model.*{cells[0].id}"):
        client.model(comparison)


def test_a_comparison_counts_the_training_of_diverged_candidates_as_its_cells_do(database):
    id = submit(database, SPEC).id
    counters = {"train_steps": 10, "candidate_counts": {"diverged": 1}}
    with database.write() as connection:
        connection.execute(sweeps.update().where(sweeps.c.comparison_id == id).values(counters))
    assert read_sweep(database, id).usage.train_steps_without_discard == 4 * 10


def test_the_command_line_prints_exports_and_draws_it(cli, client, comparison):
    server = ("--server", client.url)
    cells = client.cells(comparison)
    printed = cli("show", comparison.id, *server).out
    assert all(cell.id in printed for cell in cells)
    assert "95% confidence interval, on test data" in printed
    assert f"of {comparison.id}: reservoir.units = 14" in cli("show", cells[2].id, *server).out
    shown = json.loads(cli("show", comparison.id, "--json", *server).out)
    assert shown["cells"][3]["best"]["test"]["nmse"]["mean"] == cells[3].estimate.mean
    cli("export", comparison.id, "-o", "table.tex", *server)
    assert Path("table.tex").read_text().count(r" \\") == 5
    cli("export", cells[2].id, "-o", "model.npz", *server)
    assert resweep.load_model("model.npz").states(np.zeros((3, 1))).shape == (3, 14)
    cli("plot", comparison.id, "-p", "reservoir.input_scale", "-o", "best.svg", *server)
    assert "best reservoir.input_scale" in Path("best.svg").read_text()


def test_it_is_steered_as_a_whole_and_outlives_a_failed_cell(api, database):
    path = f"/v1/sweeps/{submit(database, grid(0.5, compare={'order': [2, 3, 4]})).id}"

    def statuses():
        cells = api.get(f"{path}/cells").json()["cells"]
        return api.get(path).json()["status"], [cell["status"] for cell in cells]

    first = api.get(f"{path}/cells").json()["cells"][0]["id"]
    fail_sweep(database, leases.claim(database, first), "no luck")
    assert statuses() == ("queued", ["failed", "queued", "queued"])
    assert api.get(path).json()["note"] == f"1 of 3 cells failed. Cell {first}: no luck."
    api.post(f"{path}/pause")
    assert statuses() == ("paused", ["failed", "paused", "paused"])
    assert len(api.get("/v1/sweeps?status=paused").json()["items"]) == 1
    assert api.get("/v1/cluster").json()["sweeps"]["paused"] == 1
    api.post(f"{path}/resume")
    assert len(leases.survey(database).free_sweeps) == 2
    api.post(f"{path}/cancel")
    assert statuses() == ("cancelled", ["failed", "cancelled", "cancelled"])
    assert api.post(f"{path}/resume").status_code == 409
    assert api.delete(f"/v1/sweeps/{first}").status_code == 409
    assert api.delete(path).status_code == 204
    assert api.get(f"/v1/sweeps/{first}").status_code == 404


def test_a_cell_is_not_deleted_alone(client, comparison):
    with pytest.raises(ConflictError, match=comparison.id):
        client.delete(client.cells(comparison)[0].id)


def test_a_function_is_compared_and_its_text_stays_text(tmp_path):
    def loss(params, seed):
        if params["name"] == "broken":
            return {"loss": math.nan}
        return {"loss": (params["x"] - 1) ** 2 + seed % 7}

    names = ["=1+1", "a|b <i>*c*</i>\n[d](e)", r"\input{x} 5% & $y_1$", "broken"]
    spec = {"compare": {"name": names}, "space": {"x": {"values": [0, 1]}}, "seeds": 1}
    found = resweep.run(spec, trial=loss, home=tmp_path, cpus=1, progress=False)
    assert found.sweep.status == "succeeded"
    assert [cell.status for cell in found.cells] == [*["succeeded"] * 3, "failed"]
    assert found.table().x.tolist()[:3] == [1, 1, 1]
    assert (found.cells[0].estimate.phase, found.cells[0].estimate.n) == ("confirm", 10)
    with pytest.raises(NotFoundError, match="has no cell 4"):
        found.model(cell=4)

    from resweep.views.cell_table import write_table

    tables = {
        each: write_table(found.sweep, found.cells, None, each) for each in ("csv", "md", "tex")
    }
    assert [row[0] for row in csv.reader(io.StringIO(tables["csv"]))][1:3] == ["'=1+1", names[1]]
    page = MarkdownIt("commonmark").enable("table").render(tables["md"])
    assert "<td>a|b &lt;i&gt;*c*&lt;/i&gt; [d](e)</td>" in page
    assert r"\textbackslash{}input\{x\} 5\% \& \$y\_1\$ & " in tables["tex"]


def test_compared_files_go_by_their_names(client, tmp_path):
    for period in (5, 7):
        np.savetxt(tmp_path / f"wave-{period}.csv", np.sin(np.arange(200) / period))
    experiment = {"kind": "forecast", "steps": 2, "reservoir": {"units": 10}}
    spec = {"experiment": experiment, "compare": {"data.file": ["wave-5.csv", "wave-7.csv"]}}
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    sweep = client.cancel(client.submit(tmp_path / "spec.json"))
    rows = csv.DictReader(io.StringIO(client.table(sweep, "csv")))
    assert [row["data.dataset"] for row in rows] == ["wave-5.csv", "wave-7.csv"]


def test_a_valid_time_at_its_cap_is_a_lower_bound(client):
    wave = {"file": np.sin(0.3 * np.arange(600))}
    experiment = {"kind": "forecast", "data": wave, "free_run": 20, "reservoir": {"units": 20}}
    compare = {"readout.regularization": [1e-8, 1e6]}
    spec = {"experiment": experiment, "compare": compare, "seeds": 1, "confirm": {"seeds": 2}}
    sweep = run(client, spec)
    assert [cell.estimate.is_lower_bound for cell in client.cells(sweep)] == [True, False]
    assert client.table(sweep).count("| at least 20") == 1
    assert "In 1 cell it is a lower bound" in client.table(sweep, "tex")
    assert client.table(sweep, "csv").count("lower bound") == 1


def test_auto_and_unused_axes_are_left_out_of_a_cell(database):
    compare = {"reservoir.leak_rate": [0.5, 1]}
    sweep = submit(database, {"experiment": EXPERIMENT, "compare": compare, "space": "auto"})
    assert "reservoir.input_scale" in sweep.axes
    with api_for(database) as api:
        cell = api.get(f"/v1/sweeps/{sweep.id}/cells").json()["cells"][0]
        assert api.get(f"/v1/sweeps/{cell['id']}").json()["axes"] == sweep.axes
    assert "reservoir.leak_rate" not in sweep.axes
    sections = {"reservoir": [None, {"topology": "ring"}], "reservoir.units": [10, 20]}
    cells = cell_documents(grid(0.5, 0.9, compare=sections))
    assert [(spec["experiment"]["reservoir"], len(spec["space"])) for _, spec in cells] == [
        (None, 0),
        ({"topology": "ring", "units": 10}, 1),
        ({"topology": "ring", "units": 20}, 1),
    ]


@pytest.mark.parametrize(
    ("compare", "path", "words"),
    [
        ({"reservoir.unit": [1]}, "compare.reservoir.unit", "did you mean units"),
        ({"reservoir.units": [10, -1]}, "compare.reservoir.units", "-1: should be greater"),
        ({"reservoir.units": {"values": [10]}}, "compare.reservoir.units", "list"),
        ({"reservoir.units": []}, "compare.reservoir.units", "at least 1"),
        ({"reservoir.spectral_radius": [1]}, "compare.reservoir.spectral_radius", "not both"),
        ({"readout.rate": [0.1, 0.2]}, "compare.readout.rate", "does nothing"),
        ({"kind": ["narma"]}, "compare.kind", "one sweep for each kind"),
        ({"order": list(range(1, 52)), "washout": [1, 2]}, "compare", "102 cells"),
        ({"reservoir": [None]}, "space.reservoir.spectral_radius", "does nothing"),
    ],
)
def test_a_bad_comparison_is_refused_with_its_cause(compare, path, words):
    with pytest.raises(InputError, match=words) as refused:
        cell_documents(grid(0.5, compare=compare))
    assert refused.value.path == path

"""`resweep plot`, and the figures that it writes."""

from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from resweep.cli.app import app
from resweep.client.client import Client
from resweep.store.database import open_database
from resweep.views.chart import Chart, Scale, Series, Tick, View
from resweep.views.figure import render
from tests.web.stored import RADIUS, RESULTS, TWO_STAGES, stored_sweep, verdict


def texts(svg):
    labels = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(label.itertext()) for label in labels]


def plot(*arguments):
    return CliRunner().invoke(app, ["plot", *map(str, arguments)])


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The arguments that name a finished sweep in a home with no server."""
    home = tmp_path_factory.mktemp("home")
    database = open_database(f"sqlite:///{home}/resweep.db")
    ended = {"verdict": verdict(0, linear=2)}
    sweep = stored_sweep(database, RESULTS, search=TWO_STAGES, sweep=ended)
    database.close()
    return "--home", home, sweep


@pytest.mark.parametrize(
    ("view", "label"),
    [
        ("progress", "seconds of running"),
        ("stages", "discarded"),
        ("parameters", "nmse after stage 1 of 2"),
        ("heatmap", RADIUS),
        ("parallel", "best fifth"),
        ("importance", "% of the ranking explained"),
        ("winner", "linear"),
    ],
)
def test_each_view_becomes_a_figure(stored, tmp_path, view, label):
    assert plot(*stored, view, "-o", tmp_path / "a.svg").exit_code == 0
    assert label in texts((tmp_path / "a.svg").read_bytes())


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF")])
def test_the_name_of_the_file_decides_its_format(stored, tmp_path, name, start):
    result = plot(*stored, "-o", tmp_path / name, "--stage", 2, "-p", RADIUS)
    assert "10 candidates, fully trained" in result.stdout
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("view", "name", "status"), [("curves", "a.png", 1), ("stages", "a.csv", 2)]
)
def test_no_file_is_written_without_a_figure(stored, tmp_path, view, name, status):
    assert plot(*stored, view, "-o", tmp_path / name).exit_code == status
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["<script>alert(1)</script>", "$x$", r"$\frac$ \$", "=1+1", "_x"])
def test_hostile_names_stay_text(name):
    series = Series(mark="line", tone="ink", name=name, x=[0, 1], y=[0, 1])
    x = Scale(title=name, ticks=[Tick(at=0, label=name)])
    view = View(caption="", charts=[Chart(title=name, x=x, y=Scale(title=name), series=[series])])
    assert texts(render(view, "svg")).count(name) == 5


def test_a_grid_and_the_traces_of_its_candidates_are_drawn_from_a_server(service, tmp_path):
    experiment = {"kind": "narma", "train_steps": 300, "reservoir": {"units": 20}}
    space = [{RADIUS: {"values": [0.5, 1]}}, {"reservoir.leak_rate": {"values": [0.4, 0.9]}}]
    with Client(service.url) as client:
        sweep = client.submit(
            {"experiment": experiment, "space": space, "seeds": 2, "confirm": None}
        )
        client.wait(sweep, progress=False)
    given = ("--server", service.url, "-o", tmp_path / "a.svg", sweep.id)
    assert plot(*given).exit_code == 0
    assert f"{RADIUS} or reservoir.leak_rate" in texts((tmp_path / "a.svg").read_bytes())
    assert plot(*given, "trace", "--candidate", 0, "--candidate", 1).exit_code == 0
    found = set(texts((tmp_path / "a.svg").read_bytes()))
    assert {f"{RADIUS} = 0.5", f"{RADIUS} = 1", "target", "prediction"} <= found

"""What a command that is refused, or whose terminal closes, leaves behind in its home."""

import json
import os
import shlex
import signal
import subprocess
from contextlib import closing
from functools import partial
from pathlib import Path

from resweep.client.connection import connect
from resweep.hangup import interrupt_on_hangup
from resweep.settings import Settings
from resweep.store import leases
from resweep.store.database import open_database
from resweep.store.submission import submit
from resweep.store.sweeps import read_sweep, resume
from tests.api.stored import SPEC
from tests.cli.commands import RESWEEP
from tests.dispatch.serving import wait_for
from tests.dispatch.sweeps import flat


def test_a_refusal_stores_no_file_and_keeps_one_that_was_there(tmp_path, cli):
    for name, period in (("earlier.csv", 5), ("new.csv", 7)):
        Path(name).write_text("x\n" + "".join(f"{n % period}\n" for n in range(300)))
    home = ("--home", tmp_path / "home")
    with connect(home=home[1]) as client:
        earlier = client.upload("earlier.csv").id
    for name in ("earlier.csv", "new.csv"):
        cli("tune", name, "--column", "absent", "--cpus", 1, *home, status=2)
    spec = {"experiment": {"kind": "forecast", "data": {"file": "new.csv"}, "colour": "red"}}
    Path("spec.json").write_text(json.dumps(spec))
    cli("run", "spec.json", "--cpus", 1, *home, status=2)

    _, row = cli("datasets", *home).out.splitlines()
    assert (row.split()[0], row.split()[-1]) == (earlier, "earlier.csv")
    with connect(home=home[1]) as client:
        sweep = client.submit({"experiment": {"kind": "forecast", "data": {"dataset": earlier}}}).id
    assert sweep in cli("datasets", "--delete", earlier, *home, status=1).err
    hint = shlex.split(cli("delete", sweep, *home).err.partition("too: resweep ")[2])
    assert json.loads(cli(*hint, "--json").out) == []


def test_closing_the_terminal_pauses_the_sweep_and_no_other_was_run(tmp_path):
    (tmp_path / "spec.json").write_text(json.dumps(flat(64, units=200, steps=1_000_000)))
    with closing(open_database(Settings(home=tmp_path).prepare_database_url())) as database:
        orphan = submit(database, SPEC).id
        screen, terminal = os.openpty()
        run = [*RESWEEP, "run", tmp_path / "spec.json", "--home", tmp_path, "--cpus", "1"]
        # The first process of a session gets the terminal that it opens, and then its SIGHUP.
        in_terminal = ["sh", "-c", f'exec "$@" <>{os.ttyname(terminal)} >&0 2>&0', "sh", *run]
        # The tests themselves may run under nohup, which the command would obey.
        heed = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
        with subprocess.Popen(in_terminal, start_new_session=True, preexec_fn=heed) as process:
            shown = b""
            while len(shown.partition(b"Sweep ")[2]) < 12:
                shown += os.read(screen, 1000)
            own = shown.partition(b"Sweep ")[2][:12].decode()
            wait_for(lambda: read_sweep(database, own).progress.phase)
            os.close(terminal)
            os.close(screen)
            process.wait(30)
        assert read_sweep(database, own).status == "paused"
        assert read_sweep(database, orphan).started_at is None


def test_a_sweep_whose_dispatcher_has_gone_is_shown_as_interrupted(tmp_path, cli):
    with closing(open_database(Settings(home=tmp_path).prepare_database_url())) as database:
        sweep = submit(database, SPEC).id
        lease = leases.claim(database, sweep)
        assert not read_sweep(database, sweep).progress.is_interrupted
        leases.resign(database, "gone", [lease.token])
        assert " interrupted 0% " in cli("list", "--home", tmp_path).out
        leases.heartbeat(database, "busy with another sweep", [], [])
        shown = cli("show", sweep, "--wait", "--home", tmp_path, status=1)
        assert f"resweep resume {sweep}" in shown.err
        assert not resume(database, sweep).progress.is_interrupted


def test_nohup_is_obeyed():
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with interrupt_on_hangup():
            assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    finally:
        signal.signal(signal.SIGHUP, before)

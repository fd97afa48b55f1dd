from typing import NamedTuple

import pytest

from resweep.cli import main


class Printed(NamedTuple):
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run a command in this process, in an empty folder with its own home."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RESWEEP_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("resweep.cli.app._set_up_process", lambda: None)

    def call(*arguments, status=0):
        monkeypatch.setattr("sys.argv", ["resweep", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = Printed(*capsys.readouterr())
        assert ended.value.code == status, printed.err
        return printed

    return call

"""`./dev` with real environments, and a pip that only notes what it is asked to install."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PIP = """
import sys
print(*sys.argv[5:])
sys.exit(".[cluster]" in sys.argv)  # As on a Python for which Ray has no wheel.
"""
OLD_PYTHON = f"""#!/bin/sh
exec {sys.executable} -c "import sys; sys.version_info = (3, 10, 0); $2"
"""
PREFIX = ("python", "-c", "import sys; print(sys.prefix)")


def script(path, text):
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def checkout(tmp_path):
    """A clone as Git for Windows makes it, on a machine whose only Python is `python3`, 3.10."""
    source, clone, tools = tmp_path / "source", tmp_path / "a clone", tmp_path / "tools"
    for folder in (source, tools, tmp_path / "pip"):
        folder.mkdir()
    for name in (".gitattributes", "dev", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, source)
    (source / "module.py").write_bytes(b"one = 1\n")
    for command in (["init"], ["add", "."], ["checkout-index", "--all", f"--prefix={clone}/"]):
        subprocess.run(["git", "-c", "core.autocrlf=true", *command], cwd=source, check=True)

    (tmp_path / "pip/__init__.py").touch()
    (tmp_path / "pip/__main__.py").write_text(PIP)
    for name in ("cat", "cksum", "dirname", "grep", "rm"):
        (tools / name).symlink_to(shutil.which(name))
    script(tools / "python3", OLD_PYTHON)
    script(tools / "resweep", "#!/bin/sh\necho ran")
    return clone


def dev(checkout, *command):
    variables = {"PATH": str(checkout.parent / "tools"), "PYTHONPATH": str(checkout.parent)}
    done = subprocess.run(
        [checkout / "dev", *command], env=variables, capture_output=True, text=True
    )
    return done.stdout.strip() if done.returncode == 0 else None, done.stderr


def add_python(checkout):
    (checkout.parent / "tools/python3.13").symlink_to(sys.executable)


def test_autocrlf_leaves_the_sources_that_workers_compare_as_they_are(checkout):
    assert (checkout / "module.py").read_bytes() == b"one = 1\n"


def test_an_old_python_is_refused_and_no_environment_is_made(checkout):
    output, messages = dev(checkout, *PREFIX)
    assert output is None
    assert "needs Python 3.11 or later" in messages
    assert not (checkout / ".venv").exists()


def test_only_what_a_command_needs_is_installed_and_only_once(checkout):
    add_python(checkout)
    output, messages = dev(checkout, "resweep", "run", "spec.yaml")
    assert (output, messages.splitlines()[1:]) == ("ran", ["--editable ."])
    assert dev(checkout, "resweep", "list") == ("ran", "")
    assert ".[cluster]" in dev(checkout, "resweep", "serve", "--ray-address", "head:6379")[1]
    output, messages = dev(checkout, *PREFIX)
    assert output == str(checkout / ".venv")
    assert "without resweep[cluster]" in messages
    assert "--group test" in messages


def test_a_wrong_half_made_or_moved_environment_is_replaced(checkout):
    def is_replaced(checkout):
        output, messages = dev(checkout, *PREFIX)
        assert output == str(checkout / ".venv")
        return "Replacing" in messages and "--editable .\n" in messages

    add_python(checkout)
    python = checkout / ".venv/bin/python"
    python.parent.mkdir(parents=True)
    script(python, OLD_PYTHON)
    script(python.with_name("pip"), f"#!{python}")
    assert is_replaced(checkout)
    assert not is_replaced(checkout)
    python.with_name("pip").unlink()
    assert is_replaced(checkout)
    assert is_replaced(checkout.rename(checkout.with_name("moved")))

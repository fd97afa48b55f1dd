"""The disk cache of compiled kernels, on a small package that holds the real decorators."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from resweep_core.kernels import compiler, provenance
from resweep_core.kernels.compiler import kernel
from resweep_core.kernels.tanh import tanh

CALLEE = """
from resweep_core.kernels.compiler import kernel

@kernel
def scaled(x):
    return {factor} * x
"""
CALLER = """
from resweep_core.kernels.callee import scaled
from resweep_core.kernels.compiler import kernel

@kernel
def answer(x):
    return scaled(x) + 1
"""
PROGRAM = """
from numba.core.event import install_recorder
from resweep_core.kernels.caller import answer

{preparation}
with install_recorder("numba:compile") as compiles:
    result = answer(10)
print(result, "compiled" if compiles.buffer else "loaded")
"""
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"


class Package:
    def __init__(self, root):
        self.root, self.kernels = root, root / "resweep_core/kernels"
        self.kernels.mkdir(parents=True)
        (root / "resweep_core/__init__.py").touch()
        for module in (compiler, provenance):
            shutil.copy(module.__file__, self.kernels)
        (self.kernels / "caller.py").write_text(CALLER)
        self.set_factor(2)

    def set_factor(self, factor):
        (self.kernels / "callee.py").write_text(CALLEE.format(factor=factor))

    def start(self, preparation="", **variables):
        return subprocess.Popen(
            [sys.executable, "-B", "-c", PROGRAM.format(preparation=preparation)],
            cwd=self.root,
            env=os.environ | {"NUMBA_CACHE_DIR": str(self.root / "cache")} | variables,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, preparation="", **variables):
        return self.start(preparation, **variables).communicate()[0].strip()

    def files(self, pattern):
        found = list(self.root.rglob(pattern))
        assert found
        return found


@pytest.fixture
def package(tmp_path):
    return Package(tmp_path)


def test_processes_that_compile_at_once_leave_a_cache_that_a_changed_callee_retires(package):
    started = [package.start() for _ in range(3)]
    assert [process.communicate()[0].split()[0] for process in started] == ["21"] * 3
    assert package.run() == "21 loaded"
    package.set_factor(3)
    assert package.run() == "31 compiled"


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_is_replaced_once_the_disk_has_room(package, pattern):
    package.run()
    for path in package.files(pattern):
        path.write_bytes(path.read_bytes()[:20])
    assert package.run(FULL_DISK) == "21 compiled"
    assert [package.run(), package.run()] == ["21 compiled", "21 loaded"]


def test_a_kernel_runs_where_nothing_can_be_cached(package):
    assert package.run(FULL_DISK) == "21 compiled"
    no_folder = package.kernels / "__pycache__"
    no_folder.touch()
    places = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"), str(no_folder))
    assert package.run(**places) == "21 compiled"
    assert not list(package.root.rglob("*.nbc"))


def test_different_cpus_share_a_folder_but_no_file(package):
    assert [package.run(), package.run(NUMBA_CPU_NAME="generic")] == ["21 compiled"] * 2
    assert len(package.files("*.nbi")) == 2


def test_a_users_function_is_compiled_with_or_without_a_file():
    @kernel
    def squashed(values):
        return np.array([tanh(value) for value in values])

    cell = {"kernel": kernel, "squashed": squashed}
    exec("@kernel\ndef total(values):\n    return squashed(values).sum()", cell)
    values = np.array([0.5, 2.0])
    np.testing.assert_allclose(squashed(values), np.tanh(values))
    assert cell["total"](values=values) == pytest.approx(np.tanh(values).sum())

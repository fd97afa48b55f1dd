"""Run the command line as a user does."""

import subprocess
import sys

RESWEEP = [sys.executable, "-m", "resweep"]


def resweep(*arguments, status=0, **options):
    done = subprocess.run(
        [*RESWEEP, *map(str, arguments)], capture_output=True, text=True, timeout=200, **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done

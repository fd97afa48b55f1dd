"""List the benchmarks, or run one, a subject, or all.

python -m benchmarks [NAME [ARGUMENT ...] | SUBJECT | all]

A benchmark fails if a figure is out of its bounds. Run it on an idle machine, with
OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE unset. Those that compare with other libraries need
`WITH=peers ./dev`. `NAME --help` shows a benchmark's method and arguments.
"""

import ast
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent


def docstring(path: Path) -> str:
    return ast.get_docstring(ast.parse(path.read_text("utf-8"))) or ""


BENCHMARKS = {
    f"{path.parent.name}.{path.stem}": docstring(path) for path in sorted(FOLDER.glob("*/[!_]*.py"))
}


def print_list() -> None:
    print(__doc__)
    for subject in sorted(FOLDER.glob("*/__init__.py")):
        print(f"{subject.parent.name}: {docstring(subject)}")
        for name in in_subject(subject.parent.name):
            print(f"  {name:26} {BENCHMARKS[name].splitlines()[0]}")


def in_subject(subject: str) -> list[str]:
    return [name for name in BENCHMARKS if subject in ("all", name.partition(".")[0])]


def run(name: str, *arguments: str) -> int:
    return subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *arguments])


def run_each(names: list[str]) -> None:
    failed = []
    for name in names:
        print(f"\n# {name}", flush=True)
        if f"{name} FOLDER" in BENCHMARKS[name]:
            print("Skipped: it needs a folder of data.")
        elif run(name):
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


def main() -> None:
    match sys.argv[1:]:
        case [] | ["--help"]:
            print_list()
        case [name, "--help"] if name in BENCHMARKS:
            print(BENCHMARKS[name])
        case [name, *arguments] if name in BENCHMARKS:
            sys.exit(run(name, *arguments))
        case [subject] if names := in_subject(subject):
            run_each(names)
        case words:
            sys.exit(f"no benchmark is called {' '.join(words)}; `python -m benchmarks` lists them")


if __name__ == "__main__":
    main()

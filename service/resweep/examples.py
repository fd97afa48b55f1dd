"""The example specs that come with the package."""

from itertools import takewhile
from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries them in the package; an editable install reads those of its checkout.
_FOLDERS = (_PACKAGE / "example_specs", _PACKAGE.parent.parent / "examples")


def examples() -> dict[str, str]:
    """Each example's YAML, by name."""
    folder = next(folder for folder in _FOLDERS if folder.is_dir())
    return {path.stem: path.read_text("utf-8") for path in sorted(folder.glob("*.yaml"))}


def summary(yaml: str) -> str:
    """The comment that an example opens with."""
    comment = takewhile(lambda line: line.startswith("# "), yaml.splitlines())
    return " ".join(line.removeprefix("# ") for line in comment)

"""Write to the terminal, so that users' text is never taken for markup or control codes."""

import json
import sys
from collections.abc import Iterable, Sequence

from pydantic import BaseModel
from rich.console import Console
from rich.padding import Padding
from rich.table import Table


def say(text: str = "", style: str | None = None) -> None:
    _console(stderr=False).print(plain(text), style=style, soft_wrap=True)


def tell(text: str, style: str | None = None) -> None:
    """Print a remark to standard error, since it is not part of the command's result."""
    _console(stderr=True).print(plain(text), style=style, soft_wrap=True)


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], is_remark: bool = False
) -> None:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for header in headers:
        table.add_column(plain(header), overflow="fold")
    for row in rows:
        table.add_row(*(plain(cell(value)) for value in row))
    console = _console(stderr=is_remark)
    with console.capture() as drawn:
        console.print(Padding(table, (0, 0, 0, 2), expand=False))
    for line in drawn.get().splitlines():
        print(line.rstrip(), file=sys.stderr if is_remark else sys.stdout, flush=True)


def print_json(document: BaseModel | object) -> None:
    """Print JSON in ASCII, so that no control character reaches a terminal."""
    print(json.dumps(document, indent=2, default=lambda model: model.model_dump(mode="json")))


def cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1e4 or abs(value) >= 1e7 else f"{value:.0f}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def plain(text: str) -> str:
    """Escape control characters, so that none can move the cursor or retitle the window."""
    return "".join(
        each if each.isprintable() else each.encode("unicode_escape").decode() for each in text
    )


def _console(stderr: bool) -> Console:
    # A pipe has no width to wrap a table at.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 200
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)

"""The table of a comparison: a row for each cell, with its mean and confidence interval."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

from resweep.results import Cell, Estimate, Sweep
from resweep.spreadsheet import csv_text
from resweep.views.names import TableFormat
from resweep.views.wording import number, sentences, short_names, written
from resweep_core.wording import counted

_MAX_TUNED = 3
"""With more tuned fields than this, a table that lists them is too wide for a page."""
_SOURCES = {
    "final": "on test data, over seeds that the search never used",
    "confirm": "over seeds that the search never used",
    "search": "on validation data, over the seeds that chose it, so it is optimistic",
}
_CAPPED = "is a lower bound, since free runs were still valid at their end"
_PARTS = {"final": "test ", "confirm": "", "search": "validation "}
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|&$~@:!]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans(
    {each: f"\\{each}" for each in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    # After the end of a row, LaTeX would take these as part of that command.
    | {"[": "{[}", "*": "{*}"}
)


def write_table(
    sweep: Sweep, cells: Sequence[Cell], metric: str | None, format: TableFormat
) -> str:
    if format == "csv":
        return csv_text(exact_rows(sweep, cells, metric))
    rows = rounded_rows(sweep, cells, metric, tuned=len(_tuned(sweep)) <= _MAX_TUNED)
    return _markdown(rows, caption(cells)) if format == "md" else _latex(rows, caption(cells))


def caption(cells: Sequence[Cell]) -> str:
    """Say what the means and intervals are taken over."""
    if not (estimates := [cell.estimate for cell in cells if cell.estimate]):
        return "No cell has a winner with that metric."
    source = _SOURCES[estimates[0].phase]
    if capped := sum(each.is_lower_bound for each in estimates):
        source += f". In {counted(capped, 'cell')} it {_CAPPED}"
    if all(each.low is None for each in estimates):
        field = "seeds" if estimates[0].phase == "search" else "confirm.seeds"
        return f"The score of each cell's winner, {source}. An interval needs {field} above 1."
    return f"The mean of each cell's winner with its 95% confidence interval, {source}."


def score_title(sweep: Sweep, cells: Sequence[Cell], metric: str | None) -> str:
    part = next((_PARTS[cell.estimate.phase] for cell in cells if cell.estimate), "")
    return f"{part}{metric or sweep.objective}"


def exact_rows(sweep: Sweep, cells: Sequence[Cell], metric: str | None) -> list[list[Any]]:
    """Return a header, and for each cell its numbers in full."""
    compared, metric = list(sweep.compare or ()), metric or sweep.objective
    statistics = {"mean": "mean", "ci_low": "low", "ci_high": "high", "n": "n"}
    scores = [f"{metric}_{name}" for name in statistics]
    rows: list[list[Any]] = [[*compared, *scores, "phase", *sweep.axes, "id", "status", "note"]]
    for cell in cells:
        tuned = cell.best.candidate.params if cell.best else {}
        rows.append(
            [
                *(_exact(cell.labels.get(path)) for path in compared),
                *(getattr(cell.estimate, name, None) for name in (*statistics.values(), "phase")),
                *(_exact(tuned.get(path)) for path in sweep.axes),
                *(cell.id, cell.status, _note(cell)),
            ]
        )
    return rows


def _note(cell: Cell) -> str | None:
    is_capped = cell.estimate and cell.estimate.is_lower_bound
    return sentences(f"The mean {_CAPPED}.", cell.note) if is_capped else cell.note


def rounded_rows(
    sweep: Sweep, cells: Sequence[Cell], metric: str | None = None, *, tuned: bool = True
) -> list[list[str]]:
    """Return a header, and for each cell its text for a reader."""
    compared = list(sweep.compare or ())
    winners = [cell.best.candidate.params if cell.best else {} for cell in cells]
    chosen = [path for path in _tuned(sweep) if tuned and any(path in each for each in winners)]
    names = list(short_names([*compared, *chosen]).values())
    scores = [score_title(sweep, cells, metric), "95% CI", "n"]
    rows = [
        [*names[: len(compared)], *scores, *(f"best {each}" for each in names[len(compared) :])]
    ]
    for cell, winner in zip(cells, winners, strict=True):
        lack = "-" if cell.status == "succeeded" else cell.status
        rows.append(
            [
                *(written(cell.labels[path]) if path in cell.labels else "-" for path in compared),
                *(_rounded(cell.estimate) if cell.estimate else (lack, "-", "-")),
                *(written(winner[path]) if path in winner else "-" for path in chosen),
            ]
        )
    return rows


def _tuned(sweep: Sweep) -> list[str]:
    return [path for path, axis in sweep.axes.items() if len(axis.get("values", ())) != 1]


def _rounded(estimate: Estimate) -> tuple[str, str, str]:
    """Round to two digits of the interval's half-width, and to at most six of the mean."""
    mean, low, high, count = estimate.mean, estimate.low, estimate.high, str(estimate.n)
    bound = "at least " * estimate.is_lower_bound
    if low is None or high is None:
        return bound + number(mean), "-", count
    if not 0 < (margin := max((high - low) / 2, abs(mean) * 1e-4)) < math.inf:
        return bound + number(mean), f"{number(low)} to {number(high)}", count
    decimals = 1 - math.floor(math.log10(margin))
    layout = f".{max(decimals, 0)}f" if -5 < decimals <= 7 else ".3e"
    return f"{bound}{mean:{layout}}", f"{low:{layout}} to {high:{layout}}", count


def _exact(value: object) -> object:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value


def _one_line(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)


def _markdown(rows: list[list[str]], caption: str) -> str:
    lines = [[_MARKDOWN_SPECIAL.sub(r"\\\g<0>", _one_line(each)) for each in row] for row in rows]
    lines.insert(1, ["---"] * len(rows[0]))
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{caption}\n"


def _latex(rows: list[list[str]], caption: str) -> str:
    header, *body = (
        " & ".join(_one_line(each).translate(_LATEX) for each in row) + r" \\" for row in rows
    )
    lines = [
        f"% {caption}",
        rf"\begin{{tabular}}{{{'l' * len(rows[0])}}}",
        *(r"\hline", header, r"\hline", *body, r"\hline"),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"

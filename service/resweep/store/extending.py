"""Extend a sweep that has ended: store a new one that starts from its trials."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from typing import Any

from resweep.results import ENDED, Sweep
from resweep.store.comparisons import COMPARISON, members, status_of
from resweep.store.compatibility import runnable_spec
from resweep.store.database import Database
from resweep.store.errors import StateError
from resweep.store.inheritance import read_inherited, rounds_drawn
from resweep.store.records import AnyRow
from resweep.store.submission import Draft, Drafter, store_draft
from resweep.store.summary import find_sweep
from resweep_core.errors import InputError
from resweep_core.search import extension
from resweep_core.search.cells import Document, is_comparison, parse_without_unused_axes
from resweep_core.search.parsing import parse_spec
from resweep_core.search.space import Params


def extend(
    database: Database, sweep_id: str, changes: Any, idempotency_key: str | None = None
) -> Sweep:
    """Return the new sweep, or the one that the idempotency key started before.

    Raises InputError for changes that the old trials do not fit, and StateError if the old sweep
    has not ended, or if this release would train its trials differently.
    """
    drafter = Drafter(database)
    return store_draft(drafter, draft_extension(drafter, sweep_id, changes), idempotency_key)


def draft_extension(
    drafter: Drafter, sweep_id: str, changes: Any, *, only_check: bool = False
) -> Draft:
    """Check an extension. With `only_check`, the old trials are not read."""
    with drafter.database.read() as connection:
        old = find_sweep(connection, sweep_id)
        old_cells = members(connection, old)
    if (status := status_of(old_cells)) not in ENDED:
        raise StateError(f"sweep {old.id} is {status}: let it end or cancel it, and then extend it")
    try:
        for cell in old_cells:
            runnable_spec(cell)
    except InputError as error:
        raise StateError(f"sweep {old.id} cannot be extended: {error}") from error
    changes = extension.checked_changes(changes, old.spec, old.resolved_spec)
    if not changes and all(map(_is_complete, old_cells)):
        raise InputError("nothing changes: ask for more rounds, more seeds or a wider space")
    shown = _changed_spec(old, old_cells, changes)
    cell_changes = {**changes, "compare": None}

    def draft_cell(cell: tuple[Params, Document]) -> Draft:
        params, document = cell
        earlier = next((each for each in old_cells if _is_same_cell(old, each, params)), None)
        if earlier is None:
            return drafter.sweep(document)
        return _continue(drafter, earlier, cell_changes, document, only_check, is_cell=True)

    if is_comparison(shown):
        draft = drafter.comparison(shown, draft_cell)
    elif old.status == COMPARISON:
        raise InputError("cannot be taken away: to go on with one cell, extend that", "compare")
    else:
        draft = _continue(drafter, old, changes, shown, only_check, is_cell=False)
    is_seen = any((each.verdict or {}).get("test") for each in old_cells)
    is_seen = is_seen or (old.extension or {}).get("test_seen_before", False)
    for each in (draft, *draft.cells):
        own = {"of": old.id, "test_seen_before": is_seen}
        each.row["extension"] = each.row.get("extension", {}) | own
    return draft


def _continue(
    drafter: Drafter,
    old: AnyRow,
    changes: Document,
    shown: Document,
    only_check: bool,
    is_cell: bool,
) -> Draft:
    """Draft the extension of one sweep or cell. `shown` is stored as its submitted spec."""
    old_spec = parse_spec(old.resolved_spec)
    tables = drafter.load_tables(old_spec)
    base = old.resolved_spec
    if not only_check:
        base = extension.spec_to_extend(old.spec, base, tables)
    document = extension.changed(base, changes)
    if is_cell:
        document["space"] = parse_without_unused_axes(document)[0].document()["space"]
    spec, old_space = parse_spec(document), old_spec.search_space()
    if spec.experiment.model_dump() != parse_spec(base).experiment.model_dump():
        raise InputError("was not measured in the old trials: start a new sweep", "objective")
    is_wider = spec.search_space().describe() != old_space.describe()
    done = rounds_drawn(drafter.database, old.id)
    draft = drafter.sweep(extension.with_rounds(document, changes, done, is_wider))
    widened_after = done if is_wider else (old.extension or {}).get("widened_after", 0)
    search = draft.row["resolved_spec"]["search"]
    is_grid = search["sampler"] == "grid"
    draft.row |= {"spec": shown, "extension": {"widened_after": 0 if is_grid else widened_after}}
    if only_check:
        return draft
    draft.inherited, draft.inherited_model = read_inherited(
        drafter.database, old, old_space, tables
    )
    drawn = [each for each in draft.inherited if each["round"]]
    if is_grid:  # It takes its points in its own order, as a new sweep does.
        for each in drawn:
            each |= {"round": None, "params": None}
        return draft
    points = extension.carried_points((each["params"] for each in drawn), old_space, spec)
    for each, point in zip(drawn, points, strict=True):
        each["params"] = point
    largest = max(Counter(each["round"] for each in drawn).values(), default=0)
    for name, least in (("rounds", done), ("candidates", largest)):
        if search[name] < least:
            message = f"counts the old sweep's too, so it must be at least {least:,}"
            raise InputError(message, f"search.{name}")
    return draft


def _changed_spec(old: AnyRow, cells: Sequence[AnyRow], changes: Document) -> Document:
    """Apply the changes to the submitted spec. Axes are added to `auto` as it was resolved."""
    spec = dict(old.spec)
    if spec.get("space") == "auto" and isinstance(changes.get("space"), dict):
        spaces = (cell.resolved_spec["space"] for cell in cells)
        spec["space"] = {path: axis for space in spaces for path, axis in space.items()}
    return extension.changed(spec, changes)


def _is_complete(sweep: AnyRow) -> bool:
    return sweep.status == "succeeded" and "cancelled" not in sweep.candidate_counts


def _is_same_cell(old: AnyRow, cell: AnyRow, params: Params) -> bool:
    """Whether an old cell had these values. A field that it did not compare had a fixed one."""
    compared = cell.cell_params if old.status == COMPARISON else {}

    def value_of(path: str) -> Any:
        if path in cell.summary["axes"]:
            return ()
        experiment = cell.resolved_spec["experiment"]
        return reduce(lambda at, name: at.get(name, ()) if at else (), path.split("."), experiment)

    added = {path: value_of(path) for path in params.keys() - compared.keys()}
    return bool(compared | added == params)

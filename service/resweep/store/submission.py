"""Check a spec and store it as a sweep, or as a comparison with a sweep for each cell."""

import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import insert

from resweep.results import Sweep
from resweep.store.comparisons import COMPARISON
from resweep.store.database import Database, now, upsert
from resweep.store.datasets import load_table, lock_datasets
from resweep.store.errors import MissingError, StateError
from resweep.store.overview import cpus_to_fill
from resweep.store.pieces import write_pieces
from resweep.store.summary import SweepSummary
from resweep.store.sweeps import describe_sweep
from resweep.store.tables import inherited, inherited_models, sweeps
from resweep_core.errors import InputError
from resweep_core.io.table import Table
from resweep_core.registry import recording
from resweep_core.search.cells import Document, cell_documents, is_comparison, map_cells
from resweep_core.search.decide import Search
from resweep_core.search.parsing import parse_spec
from resweep_core.search.resolve import RESULTS_REVISION
from resweep_core.search.spec import Spec


@dataclass
class Draft:
    """A checked sweep that is not stored yet."""

    row: dict[str, Any]
    cells: Sequence["Draft"] = ()
    inherited: list[dict[str, Any]] = field(default_factory=list)
    inherited_model: bytes = b""


class Drafter:
    """Checks the specs of one request, and reads each of their datasets once."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.tables: dict[str, Table] = {}

    def load_tables(self, spec: Spec) -> dict[str, Table]:
        for dataset_id in set(spec.datasets) - self.tables.keys():
            with suppress(MissingError):  # The search names the field that asks for it.
                self.tables[dataset_id] = load_table(self.database, dataset_id)
        return self.tables

    def sweep(self, document: Any, cpus: int = 0) -> Draft:
        with recording() as requirements:
            spec = parse_spec(document)
            tables = self.load_tables(spec)
            search = Search(spec, tables, cpus=cpus)
            resolved_spec = search.resolved_spec()
            parse_spec(resolved_spec)  # Refuse now what the dispatcher would refuse later.
        summary = SweepSummary(
            kind=spec.experiment.kind,
            objective=spec.metric,
            direction=spec.direction,
            has_winner=search.has_winner,
            metrics=dict(spec.experiment.directions),
            axes=search.axes,
            seeds=spec.seeds,
            rounds=search.rounds,
            stages=search.stages,
            sizes=list(search.sizes) if search.sizes[0] < 1 else [],
            requirements=sorted(requirements),
            widened_for=cpus if search.is_widened else None,
        )
        row = {
            "id": secrets.token_hex(6),
            "name": spec.name,
            "spec": spec.document(),
            "resolved_spec": resolved_spec,
            "results_revision": RESULTS_REVISION,
            "summary": summary.model_dump(mode="json"),
            "data": spec.experiment.describe_data(tables),
            "created_at": now(),
        }
        return Draft(row)

    def comparison(
        self, document: Document, draft_cell: Callable[[tuple[Document, Document]], Draft]
    ) -> Draft:
        """`draft_cell` is given the compared values and the spec of each cell."""
        found = cell_documents(document)
        cells = map_cells([params for params, _ in found], found, draft_cell)
        rows = [cell.row for cell in cells]
        summaries = [row["summary"] for row in rows]
        if not all(each["has_winner"] for each in summaries):
            message = "sweeps a field that changes the task, so no cell has a winner: compare it"
            raise InputError(message, "space")
        axes = {path: axis for each in summaries for path, axis in each["axes"].items()}
        summary = summaries[0] | {
            "has_winner": False,
            "axes": {path: axis for path, axis in axes.items() if path not in document["compare"]},
            "rounds": max(each["rounds"] for each in summaries),
            "stages": max(each["stages"] for each in summaries),
            "requirements": sorted({tuple(r) for each in summaries for r in each["requirements"]}),
        }
        shared = {
            name: value
            for name, value in rows[0]["resolved_spec"].items()
            if name != "experiment" and all(row["resolved_spec"][name] == value for row in rows)
        }
        own: dict[str, Any] = rows[0] | {
            "id": secrets.token_hex(6),
            "status": COMPARISON,
            "spec": document,
            "resolved_spec": {"search": {}, "confirm": {}} | document | shared,
            "summary": summary,
            "data": rows[0]["data"]
            if all(row["data"] == rows[0]["data"] for row in rows)
            else None,
        }
        for number, (row, (params, _)) in enumerate(zip(rows, found, strict=True)):
            row |= {"comparison_id": own["id"], "cell": number, "cell_params": params}
        return Draft(own, cells)


def submit(database: Database, document: Any, idempotency_key: str | None = None) -> Sweep:
    """Return the new sweep, or the one that the idempotency key started before.

    Raises InputError for a bad spec, and StateError if the key came with another spec.
    """
    drafter = Drafter(database)
    if is_comparison(document):
        draft = drafter.comparison(document, lambda cell: drafter.sweep(cell[1]))
    else:
        draft = drafter.sweep(document, cpus_to_fill(database))
    return store_draft(drafter, draft, idempotency_key)


def store_draft(drafter: Drafter, draft: Draft, idempotency_key: str | None) -> Sweep:
    row = draft.row | {"idempotency_key": idempotency_key}
    with drafter.database.write() as connection:
        lock_datasets(connection, drafter.tables)
        # On a conflict, an update that changes nothing locks and returns the earlier sweep.
        statement = upsert(connection, sweeps).values(row)
        stored = connection.execute(
            statement.on_conflict_do_update(
                index_elements=[sweeps.c.idempotency_key],
                set_={"idempotency_key": idempotency_key},
            ).returning(sweeps)
        ).one()
        if stored.spec != row["spec"] or stored.extension != row.get("extension"):
            raise StateError(f"that Idempotency-Key started sweep {stored.id}, with another spec")
        if stored.id == row["id"]:
            for cell in draft.cells:
                connection.execute(insert(sweeps).values(cell.row))
            for each in (each for each in (draft, *draft.cells) if each.inherited):
                connection.execute(
                    insert(inherited).values(sweep_id=each.row["id"]), each.inherited
                )
                write_pieces(
                    connection, inherited_models, each.inherited_model, sweep_id=each.row["id"]
                )
        return describe_sweep(connection, stored)

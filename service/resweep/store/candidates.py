"""Read a sweep's candidates, trials and winner. An unknown id raises MissingError."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row, Select, Table, select

from resweep.results import ENDED, Best, Candidate, Page, Trial
from resweep.store.comparisons import COMPARISON, find_single_sweep
from resweep.store.database import Database
from resweep.store.errors import MissingError
from resweep.store.filters import Fields, Query, condition, ordering, parameter_fields
from resweep.store.listing import Listing
from resweep.store.paging import Ordering, Window
from resweep.store.pieces import read_pieces
from resweep.store.summary import SweepSummary, find_sweep
from resweep.store.tables import BEST_FIRST, candidates, models, sweeps, trials

_BATCH = 2000


def list_candidates(
    database: Database, sweep_id: str, query: Query, window: Window
) -> Page[Candidate]:
    """Return a page of candidates. Raises InputError if the query names an unknown field."""
    with database.read() as connection:
        sweep = find_sweep(connection, sweep_id)
        summary = SweepSummary.model_validate(sweep.summary)
        fields = {
            summary.objective: candidates.c.score,
            **_cell_fields(sweep, summary),
            **{name: candidates.c[name] for name in ("id", "round", "stage", "score")},
            **parameter_fields(summary),
            **{
                f"metrics.{name}": candidates.c.metrics[name, "mean"].as_float()
                for name in summary.metrics
            },
        }
        rows = _rows_of(sweep, candidates).where(*(condition(fields, text) for text in query.where))
        best_first = "" if summary.direction == "min" else "-"
        if query.sort in (
            best_first + name for name in fields if fields[name] is candidates.c.score
        ):
            query = replace(query, sort="rank")
        if query.sort in ("rank", "-rank"):
            order = Ordering(BEST_FIRST, descending=query.sort == "-rank")
            parts = [candidates.c.status == status for status in set(query.status)]
        else:
            order = ordering(fields, query.sort, candidates)
            parts = [candidates.c.status.in_(query.status)] if query.status else []
        listing = Listing(sweep, candidates.c.id, fields, query, rows, order)
        page, cursor = listing.read_page(connection, window, parts)
    return Page[Candidate](items=[_candidate(row) for row in page], next=cursor)


def candidate_batches(database: Database, sweep_id: str, query: Query) -> Iterator[list[Candidate]]:
    """Yield all candidates of a query, with no transaction open between batches."""
    window = Window(_BATCH)
    while True:
        page = list_candidates(database, sweep_id, query, window)
        yield page.items
        if page.next is None:
            return
        window = Window(_BATCH, page.next)


def read_candidate(database: Database, sweep_id: str, candidate_id: int) -> Candidate:
    with database.read() as connection:
        find_single_sweep(connection, sweep_id, "candidates")
        row = connection.execute(
            _candidates_of(sweep_id).where(candidates.c.id == candidate_id)
        ).first()
    if row is None:
        raise MissingError(f"sweep {sweep_id} has no candidate {candidate_id}")
    return _candidate(row)


def list_trials(database: Database, sweep_id: str, query: Query, window: Window) -> Page[Trial]:
    """Return a page of trials. Raises InputError if the query names an unknown field."""
    with database.read() as connection:
        sweep = find_sweep(connection, sweep_id)
        summary = SweepSummary.model_validate(sweep.summary)
        parameters = parameter_fields(summary)
        fields = {
            **_cell_fields(sweep, summary),
            **{name: trials.c[name] for name in ("candidate", "trial", "phase", "stage", "score")},
            **parameters,
            **{f"metrics.{name}": trials.c.metrics[name].as_float() for name in summary.metrics},
        }
        rows = _rows_of(sweep, trials).where(*(condition(fields, text) for text in query.where))
        if any(path in text for path in parameters for text in (query.sort, *query.where)):
            own = (candidates.c.sweep_id == trials.c.sweep_id) & (
                candidates.c.id == trials.c.candidate
            )
            rows = rows.join(candidates, own)
        parts = [trials.c.status.in_(query.status)] if query.status else []
        order = ordering(fields, query.sort, trials)
        listing = Listing(sweep, trials.c.candidate, fields, query, rows, order)
        page, cursor = listing.read_page(connection, window, parts)
    return Page[Trial](items=[Trial.model_validate(row._asdict()) for row in page], next=cursor)


def read_best(database: Database, sweep_id: str) -> Best:
    """Return the winner once there is one, and until then the best completed candidate."""
    with database.read() as connection:
        return best_of(connection, find_single_sweep(connection, sweep_id, "winner"))


def best_of(connection: Connection, sweep: Row[*tuple[Any, ...]]) -> Best:
    verdict = sweep.verdict or {}
    if verdict:
        query = _candidates_of(sweep.id).where(candidates.c.id == verdict["winner"])
    elif sweep.summary["has_winner"]:
        query = _leader(sweep.id)
    else:
        raise MissingError("this sweep compares tasks, not models, so it has no winner")
    if (row := connection.execute(query).first()) is None:
        pending = "was completed" if sweep.status in ENDED else "is completed yet"
        raise MissingError(verdict.get("note") or f"no candidate {pending}")
    return Best(
        candidate=_candidate(row),
        confirm_score=verdict.get("confirm_score"),
        test=verdict.get("test"),
        baselines=verdict.get("baselines", {}),
    )


def read_model(database: Database, sweep_id: str) -> bytes:
    with database.read() as connection:
        sweep = find_single_sweep(connection, sweep_id, "model")
        content = read_pieces(connection, models, sweep_id=sweep_id)
    if sweep.status != "succeeded":
        raise MissingError(f"a sweep has a model once it has succeeded; this one is {sweep.status}")
    if not content:
        verdict = sweep.verdict or {}
        cause = verdict.get("note") or f"this {sweep.summary['kind']} experiment exports none"
        raise MissingError(f"sweep {sweep_id} has no model: {cause}")
    return content


def leading_score(connection: Connection, sweep_id: str) -> tuple[float | None, bool]:
    """Return the best score, and whether any of its free runs was still valid at its end."""
    at_cap = candidates.c.metrics["valid_to_end", "mean"].as_float()
    query = _leader(sweep_id).with_only_columns(candidates.c.score, at_cap)
    score, share = connection.execute(query).first() or (None, None)
    return score, bool(share)


def survivors(connection: Connection, sweep_id: str, stage: int) -> list[tuple[int, float, float]]:
    """Return the round and last two scores at a stage, of the first thousands to reach it."""
    query = _candidates_of(sweep_id).where(candidates.c.stage >= stage).order_by(candidates.c.id)
    query = query.with_only_columns(candidates.c.round, candidates.c.stage_scores).limit(_BATCH)
    found = ((round, own[stage - 2], own[stage - 1]) for round, own in connection.execute(query))
    return [each for each in found if None not in each]


def _leader(sweep_id: str) -> Select[*tuple[Any, ...]]:
    can_win = (candidates.c.status == "completed") & candidates.c.score.is_not(None)
    return _candidates_of(sweep_id).where(can_win).order_by(*BEST_FIRST).limit(1)


def _candidates_of(sweep_id: str) -> Select[*tuple[Any, ...]]:
    return select(candidates).where(candidates.c.sweep_id == sweep_id)


def _candidate(row: Row[*tuple[Any, ...]]) -> Candidate:
    found = row._asdict()
    if "cell_params" in found:
        found["params"] = row.cell_params | row.params
    return Candidate.model_validate(found)


def _rows_of(sweep: Row[*tuple[Any, ...]], table: Table) -> Select[*tuple[Any, ...]]:
    """Select a sweep's rows of the table. A comparison has those of all its cells."""
    if sweep.status != COMPARISON:
        return select(table).where(table.c.sweep_id == sweep.id)
    rows = select(table, sweeps.c.cell, sweeps.c.cell_params).join_from(table, sweeps)
    return rows.where(sweeps.c.comparison_id == sweep.id)


def _cell_fields(sweep: Row[*tuple[Any, ...]], summary: SweepSummary) -> Fields:
    if sweep.status != COMPARISON:
        return {}
    axes = {path: {"values": values} for path, values in sweep.spec["compare"].items()}
    compared = parameter_fields(summary.model_copy(update={"axes": axes}), sweeps.c.cell_params)
    return {"cell": sweeps.c.cell, **compared}

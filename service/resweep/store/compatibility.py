"""Check that this release gives a stored sweep the same results as the release that stored it."""

from typing import Any

from sqlalchemy import select

from resweep.store.database import Database
from resweep.store.ending import end_sweep
from resweep.store.records import AnyRow
from resweep.store.tables import sweeps
from resweep_core.errors import InputError
from resweep_core.registry import describe_unmet
from resweep_core.search.parsing import parse_spec
from resweep_core.search.resolve import RESULTS_REVISION


def runnable_spec(sweep: AnyRow) -> dict[str, Any]:
    """Return the resolved spec. Raises InputError if this release cannot run it unchanged."""
    if sweep.results_revision != RESULTS_REVISION:
        raise _refusal(
            f"its results are of revision {sweep.results_revision}, and this version computes "
            f"revision {RESULTS_REVISION}"
        )
    if lack := describe_unmet(sweep.summary.get("requirements", ())):
        raise InputError(f"it needs {lack}")
    try:
        parse_spec(sweep.resolved_spec)
    except InputError as error:
        raise _refusal(f"its spec is no longer valid ({error})") from error
    return dict(sweep.resolved_spec)


def requirements_of(database: Database, sweep_id: str) -> list[list[str]]:
    """Return the registry's entries that a dispatcher must have before it claims the sweep."""
    with database.read() as connection:
        summary = connection.scalar(select(sweeps.c.summary).where(sweeps.c.id == sweep_id))
    return list((summary or {}).get("requirements", ()))


def end_incompatible_paused_sweeps(database: Database) -> None:
    """Fail the paused sweeps that cannot be resumed. Others are checked when they are claimed."""
    with database.read() as connection:
        paused = connection.execute(select(sweeps).where(sweeps.c.status == "paused")).all()
    for sweep in paused:
        if describe_unmet(sweep.summary.get("requirements", ())):
            continue  # Only a dispatcher that has its plugins can tell.
        try:
            runnable_spec(sweep)
        except InputError as error:
            with database.write() as connection:
                end_sweep(connection, sweep.id, "failed", str(error))


def _refusal(cause: str) -> InputError:
    return InputError(
        f"this version of resweep cannot run the sweep unchanged, since {cause}. Its stored "
        "results are kept. For more, submit its spec as a new sweep"
    )

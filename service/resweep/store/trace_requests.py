"""Request the trace of a trial, and fetch it once a worker has replayed the trial."""

from sqlalchemy import and_, delete, select

from resweep.store.comparisons import find_single_sweep
from resweep.store.database import Database, upsert
from resweep.store.errors import MissingError, StateError
from resweep.store.summary import find_sweep
from resweep.store.tables import traces, trials
from resweep_core.terms import Part
from resweep_core.trace import Trace


def request_trace(
    database: Database, sweep_id: str, candidate: int, trial: int, part: Part
) -> Trace | None:
    """Return the trace, or None while a worker has yet to replay it.

    Raises MissingError for a trial that has not run. Raises StateError if the replay failed or is
    refused: only the winner is shown on test data, so that test data cannot influence a choice.
    """
    key = {"sweep_id": sweep_id, "candidate": candidate, "trial": trial}
    its_trial = and_(*(trials.c[name] == value for name, value in key.items()))
    key["part"] = part
    its_trace = and_(*(traces.c[name] == value for name, value in key.items()))
    with database.read() as connection:
        sweep = find_single_sweep(connection, sweep_id, "traces")
        if sweep.summary["kind"] == "function":
            raise StateError("a function returns only metrics, so its trials have no trace")
        if connection.scalar(select(trials.c.trial).where(its_trial)) is None:
            raise MissingError(f"candidate {candidate} has no trial {trial} with a result")
        if part == "test" and (sweep.verdict or {}).get("winner") != candidate:
            raise StateError("only the winner is shown on test data")
        row = connection.execute(select(traces).where(its_trace)).first()
    if row is None:
        with database.write() as connection:
            find_sweep(connection, sweep_id, lock=True)
            connection.execute(upsert(connection, traces).values(key).on_conflict_do_nothing())
        return None
    if row.status == "failed":
        with database.write() as connection:  # Delete it, so that the next request retries.
            connection.execute(delete(traces).where(its_trace, traces.c.status == "failed"))
        raise StateError(f"the trial has no trace: {row.reason}")
    return Trace.model_validate(row.trace) if row.status == "ready" else None

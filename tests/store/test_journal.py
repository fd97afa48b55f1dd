"""A job counts once."""

import pytest
from sqlalchemy import insert, update

from resweep.store import leases, sweeps, tables
from resweep.store.journal import Changes, Journal
from resweep.store.records import JobRow, StageRow
from resweep.store.recovery import read_checkpoint
from resweep.store.submission import submit
from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.search.earlier import KEPT_LIMIT, select_earlier
from resweep_core.search.history import HISTORY_LIMIT, Candidate
from tests.dispatch.sweeps import flat, rows

STAGE = StageRow(1, "search", 1, 1, 1, 1)
REQUEST = TrialRequest(0, 0, 100, keep_state=True)
JOB = JobRow(0, 1, [REQUEST])
OUTCOME = Outcome("completed", {"nmse": 0.5})
FIRST = Changes(
    {"stage_index": 1}, {1: STAGE}, candidates={0: Candidate(0, 1, {})}, new_jobs={0: JOB}
)


@pytest.fixture
def journal(database):
    journal = Journal(database, leases.claim(database, submit(database, flat(1)).id), "nmse", "min")
    journal.save(FIRST)
    return journal


def report(journal, attempt=1):
    outcomes = [(STAGE, [(REQUEST, OUTCOME)])]
    journal.save(Changes({"train_steps": 100}, outcomes=outcomes, ended_jobs=[(JOB.id, attempt)]))


def assert_refused(journal, attempt=1):
    before = read_checkpoint(journal.database, journal.lease.sweep_id)
    with pytest.raises(leases.StaleError):
        report(journal, attempt)
    assert read_checkpoint(journal.database, journal.lease.sweep_id) == before


def test_a_result_ends_its_job_and_is_refused_a_second_time(database, journal):
    assert read_checkpoint(database, journal.lease.sweep_id).jobs == [JOB]
    report(journal)
    stored = read_checkpoint(database, journal.lease.sweep_id)
    assert (stored.jobs, stored.outcomes, stored.tally.train_steps) == ([], {(0, 0): OUTCOME}, 100)
    assert_refused(journal)


def test_an_earlier_attempt_cannot_end_a_retry(journal):
    retry = Changes()
    retry.replace_job(JOB, [JOB._replace(attempt=2)])
    journal.save(retry)
    assert_refused(journal, attempt=1)
    report(journal, attempt=2)


def test_a_sweep_is_claimed_only_once_its_lease_has_lapsed(database, journal):
    id = journal.lease.sweep_id
    assert leases.claim(database, id) is None
    with database.write() as connection:
        connection.execute(update(tables.sweeps).values(lease_expires_at=0))
    assert leases.survey(database).free_sweeps == [id]
    assert leases.survey(database).held == {journal.lease.token}
    assert leases.claim(database, id) is not None
    assert_refused(journal)


@pytest.mark.parametrize("interrupt", [sweeps.pause, sweeps.cancel])
def test_nothing_is_written_to_a_sweep_that_a_user_has_stopped(database, journal, interrupt):
    interrupt(database, journal.lease.sweep_id)
    assert_refused(journal)


def test_a_decision_whose_commit_went_unanswered_can_be_stored_again(database, journal):
    before = read_checkpoint(database, journal.lease.sweep_id)
    journal.save(FIRST)
    assert read_checkpoint(database, journal.lease.sweep_id) == before


def test_a_resumed_sweep_has_the_best_and_the_latest_candidates(database, journal):
    count = 3 * KEPT_LIMIT
    drawn = [Candidate(id, 0, {}, "completed", 1, float(id), (float(id),)) for id in range(count)]
    journal.save(Changes(candidates=dict(enumerate(drawn))))
    known = read_checkpoint(database, journal.lease.sweep_id).candidates
    assert len(known) < count
    earlier = select_earlier((each for id, each in known.items() if id > 0), "min")
    assert earlier == drawn[1 : HISTORY_LIMIT + 1] + drawn[-HISTORY_LIMIT:]


def test_a_trace_is_dropped_once_its_trial_has_trained_further(database, journal):
    key = {"sweep_id": journal.lease.sweep_id, "candidate": 0, "trial": 0, "status": "ready"}
    made = [key | {"part": "validation", "stop": 50}, key | {"part": "test", "stop": 100}]
    with database.write() as connection:
        connection.execute(insert(tables.traces), made)
    report(journal)
    journal.save(Changes(is_last=True))
    assert [row.stop for row in rows(database, tables.traces, key["sweep_id"])] == [100]


def test_ten_thousand_jobs_can_end_at_once(database, journal):
    many = [JobRow(id, 1, [REQUEST]) for id in range(1, 10_001)]
    split = Changes()
    split.replace_job(JOB, many)
    journal.save(split)
    journal.save(Changes(ended_jobs=[(job.id, 1) for job in many]))
    assert read_checkpoint(database, journal.lease.sweep_id).jobs == []

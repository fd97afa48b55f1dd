"""Answer an extension's trial requests with the outcomes that it has inherited."""

from collections import Counter, deque
from collections.abc import Mapping

from resweep.dispatch.workload import Job, Sequel, Workload
from resweep.store.inheritance import read_outcomes
from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.search.extension import experiment_digest
from resweep_core.search.history import Candidate, Decision


def with_inherited(
    sweep: Workload, decision: Decision, candidates: Mapping[int, Candidate], begin: Sequel
) -> Sequel:
    """Look up a decision's requests. Return a sequel that begins them and ends the known ones."""
    context = sweep.context
    if not context.is_extension:
        return begin
    digests = {
        id: experiment_digest(context.search.experiment(candidates[id].params), context.tables)
        for id in {request.candidate for request in decision.requests}
    }
    known = read_outcomes(sweep.database, sweep.lease.sweep_id, digests, decision.requests)
    # Usage counts only the sweep's own training, in what it would have taken too.
    new = Counter(each.candidate for each in known if decision.has_drawn)
    if context.search.sizes[0] < 1:  # Its one small trial stands for all of a candidate's.
        new = Counter(dict.fromkeys(new, context.spec.seeds))
    plans = {
        id: context.search.experiment(candidates[id].params).plan(context.tables) for id in new
    }

    def sequel() -> None:
        begin()
        sweep.tally.train_steps_without_discard -= sum(new[id] * plans[id].steps for id in new)
        _finish(sweep, known)

    return sequel


def _finish(sweep: Workload, known: Mapping[TrialRequest, Outcome]) -> None:
    waiting: deque[Job] = deque()
    for job in sweep.waiting:
        ended = [each for each in job.requests if each in known]
        if not ended:
            waiting.append(job)
            continue
        unknown = [each for each in job.requests if each not in known]
        rest = [Job(next(sweep.job_ids), 1, unknown)] if unknown else []
        sweep.finish_job(job, [(r._replace(keep_state=False), known[r]) for r in ended], rest)
        waiting += rest
    sweep.waiting = waiting

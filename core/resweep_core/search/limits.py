"""The largest sweep that is accepted."""

from resweep_core.errors import InputError
from resweep_core.kinds.base import Plan
from resweep_core.search.spec import Spec
from resweep_core.search.strategy import Strategy

MAX_CANDIDATES = 1_000_000
MAX_ROUND_CANDIDATES = 200_000
MAX_ROUND_TRIALS = 2_000_000
MAX_ROUNDS = 1000
MAX_SEEDS = 10_000
MAX_TRIAL_GIGABYTES = 32
MAX_TRIAL_HOURS = 48


def check_counts(spec: Spec, strategy: Strategy) -> None:
    count = strategy.candidates
    count_path = "space" if strategy.sampler == "grid" else "search.candidates"
    for path, asked, limit, what in (
        ("seeds", spec.seeds, MAX_SEEDS, "seeds"),
        ("confirm.seeds", spec.confirm.seeds if spec.confirm else 0, MAX_SEEDS, "seeds"),
        ("search.rounds", strategy.rounds, MAX_ROUNDS, "rounds"),
        (count_path, count, MAX_ROUND_CANDIDATES, "candidates in a round"),
        ("search.rounds", count * strategy.rounds, MAX_CANDIDATES, "candidates in all rounds"),
        ("seeds", count * spec.seeds, MAX_ROUND_TRIALS, "trials in a round"),
    ):
        if asked > limit:
            raise InputError(f"asks for {asked:,} {what}, and the limit is {limit:,}", path)


def check_trial(plan: Plan) -> None:
    gigabytes, hours = plan.memory_bytes / 1e9, plan.seconds / 3600
    if gigabytes > MAX_TRIAL_GIGABYTES:
        need = f"about {gigabytes:,.0f} GB of memory, and the limit is {MAX_TRIAL_GIGABYTES} GB"
        raise InputError(f"one trial would need {need}")
    if hours > MAX_TRIAL_HOURS:
        need = f"about {hours:,.0f} hours, and the limit is {MAX_TRIAL_HOURS} hours"
        raise InputError(f"one trial would take {need}")

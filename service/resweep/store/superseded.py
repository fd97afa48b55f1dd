"""Store trials, and keep the results of their earlier stages, which an extension needs."""

from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection, bindparam, select

from resweep.store.bulk import Columns, json_texts, put_columns
from resweep.store.database import upsert
from resweep.store.records import StageOutcomes, StageRow
from resweep.store.tables import superseded_trials, trials
from resweep_core.execution.requests import Outcome, TrialRequest

_KEYS_PER_QUERY = 5000
_NAMES = superseded_trials.c.keys()
_STORED = select(*(trials.c[name] for name in _NAMES)).where(
    trials.c.sweep_id == bindparam("sweep"),
    trials.c.candidate.in_(bindparam("ids", expanding=True)),
    trials.c.stage_index < bindparam("stage"),
)


def put_trials(
    connection: Connection, sweep_id: str, metric: str, ended: Sequence[StageOutcomes]
) -> None:
    """Store outcomes, which are in the order of their stages. Each trial keeps its last one."""
    by_stage: dict[int, tuple[StageRow, list[tuple[TrialRequest, Outcome]]]] = {}
    for stage, some in ended:
        by_stage.setdefault(stage.stage_index, (stage, []))[1].extend(some)
    for stage, some in by_stage.values():
        if stage.phase == "search" and stage.stage > 1:
            for ids in chunks({request.candidate for request, _ in some}):
                copy = upsert(connection, superseded_trials).from_select(_NAMES, _STORED)
                named = {"sweep": sweep_id, "ids": ids, "stage": stage.stage_index}
                connection.execute(copy.on_conflict_do_nothing(), named)
        put_columns(connection, trials, _columns(sweep_id, metric, stage, some))


def _columns(
    sweep_id: str, metric: str, stage: StageRow, ended: Sequence[tuple[TrialRequest, Outcome]]
) -> Columns:
    requests, outcomes = [each[0] for each in ended], [each[1] for each in ended]
    of_stage = {name: getattr(stage, name) for name in ("phase", "stage_index", "stage")}
    of_request = ("candidate", "trial", "stop", "size", "part")
    return {
        "sweep_id": [sweep_id] * len(ended),
        **{name: [value] * len(ended) for name, value in of_stage.items()},
        **{name: list(map(attrgetter(name), requests)) for name in of_request},
        "status": [each.status for each in outcomes],
        "score": [each.metrics.get(metric) for each in outcomes],
        "metrics": json_texts([each.metrics for each in outcomes]),
        "baselines": json_texts([each.baselines or None for each in outcomes]),
        "reason": [each.reason for each in outcomes],
    }


def chunks(keys: Collection[Any]) -> Iterator[Sequence[Any]]:
    """Yield the keys in lists that are short enough for one query."""
    ordered = sorted(keys)
    return (ordered[at : at + _KEYS_PER_QUERY] for at in range(0, len(keys), _KEYS_PER_QUERY))

"""The schema. Times are seconds since the epoch on the database's clock: see `database.now`."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
    }
)

# Not JSONB, which would reorder parameters and turn 1e20 into a whole number.
_Json = JSON(none_as_null=True)


def _sweep_id() -> Column[str]:
    return Column("sweep_id", Text, ForeignKey("sweeps.id", ondelete="CASCADE"), primary_key=True)


def _number(name: str) -> Column[int]:
    return Column(name, Integer, primary_key=True, autoincrement=False)


def _pieces() -> tuple[Column[int], Column[bytes]]:
    return (
        Column("piece", Integer, primary_key=True, autoincrement=False, server_default="0"),
        Column("content", LargeBinary, nullable=False),
    )


def _counter(name: str, kind: type[BigInteger] | type[Double[Any]]) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default="0")


datasets = Table(
    "datasets",
    metadata,
    Column("id", Text, primary_key=True),
    Column("description", _Json, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("name", Text),
)

dataset_contents = Table(
    "dataset_contents",
    metadata,
    Column("dataset_id", Text, ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True),
    *_pieces(),
)

sweeps = Table(
    "sweeps",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text),
    Column("status", Text, nullable=False, server_default="queued"),
    Column("spec", _Json, nullable=False),  # As submitted.
    Column("resolved_spec", _Json),  # With `auto` and the defaults written out: what is run.
    Column("results_revision", Integer, nullable=False, server_default="1"),
    Column("environments", _Json, nullable=False, server_default="[]"),
    Column("data", _Json),  # What was read and chosen from the user's data.
    Column("summary", _Json),  # Its axes, stages and objective: see `SweepSummary`.
    Column("idempotency_key", Text, unique=True),
    Column("error", Text),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("ended_at", Double),
    Column("lease", Text),  # A new token for each claim, checked by every write of the owner.
    _counter("lease_expires_at", Double),
    Column("stage_index", Integer),  # The index of its latest row in `stages`.
    Column("verdict", _Json),
    Column("model_trial", Integer),  # The winner's trial that its model comes from.
    # Set for a cell of a comparison: see `comparisons`.
    Column("comparison_id", Text),
    Column("cell", Integer),
    Column("cell_params", _Json),
    Column("extension", _Json),  # For an extension: `of`, `test_seen_before` and `widened_after`.
    # Updated with every result, so that reading a sweep never counts rows.
    Column("candidate_counts", _Json, nullable=False, server_default="{}"),
    _counter("fraction_done", Double),
    _counter("train_steps", BigInteger),
    _counter("train_steps_without_discard", BigInteger),
    _counter("busy_seconds", Double),
    _counter("offered_seconds", Double),
    _counter("wall_seconds", Double),
    _counter("compile_seconds", Double),  # The part of them in which workers were compiling.
    Index("ix_sweeps_status", "status"),
    Index("ix_sweeps_created", "created_at", "id"),
    Index("ix_sweeps_comparison", "comparison_id", "cell"),
)

stages = Table(
    "stages",
    metadata,
    _sweep_id(),
    _number("stage_index"),  # Counts through all rounds and phases.
    Column("phase", Text, nullable=False),
    Column("round", Integer, nullable=False),
    Column("stage", Integer, nullable=False),
    Column("candidates", Integer, nullable=False),
    Column("requests", Integer, nullable=False),
    # Set when a stage of the search ends.
    Column("kept", Integer),
    Column("cut", Double),  # The worst score that was kept.
    Column("rank_correlation", Double),
)

candidates = Table(
    "candidates",
    metadata,
    _sweep_id(),
    _number("id"),
    Column("round", Integer, nullable=False),
    Column("status", Text, nullable=False),
    Column("stage", Integer, nullable=False),
    Column("score", Double),
    # Ascending (rank_stage, rank_score, id) is best first, whatever the objective's direction.
    Column("rank_stage", Integer, nullable=False),
    Column("rank_score", Double, nullable=False),
    Column("scored_after", Double),  # The sweep's wall_seconds at its latest score.
    Column("params", _Json, nullable=False),
    _counter("best_trial", BigInteger),
    Column("stage_scores", _Json, nullable=False),
    Column("metrics", _Json, nullable=False),
    Column("reason", Text),
    Index("ix_candidates_rank", "sweep_id", "rank_stage", "rank_score", "id"),
    Index("ix_candidates_status", "sweep_id", "status", "rank_stage", "rank_score", "id"),
)

BEST_FIRST = (candidates.c.rank_stage, candidates.c.rank_score, candidates.c.id)

# Arrays with a number for each candidate. A piece is numbered by its first candidate.
sort_keys = Table(
    "sort_keys",
    metadata,
    _sweep_id(),
    Column("name", Text, primary_key=True),
    *_pieces(),
)

trials = Table(
    "trials",
    metadata,
    _sweep_id(),
    _number("candidate"),
    _number("trial"),
    Column("phase", Text, primary_key=True),
    Column("stage_index", Integer, nullable=False),
    Column("stage", Integer, nullable=False),
    Column("stop", BigInteger, nullable=False),
    Column("size", Double, nullable=False, server_default="1"),
    Column("part", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("score", Double),
    Column("metrics", _Json, nullable=False),
    Column("baselines", _Json),
    Column("reason", Text),
)

# The rows of `trials` that a later stage has overwritten. Only an extension reads them.
superseded_trials = Table(
    "superseded_trials",
    metadata,
    _sweep_id(),
    _number("candidate"),
    _number("trial"),
    _number("stage_index"),
    Column("stop", BigInteger, nullable=False),
    Column("size", Double, nullable=False, server_default="1"),
    Column("part", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("metrics", _Json, nullable=False),
    Column("baselines", _Json),
    Column("reason", Text),
)

# What an extension has taken over. A row is an old candidate, or the outcomes of one experiment.
inherited = Table(
    "inherited",
    metadata,
    _sweep_id(),
    _number("id"),
    Column("round", Integer),
    Column("params", _Json),
    Column("digest", Text),
    Column("outcomes", _Json, nullable=False),
    Index("ix_inherited_digest", "sweep_id", "digest"),
)

jobs = Table(
    "jobs",
    metadata,
    _sweep_id(),
    _number("id"),
    Column("attempt", Integer, nullable=False),
    Column("requests", _Json, nullable=False),  # The trial requests with no outcome yet.
)

models = Table("models", metadata, _sweep_id(), *_pieces())
inherited_models = Table("inherited_models", metadata, _sweep_id(), *_pieces())

traces = Table(
    "traces",
    metadata,
    _sweep_id(),
    _number("candidate"),
    _number("trial"),
    Column("part", Text, primary_key=True),
    Column("status", Text, nullable=False, server_default="queued"),
    Column("lease", Text),
    _counter("lease_expires_at", Double),
    Column("stop", BigInteger),  # The training step that the replay reached.
    Column("size", Double, nullable=False, server_default="1"),
    Column("reason", Text),
    Column("trace", _Json),
    Index("ix_traces_status", "status"),
)

nodes = Table(
    "nodes",
    metadata,
    Column("dispatcher", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("host", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("reason", Text),
    Column("cpus", Integer, nullable=False),
    Column("busy_cpus", Integer, nullable=False),
    Column("memory_bytes", BigInteger, nullable=False),
    Column("jobs_done", BigInteger, nullable=False),
    Column("expires_at", Double, nullable=False),
)

dispatchers = Table(
    "dispatchers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("host", Text, nullable=False),
    Column("pid", Integer, nullable=False),
    Column("expires_at", Double, nullable=False),
)

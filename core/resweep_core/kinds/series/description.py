"""What a sweep and an exported model record about their data."""

from typing import Any

import numpy as np

from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.splits import PARTS, Split
from resweep_core.io.description import describe
from resweep_core.io.source import DataSource
from resweep_core.io.table import Tables
from resweep_core.kinds.base import Experiment
from resweep_core.randomness import TrialSeed


def describe_choice(
    source: DataSource, schema: DataSchema, split: Split, tables: Tables
) -> dict[str, Any]:
    """Describe what was read and chosen from a user's data."""
    assert source.dataset
    table = tables[source.dataset]
    steps = np.diff([0, split.washout, *split.ends[:, :3].sum(axis=0)]).tolist()
    return describe(table, source.missing, source.real) | {
        "dataset": source.dataset,
        "timing": _calendar(schema),
        "inputs": list(schema.input_names),
        "targets": list(schema.target_names),
        "split": dict(zip(("washout", *PARTS), steps, strict=True)),
        "notes": list(dict.fromkeys((*table.notes, *schema.notes))),
    }


def describe_model(
    experiment: Experiment, source: DataSource | None, schema: DataSchema, seed: TrialSeed
) -> dict[str, Any]:
    """Make the `about` of an exported model."""
    return {
        "inputs": list(schema.input_names),
        "outputs": list(schema.target_names),
        "missing": list(source.missing) if source else [],
        "real": list(source.real) if source else [],
        "timing": _calendar(schema),
        "experiment": experiment.model_dump(mode="json"),
        "seed": seed.sweep,
        "trial": seed.trial,
    }


def _calendar(schema: DataSchema) -> dict[str, Any] | None:
    calendar = schema.dataset.calendar if schema.dataset else None
    return calendar._asdict() if calendar else None

"""What a sweep and an exported model record about their data."""

from typing import Any

from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.splits import Split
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
    return describe(table, source, split) | {
        "dataset": source.dataset,
        "reading": dict(table.options),
        "timing": _reading(source, schema, tables)["timing"],
        "inputs": list(schema.input_names),
        "targets": list(schema.target_names),
        "split": split.sizes,
        "notes": list(dict.fromkeys((*table.notes, *schema.notes))),
    }


def describe_model(
    experiment: Experiment,
    source: DataSource | None,
    schema: DataSchema,
    seed: TrialSeed,
    tables: Tables,
) -> dict[str, Any]:
    """Make the `about` of an exported model."""
    return {
        "inputs": list(schema.input_names),
        "outputs": list(schema.target_names),
        "missing": list(source.missing) if source else [],
        "real": list(source.real) if source else [],
        **_reading(source, schema, tables),
        "experiment": experiment.model_dump(mode="json"),
        "seed": seed.sweep,
        "trial": seed.trial,
    }


def _reading(source: DataSource | None, schema: DataSchema, tables: Tables) -> dict[str, Any]:
    """Record what a `Reader` needs, and where the last series ends."""
    if not (source and source.dataset and (dataset := schema.dataset)):
        return {"timing": None}
    table, calendar = tables[source.dataset], dataset.calendar_of(-1)
    return {
        "reading": {
            **table.options,
            "series": dataset.series_name,
            "time": source.time_name(table),
        },
        "categories": {name: list(labels) for name, labels in schema.categories.items()},
        "timing": calendar and calendar.to_json(),
        "position": calendar and int(dataset.origins[-1]) + dataset.lengths[-1] - 1,
        "series": {"count": len(dataset.starts), "last": dataset.labels[-1]},
    }

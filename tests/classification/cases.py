"""Small classifications, run in this process."""

import numpy as np
import pandas as pd

from resweep_core.io.reading import read_data
from resweep_core.models.base import Model
from resweep_core.search.driver import run_sweep
from resweep_core.search.parsing import parse_spec


def tones(labels, count=60, noise=0.3, seed=0):
    """Cases of many lengths. Channel 0 is a tone whose pitch tells the label, and 1 is noise."""
    random = np.random.default_rng(seed)
    chosen = [labels[at % len(labels)] for at in range(count)]
    pitch = {label: 0.4 + 0.4 * at for at, label in enumerate(dict.fromkeys(labels))}
    cases = [random.normal(0, noise, (2, random.integers(25, 50))) for _ in chosen]
    for case, label in zip(cases, chosen, strict=True):
        case[0] += np.sin(pitch[label] * np.arange(case.shape[1]) + random.uniform(0, 7))
    return cases, chosen


def long_table(cases, labels, **further):
    columns = {"state": labels, **further}
    return pd.concat(
        pd.DataFrame({"rec": f"r{at}", "x": case[0], "y": case[1]}).assign(
            **{name: cells[at] for name, cells in columns.items()}
        )
        for at, case in enumerate(cases)
    ).reset_index(drop=True)


def spec_and_tables(data, test=None, options=None, **fields):
    tables = [read_data(each) for each in (data, test) if each is not None]
    experiment = {"kind": "classification", "reservoir": {"units": 384}}
    experiment["data"] = {"dataset": tables[0].id, **(options or {})}
    if isinstance(data, pd.DataFrame):
        experiment["data"] = {"series": "rec"} | experiment["data"]
        experiment["label"] = "state"
    if test is not None:
        experiment["test"] = {"dataset": tables[1].id}
    spec = parse_spec({"experiment": experiment | fields, "confirm": {"seeds": 1}})
    return spec, {table.id: table for table in tables}


def swept(*arguments, **fields):
    return run_sweep(*spec_and_tables(*arguments, **fields))


def trained(*arguments, **fields):
    return Model.from_bytes(swept(*arguments, **fields).model)


def score(sweep, metric="accuracy"):
    return sweep.verdict.test[metric].mean

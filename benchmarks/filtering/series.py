"""How close the default filter brings a noisy, gappy series to the clean one.

Prints the last table of docs/methods/assimilation.md. Name further clean series as FILE:COLUMN.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from benchmarks.harness import print_table, running_server, timed_sweep
from resweep_core.datasets.systems import flow_of
from resweep_core.io.options import DataOptions
from resweep_core.io.reading import read_table
from resweep_core.io.selection import select

STEPS, NOISE, MISSING = 3000, 0.3, 0.3
MARKERS = (-200, -99.99)


def made_up(rng):
    time = np.arange(STEPS)[:, None]
    return {
        "Lorenz-63, three variables": flow_of("lorenz63").sample(rng, STEPS, 0.02),
        "Lorenz-63, x alone": flow_of("lorenz63").sample(rng, STEPS, 0.05)[:, :1],
        "Mackey-Glass": flow_of("mackey_glass").sample(rng, STEPS, 1),
        "Two sines": np.sin(time / 4) + 0.6 * np.sin(time / 9.7),
        "Sine on a trend": time / 300 + np.sin(time / 5),
        "Random walk": rng.normal(size=(STEPS, 1)).cumsum(axis=0),
        "AR(1), coefficient 0.9": lfilter([1], [1, -0.9], rng.normal(size=(STEPS, 1)), axis=0),
    }


def read(argument):
    path, _, column = argument.rpartition(":")
    table = read_table(Path(path).read_bytes())
    return select(table, [column], DataOptions(missing=MARKERS)).values


def interpolate(values):
    time = np.arange(len(values))
    return np.transpose([np.interp(time, time[~np.isnan(c)], c[~np.isnan(c)]) for c in values.T])


def errors(client, clean, rng):
    """In standard deviations, on the last two fifths, which the reservoir was not trained on."""
    scale, trained = np.nanstd(clean, axis=0), 3 * len(clean) // 5
    seen = clean + NOISE * scale * rng.standard_normal(clean.shape)
    seen[rng.random(clean.shape) < MISSING] = np.nan
    experiment = {"kind": "assimilation", "data": {"dataset": client.upload(seen[:trained]).id}}
    spec = {"experiment": experiment, "seeds": 1, "confirm": {"finalists": 1, "seeds": 1}}
    model = client.model(timed_sweep(client, spec)[0])
    return [
        np.sqrt(np.nanmean(((estimate - clean) / scale)[trained:] ** 2))
        for estimate in (seen, interpolate(seen), model.predict(seen), model.smooth(seen))
    ]


def main():
    series = made_up(np.random.default_rng(0)) | {name: read(name) for name in sys.argv[1:]}
    with running_server() as client:
        print_table(
            ["Series", "Observations", "Interpolated", "`predict`", "`smooth`"],
            (
                (name, *errors(client, clean, np.random.default_rng(1)))
                for name, clean in series.items()
            ),
        )


if __name__ == "__main__":
    main()

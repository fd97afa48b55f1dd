"""How long the default search's models follow chaotic systems on their own output.

    python -m benchmarks series.chaos [lorenz] [field] [--files FOLDER] [--seed N]

FOLDER holds a CSV file for each system: a header, and 6,000 rows at 100 a period. The search is
given the first 3,000, and its exported model is run from five of the later rows.
"""

import argparse
import re
import tempfile
from pathlib import Path

import numpy as np

import resweep
from benchmarks.harness import Checks, example, print_table
from resweep_core.errors import InputError

EXAMPLES = {"lorenz": ("lorenz", 30), "field": ("kuramoto-sivashinsky", 6)}
GIVEN, PERIOD, STEPS, VALID_ERROR = 3000, 100, 1999, 0.3
STARTS = range(3001, 4000, 200)


def run(spec, seed):
    with tempfile.TemporaryDirectory() as home:
        return resweep.run(spec | {"seed": seed}, home=home, progress=False)


def systems(checks, parts, seed):
    for name, target in map(EXAMPLES.get, parts):
        found = run(example(name), seed)
        score, usage = found.best.test["valid_time"], found.sweep.usage
        checks.within(f"{name}: valid_time", score.mean, target)
        ngrc, climate = found.best.baselines["ngrc"], found.model().about["climate"]
        exponents = climate.get("lyapunov"), climate.get("data_lyapunov")
        yield name, score.mean, score.sd, target, ngrc["valid_time"], *exponents, usage.wall_seconds


def valid_periods(model, values, start):
    """Return the periods for which a forecast stays valid, and whether it later runs away."""
    history = values[GIVEN:start]
    try:
        forecast = model.forecast(STEPS, history)
    except InputError as refusal:
        most = re.search(r"at most ([\d,]+) steps", refusal.message)[1]
        forecast = model.forecast(int(most.replace(",", "")), history)
    errors = (forecast - values[start:][: len(forecast)]) / values[:GIVEN].std(axis=0)
    is_valid = np.sqrt(np.mean(errors**2, axis=1)) < VALID_ERROR
    return np.logical_and.accumulate(is_valid).sum() / PERIOD, len(forecast) < STEPS


def files(checks, folder, seed):
    means = []
    for path in sorted(folder.glob("*.csv")):
        values = np.loadtxt(path, delimiter=",", skiprows=1)
        experiment = {"kind": "forecast", "data": {"file": values[:GIVEN]}, "free_run": 500}
        found = run({"experiment": experiment, "space": "auto"}, seed)
        model, params = found.model(), found.best.candidate.params
        periods, runaways = np.transpose([valid_periods(model, values, at) for at in STARTS])
        means.append(periods.mean())
        family = "both" if params["readout.features"] else "NG-RC"
        yield path.stem, means[-1], int(runaways.sum()), family, found.sweep.usage.wall_seconds
    checks.within("the mean of the periods", mean := float(np.mean(means)), 12)
    yield "mean", mean, None, None, None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=" or ".join(EXAMPLES))
    parser.add_argument("--files", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    given, checks = parser.parse_args(), Checks()
    if parts := given.parts or ([] if given.files else EXAMPLES):
        header = ["example", "Lyapunov times", "sd", "target", "`ngrc` baseline"]
        header += ["its free run's exponent", "the system's", "seconds"]
        print_table(header, systems(checks, parts, given.seed))
    if given.files:
        header = ["system", "periods", "runs that ran away later", "winner", "seconds"]
        print_table(header, files(checks, given.files, given.seed))
    checks.finish()


if __name__ == "__main__":
    main()

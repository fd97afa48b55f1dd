"""The accuracy and the cost of `tune` on public data, beside statsforecast.

python -m benchmarks series.forecast FOLDER [PART ...]
The parts are files, competitions, transformers, bikes, rows and peers.

`--earlier N` first drops N test parts from the end of the data. Defaults are chosen in that way,
so that the reported test values take no part in the choice. `--no-reservoir` leaves it out.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import resweep
from benchmarks.harness import Checks, print_table
from benchmarks.series import _forecast_data as data
from resweep_core.io.reading import read_data
from resweep_core.kinds.direct.space import AUTO_SPACE
from resweep_core.models.base import Model
from resweep_core.search.driver import run_sweep
from resweep_core.search.parsing import parse_spec

LEVELS = (80, 95)


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self.folder, self.earlier, self.options = options.folder, options.earlier, options
        self.checks = Checks()

    def tune(self, frame: pd.DataFrame, steps: int, **fields: Any) -> tuple[Model, float]:
        """Run the sweep of `tune` in this process. Return its model and its CPU seconds."""
        began, table = time.process_time(), read_data(frame)
        experiment = {"kind": "forecast", "data": {"dataset": table.id}, "steps": steps, **fields}
        spec = {"experiment": experiment, "space": "auto", "seed": self.options.seed}
        if self.options.no_reservoir:
            experiment["reservoir"] = None
            spec["space"] = {k: v for k, v in AUTO_SPACE.items() if not k.startswith("reservoir")}
        model = Model.from_bytes(run_sweep(parse_spec(spec), {table.id: table}).model)
        return model, time.process_time() - began

    def files(self) -> None:
        ratios, inside = [], []

        def rows() -> Iterator[list[object]]:
            for name, task in data.FILES.items():
                frame = data.single(self.folder, name, self.earlier)
                cuts, unit = cutoffs(frame, task), naive_error(frame, task)
                model, seconds = self.tune(frame[: cuts[0]], task.steps)
                found = np.vstack(
                    [
                        model.labelled(frame[:cut], steps=task.steps, level=LEVELS).values
                        for cut in cuts
                    ]
                )
                y, season = frame.y.to_numpy(), task.seasons[0]
                naive = np.hstack([np.resize(y[cut - season : cut], task.steps) for cut in cuts])
                truth = y[cuts[0] :]
                ours, theirs = (np.abs(each - truth).mean() / unit for each in (found[:, 0], naive))
                covered = (found[:, 1::2] <= truth[:, None]) & (truth[:, None] <= found[:, 2::2])
                ratios.append((ours, ours / theirs))
                inside.append(covered.mean(axis=0))
                self.checks.within(f"{name} over seasonal naive", ours / theirs, high=1.15)
                self.checks.within(f"CPU s for {name}", seconds, high=5)
                if name == "bike_sharing_hour":
                    self.bike_hours(covered[:, 0])
                yield [name, cuts[0], ours, theirs, *inside[-1], seconds]

        print_table(["file", "rows", "MASE", "seasonal naive", "80%", "95%", "CPU s"], rows())
        mase, relative = np.exp(np.log(ratios).mean(axis=0))
        print(f"\nGeometric means: MASE {mase:.4f}, over seasonal naive {relative:.3f}")
        for level, share in zip(LEVELS, 100 * np.mean(inside, axis=0), strict=True):
            print(f"The {level}% intervals cover {share:.1f}%")
            self.checks.within(f"coverage at {level}%", share, level - 5, level + 5)

    def bike_hours(self, covered: np.ndarray) -> None:
        hours = pd.read_csv(self.folder / "bike_sharing_hour.csv").hr.to_numpy()
        hours = hours[: len(hours) - self.earlier * len(covered)][-len(covered) :]
        self.cover_by_hour(covered, hours)

    def cover_by_hour(self, covered: np.ndarray, hours: np.ndarray) -> None:
        for name, own in (("at night", range(5)), ("at rush hour", (7, 8, 17, 18))):
            share = 100 * covered[np.isin(hours, own)].mean()
            print(f"  The 80% interval of hourly bike counts covers {share:.0f}% {name}")
            self.checks.within(f"coverage {name}", share, 70, 90)

    def peers(self) -> None:
        """Score MSTL, told the seasons and fitted again before each window. Time two more."""
        from statsforecast.models import MSTL, AutoETS, AutoTheta

        mstl = []

        def rows() -> Iterator[list[object]]:
            for name, task in data.FILES.items():
                frame = data.single(self.folder, name, self.earlier)
                y, cuts, season = frame.y.to_numpy(), cutoffs(frame, task), task.seasons[0]
                began = time.process_time()
                found = [MSTL(task.seasons).forecast(y[:cut], task.steps)["mean"] for cut in cuts]
                mstl.append(
                    np.abs(np.hstack(found) - y[cuts[0] :]).mean() / naive_error(frame, task)
                )
                seconds = [(time.process_time() - began) / len(cuts)]
                for model in (AutoTheta(season), AutoETS(season)):
                    began = time.process_time()
                    model.forecast(y[: cuts[0]], task.steps)
                    seconds.append(time.process_time() - began)
                yield [name, mstl[-1], *seconds]

        with warnings.catch_warnings(action="ignore"):
            print_table(["file", "MSTL's MASE", "CPU s for a fit", "of Theta", "of ETS"], rows())
        print(f"\nGeometric mean of MSTL's MASE: {np.exp(np.log(mstl).mean()):.4f}")

    def competitions(self) -> None:
        bounds = {"tourism_monthly": 1.40, "m3_monthly": 0.855, "m4_hourly": 0.85}

        def rows() -> Iterator[list[object]]:
            for name, bound in bounds.items():
                frame, truth, season = data.competition(self.folder, name, self.earlier)
                model, seconds = self.tune(frame, steps := truth.shape[1])
                found = model.labelled(steps=steps, level=LEVELS).dataframe().sort_index()
                found = found.to_numpy().reshape(*truth.shape, -1)
                series = [each.to_numpy() for _, each in frame.groupby("unique_id").y]
                units = np.array([[np.abs(y[season:] - y[:-season]).mean()] for y in series])
                naive = np.array([np.resize(y[-season:], steps) for y in series])
                ours, theirs = (np.mean(np.abs(f - truth) / units) for f in (found[..., 0], naive))
                truth = truth[..., None]
                covered = (found[..., 1::2] <= truth) & (truth <= found[..., 2::2])
                self.checks.within(f"MASE on {name}", ours, high=bound)
                mases = f"{ours:.3f}", f"{theirs:.3f}"
                yield [name, len(series), *mases, *covered.mean(axis=(0, 1)), seconds]

        print_table(["set", "series", "MASE", "seasonal naive", "80%", "95%", "CPU s"], rows())

    def transformers(self) -> None:
        """Score every window of 96 steps in ETTh1's test rows."""
        steps, first = 96, 11_520 - 2880 * self.earlier
        frame = data.transformers(self.folder)[: first + 2880]
        model, seconds = self.tune(frame[:first], steps)
        # One call for all 2,785 origins; the public `forecast` gives the same from each.
        forecaster, values = model.forecaster, frame.to_numpy()
        origins = np.arange(first - 1, len(frame) - steps)
        found = forecaster.predict([forecaster.series[0]._replace(values=values)], [origins], steps)
        public = model.forecast(steps, frame[: origins[-1] + 1])
        self.checks.that("the two calls differ", np.allclose(found[-1, :, :, 0], public))
        errors = found[..., 0] - values[origins[:, None] + np.arange(1, steps + 1)]
        mse, mae = np.mean(errors**2), np.abs(errors).mean()
        print(f"\nETTh1: MSE {mse:.4f}, MAE {mae:.4f}, {seconds:.1f} CPU s")
        self.checks.within("MSE on ETTh1", mse, high=0.365)

    def bikes(self) -> None:
        """Score the last 28 windows of 48 hours, with the calendar and the weather known."""
        frame, window = data.bikes(self.folder), pd.Timedelta(hours=48)
        end = frame.index[-1] - self.earlier * 28 * window
        cuts, hour = [end - back * window for back in range(28, 0, -1)], pd.Timedelta(hours=1)
        model, seconds = self.tune(frame[: cuts[0]], 48, columns="cnt", known=data.BIKE_INPUTS)
        future = frame[data.BIKE_INPUTS].asfreq("h").ffill()
        found = pd.concat(
            model.labelled(
                frame[:cut].reindex(future[:cut].index),
                steps=48,
                future=future[cut + hour : cut + window],
                level=80,
            ).dataframe()
            for cut in cuts
        ).join(frame.cnt.rename("actual"), how="inner")
        rmse = np.sqrt(np.mean((found.cnt - found.actual) ** 2))
        print(f"\nBike counts with known inputs: rmse {rmse:.1f}, {seconds:.1f} CPU s")
        self.checks.within("rmse on bike counts", rmse, high=74)
        self.cover_by_hour(
            found.actual.between(found.cnt_lo_80, found.cnt_hi_80).to_numpy(), found.index.hour
        )

    def rows(self) -> None:
        """Time `resweep.tune`, workers' start included, on a million minutes of made-up load."""
        rng, minutes = np.random.default_rng(0), np.arange(1_000_000)
        y = 50 + 10 * np.sin(minutes * np.pi / 720) + 0.02 * rng.normal(size=minutes.size).cumsum()
        frame = pd.DataFrame({"time": data.dates(y.size, "min"), "y": y + rng.normal(size=y.size)})
        many = data.competition(self.folder, "m3_monthly", self.earlier)[0]
        for name, table, steps, most in (
            ("1,000,000 rows", frame, 60, 60),
            ("1,428 series", many, 18, 30),
        ):
            with tempfile.TemporaryDirectory() as home:
                began = time.perf_counter()
                resweep.tune(table, steps, home=home, progress=False)
                print(f"\ntune on {name}: {(seconds := time.perf_counter() - began):.1f} s")
            self.checks.within(f"seconds for {name}", seconds, high=most)


def cutoffs(frame: pd.DataFrame, task: data.Single) -> range:
    return range(len(frame) - task.windows * task.steps, len(frame), task.steps)


def naive_error(frame: pd.DataFrame, task: data.Single) -> float:
    """Return the unit of MASE: the seasonal naive error on the rows before the test."""
    return float(frame.y[: cutoffs(frame, task)[0]].diff(task.seasons[0]).abs().mean())


def main() -> None:
    parts = ["files", "competitions", "transformers", "bikes", "rows", "peers"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    # With `choices`, Python 3.11 would refuse an empty list.
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--earlier", type=int, default=0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-reservoir", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part is called {', '.join(unknown)}; choose from {', '.join(parts)}")
    benchmark = Benchmark(options)
    with threadpool_limits(1):
        warm_up = pd.DataFrame({"time": data.dates(99, "D"), "y": np.sin(np.arange(99))})
        benchmark.tune(warm_up, 7)
        for part in options.parts or parts:
            getattr(benchmark, part)()
    benchmark.checks.finish()


if __name__ == "__main__":
    main()

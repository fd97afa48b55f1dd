"""The errors of filters whose members are default reservoirs, beside those of the true equations.

Prints the table of default reservoirs in docs/methods/assimilation.md, and fails if a figure is
out of bounds.
"""

from statistics import mean

from benchmarks.filtering.errors import measure
from benchmarks.harness import Checks, print_table, running_server

SEED = 2027
"""No default was chosen on this seed's trials."""
# The task, and the bound on the mean error.
ROWS = [
    ({"system": "lorenz63"}, 0.46),
    ({"system": "lorenz63", "data_noise_var": 2}, 0.8),
    ({"system": "lorenz96"}, 0.30),
    ({"system": "kitagawa"}, 2.8),
    ({"system": "linear"}, 0.8),
]


def rows(client, checks):
    for task, bound in ROWS:
        name = ", ".join(f"{key} {value}" for key, value in task.items())
        learned, exact = (
            measure(client, task | {"model": model}, {}, SEED)["rmse_analysis"]
            for model in ("reservoir", "equations")
        )
        checks.within(f"the error of {name}", mean(learned), high=bound)
        yield name, mean(learned), max(learned), mean(exact)


def main():
    checks = Checks()
    with running_server() as client:
        print_table(["Task", "Mean", "Worst", "Equations"], rows(client, checks))
    checks.finish()


if __name__ == "__main__":
    main()

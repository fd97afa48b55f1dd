"""CPU time of the short-term-memory rule, beside the same equations in plain numpy.

python -m benchmarks papers.short_term_speed
"""

import time

import numpy as np

from resweep_core.datasets.cue_episodes import schedule, steps_of
from resweep_core.models.short_term import initial_network, make_rule, train
from tests.short_term import equations

DELAY = 28


def best_seconds(work, *arguments):
    times = []
    for _ in range(5):
        began = time.process_time()
        work(*arguments)
        times.append(time.process_time() - began)
    return min(times)


def main():
    print("| hidden_units | µs a step | plain numpy | ratio |\n|---|---|---|---|")
    for units in (2, 5, 20):
        network = initial_network(units, 3.8, -0.65, 0.4, 0.1, np.random.default_rng(0))
        plain = [array.copy() for array in network]
        rule = make_rule(units, (1.25, 1.0), (0.3, 2.0), "full", 0.0)
        episodes = schedule("nand", [0, 1, 2, 3] * 50, DELAY, 0)
        ours = best_seconds(train, network, rule, episodes) / len(episodes)
        goals = equations.goals(2, 3, DELAY, np.zeros(steps_of(DELAY)))
        tau, eta = np.r_[[1.25] * units, 1.0], np.r_[[0.3] * units, 2.0]
        theirs = best_seconds(equations.episode, *plain, goals, 0, tau, eta, "full")
        scale = 1e6 / steps_of(DELAY)
        print(f"| {units} | {ours * scale:.2f} | {theirs * scale:.0f} | {theirs / ours:.0f} |")


if __name__ == "__main__":
    main()

"""How often the short-term-memory rule learns each function, measured by sweeps.

Prints the table of docs/methods/delayed-recognition.md, and fails if a count is out of bounds.
"""

from benchmarks.harness import Checks, print_table, running_server, sweep

SEEDS = 20
SIX = ["nand", "and", "or", "nor", "not", "order"]
ALL = [*SIX, "xor", "xnor"]
# Each study: its fields, its functions, and bounds on (functions, metric, least, most trials).
STUDIES = [
    (
        {},
        ALL,
        [
            (["nand"], "success", 13, 20),
            *(([function], "success", 18, 20) for function in SIX[1:]),
            (["xor"], "success", 0, 6),
            (["xnor"], "success", 0, 9),
        ],
    ),
    ({"init_cue": 0.75}, ALL, [(["xor"], "success", 15, 20), (["xnor"], "success", 15, 20)]),
    ({"init_cue": 0.75, "eta_hidden": 0}, ["xor", "xnor"], []),
    ({"noise_level": 0.25}, SIX, [(["and"], "success", 16, 20), (["or"], "success", 16, 20)]),
    ({"hidden_units": 5}, SIX, [(SIX, "success", 108, 120)]),
    ({"stop_early": False}, ["nand"], []),
    ({"stop_early": False, "noise_level": 0.25}, ["nand"], []),
    ({"init_self": 0}, SIX, [(SIX, "hold_100x", 0, 3)]),
    ({"eta_hidden": 0}, SIX, [(SIX, "success", 0, 3)]),
    ({"traces": "no_qr"}, SIX, [(SIX, "success", 0, 3)]),
    ({"traces": "p_only"}, SIX, [(SIX, "success", 0, 3)]),
]


def count(metrics, functions, metric):
    summaries = (metrics[function][metric] for function in functions)
    return round(sum(summary.mean * summary.n for summary in summaries))


def study(client, checks, fields, functions, bounds):
    spec = {
        "experiment": {"kind": "delayed_recognition", **fields},
        "space": {"function": {"values": functions}},
        "seeds": SEEDS,
    }
    metrics = {each.params["function"]: each.metrics for each in sweep(client, spec).candidates}
    name = ", ".join(f"`{path}: {value}`".lower() for path, value in fields.items()) or "defaults"
    for among, metric, least, most in bounds:
        found = count(metrics, among, metric)
        checks.within(f"{name}: {metric} of {' '.join(among)}", found, least, most)
    held, successes = (count(metrics, functions, metric) for metric in ("hold_100x", "success"))
    if not fields:
        checks.within("defaults: successes that hold", held, 0.9 * successes)
    cells = {
        function: f"{count(metrics, [function], 'success')} ({each['epochs'].median:g})"
        for function, each in metrics.items()
    }
    weight = metrics["nand"]["noise_weight"].median if "nand" in metrics else None
    return [name, *map(cells.get, ALL), f"{held}/{successes}", weight]


def main():
    checks = Checks()
    with running_server() as client:
        rows = (study(client, checks, *each) for each in STUDIES)
        print_table(["Setting", *ALL, "Held", "`noise_weight`"], rows)
    checks.finish()


if __name__ == "__main__":
    main()

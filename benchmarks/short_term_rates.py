"""How often the short-term-memory rule learns each function, measured by sweeps.

Prints the tables of docs/methods/delayed-recognition.md, and fails if a count is out of bounds.
"""

import sys
import tempfile

import resweep

SEEDS = 20
SIX = ["nand", "and", "or", "nor", "not", "order"]
FUNCTIONS = [*SIX, "xor", "xnor"]
SETTINGS = {
    "defaults": {},
    "hidden_units 5": {"hidden_units": 5},
    "init_cue 0.75": {"init_cue": 0.75},
    "init_cue 0.75, eta_hidden 0": {"init_cue": 0.75, "eta_hidden": 0},
    "stop_early false": {"stop_early": False},
    "noise_level 0.25": {"noise_level": 0.25},
    "noise_level 1": {"noise_level": 1},
    "init_self 0": {"init_self": 0},
    "eta_hidden 0": {"eta_hidden": 0},
    "traces no_qr": {"traces": "no_qr"},
    "traces p_only": {"traces": "p_only"},
}
# Setting, functions, metric, and the least and most trials in which it may be 1.
BOUNDS = [
    ("defaults", ["nand"], "success", 13, 20),
    *(("defaults", [function], "success", 18, 20) for function in SIX[1:]),
    ("defaults", ["xor"], "success", 0, 6),
    ("defaults", ["xnor"], "success", 0, 9),
    ("hidden_units 5", SIX, "success", 108, 120),
    *(("init_cue 0.75", [function], "success", 15, 20) for function in ("xor", "xnor")),
    *(("noise_level 0.25", [function], "success", 16, 20) for function in ("and", "or")),
    *((control, SIX, "success", 0, 3) for control in list(SETTINGS)[-3:]),
    ("init_self 0", SIX, "hold_100x", 0, 3),
]


def sweep(home, experiment, space):
    spec = {
        "experiment": {"kind": "delayed_recognition", **experiment},
        "space": space,
        "search": {"sampler": "grid"},
        "seeds": SEEDS,
    }
    return resweep.run(spec, home=home, progress=False)


def arm(fields):
    functions = {"function": {"values": FUNCTIONS}}
    return functions | {path: {"values": [value]} for path, value in fields.items()}


def main():
    with tempfile.TemporaryDirectory() as home:
        rates = sweep(home, {}, [arm(fields) for fields in SETTINGS.values()])
        noise = sweep(home, {"stop_early": False}, {"noise_level": {"values": [0, 0.25, 1]}})

    def metrics(setting, function):
        params = {"function": function, **SETTINGS[setting]}
        return next(each.metrics for each in rates.candidates if each.params == params)

    def count(setting, functions, metric):
        summaries = (metrics(setting, function)[metric] for function in functions)
        return round(sum(summary.mean * summary.n for summary in summaries))

    print(f"| Setting | {' | '.join(FUNCTIONS)} | Held |\n{'|---' * (len(FUNCTIONS) + 2)}|")
    for setting in SETTINGS:
        successes = [count(setting, [function], "success") for function in FUNCTIONS]
        held = f"{count(setting, FUNCTIONS, 'hold_100x')}/{sum(successes)}"
        print(f"| {setting} | {' | '.join(map(str, successes))} | {held} |")
    epochs = (f"{metrics('defaults', function)['epochs'].median:g}" for function in FUNCTIONS)
    print(f"| median epochs at the defaults | {' | '.join(epochs)} | |")

    print("\n| noise_level | median noise_weight | successes |\n|---|---|---|")
    for each in sorted(noise.candidates, key=lambda each: each.params["noise_level"]):
        weight, success = each.metrics["noise_weight"].median, each.metrics["success"].mean
        print(f"| {each.params['noise_level']} | {weight:.2f} | {success * SEEDS:.0f} |")

    usage = rates.sweep.usage
    print(
        f"\n{len(rates.candidates) * SEEDS:,} trials, {usage.train_steps:,} epochs: "
        f"{usage.busy_seconds:.0f} s of work, {usage.wall_seconds:.0f} s in all"
    )

    missed = [
        f"{setting}, {' '.join(functions)}: {metric} in {found}, not {least} to {most}"
        for setting, functions, metric, least, most in BOUNDS
        if not least <= (found := count(setting, functions, metric)) <= most
    ]
    if count("defaults", FUNCTIONS, "hold_100x") < 0.9 * count("defaults", FUNCTIONS, "success"):
        missed.append("defaults: under 90% of the successes hold at 100 times the delay")
    sys.exit("\n".join(missed) or 0)


if __name__ == "__main__":
    main()

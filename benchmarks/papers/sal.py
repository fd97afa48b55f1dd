"""The grids of the SAL paper's Figs. 2 and 3, run as sweeps and held to reference values."""

from benchmarks.harness import Checks, example, print_table, running_server, sweep

# Value: summed error with it as the radius, with it as SAL's target, and the radius after SAL.
# They come from two independent implementations of the paper.
REFERENCE = {
    0.2: (197, 196, 0.22),
    0.4: (179, 180, 0.43),
    0.6: (169, 162, 0.65),
    0.8: (117, 108, 0.86),
    1.0: (93, 94, 1.06),
}
RADIUS, TARGET = "reservoir.spectral_radius", "sal.target"


def medians(report, params):
    candidate = next(each for each in report.candidates if each.params == params)
    return {name: summary.median for name, summary in candidate.metrics.items()}


def main():
    checks = Checks()
    with running_server() as client:
        second, third = (sweep(client, example(f"sal-figure-{number}")) for number in (2, 3))

    rows = []
    for value in second.sweep.axes[TARGET]["values"]:
        scaled, grown = medians(second, {RADIUS: value}), medians(second, {TARGET: value})
        ours = (scaled["summed_error"], grown["summed_error"], grown["spectral_radius"])
        rows.append((value, *ours, grown["frozen_share"]))
        if theirs := REFERENCE.get(value):
            checks.within(f"error at radius {value}", ours[0], 0.85 * theirs[0], 1.15 * theirs[0])
            checks.within(f"error at target {value}", ours[1], 0.85 * theirs[1], 1.15 * theirs[1])
            checks.within(f"radius at target {value}", ours[2], theirs[2] - 0.03, theirs[2] + 0.03)
    print_table(["value", "as the radius", "as SAL's target", "radius after SAL", "frozen"], rows)

    rows = []
    for start in third.sweep.axes[RADIUS]["values"]:
        plain, grown = (
            medians(third, {RADIUS: start, "sal": sal}) for sal in (None, {"target": 1})
        )
        rows.append((start, plain["summed_error"], grown["summed_error"], grown["spectral_radius"]))
        checks.within(f"error after SAL from {start}", grown["summed_error"], 0.85 * 93, 1.15 * 93)
    print_table(["radius at the start", "no SAL", "SAL to 1.0", "radius after SAL"], rows)

    for report in (second, third):
        usage = report.sweep.usage
        print(
            f"{report.sweep.name}: {usage.wall_seconds:.0f} s, {usage.parallel_efficiency:.1%} busy"
        )
    checks.finish()


if __name__ == "__main__":
    main()

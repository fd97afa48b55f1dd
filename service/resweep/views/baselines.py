"""Compare the winner with the baselines, for the report and for the `winner` view."""

from typing import Literal, NamedTuple

from resweep.results import Best, Sweep
from resweep.views.free_run import at_least, share_at_cap

_SIGNIFICANCE = 0.05


class Standing(NamedTuple):
    outcome: Literal["ahead", "level", "behind", "unscored"]
    text: str


def baseline_scores(best: Best, metric: str) -> dict[str, float]:
    scores = {name: metrics.get(metric) for name, metrics in best.baselines.items()}
    return {name: score for name, score in scores.items() if score is not None}


def standing(sweep: Sweep, best: Best, metric: str) -> Standing | None:
    """Compare the winner with the best baseline. Return None if there is nothing to compare."""
    if (summary := (best.test or {}).get(metric)) is None:
        return None
    if (own := sweep.score_of(summary)) is None:
        if sweep.resolved_spec["experiment"].get("test_share") == 0:
            text = "The spec holds out no test data, and a winner's validation score is optimistic."
            return Standing("level", text)
        return Standing("unscored", "The winner has no score on test data: do not rely on it.")
    if not (baselines := baseline_scores(best, metric)):
        return None
    sign = 1 if sweep.metrics[metric] == "min" else -1
    name = min(baselines, key=lambda each: sign * baselines[each])
    is_of_free_runs = metric in ("valid_time", "valid_to_end")
    if is_of_free_runs and share_at_cap(best.test) == share_at_cap(best.baselines[name]) == 1:
        return Standing("level", f"The {name} baseline too is valid to the end of every free run.")
    lead = sign * (baselines[name] - own)
    scores = (
        f"{metric} {at_least(metric, best.baselines[name])}{baselines[name]:.4g} against "
        f"{f'a {sweep.aggregate} of ' * (summary.n > 1)}{at_least(metric, best.test)}{own:.4g}"
    )
    if lead <= 0:
        does = "wins" if lead < 0 else "does as well"
        others = [
            each for each in baselines if each != name and sign * (baselines[each] - own) <= 0
        ]
        also = "".join(
            f", and {baseline_name(each)} is no worse ({baselines[each]:.4g})" for each in others
        )
        settings = sweep.resolved_spec["experiment"] | best.candidate.params
        is_reservoir = settings.get("reservoir") is not None and not sweep.is_direct
        remark = ": this reservoir alone adds nothing" * is_reservoir
        if name == "linear" and _is_readout_alone(sweep):
            remark = ". Unlike this readout, it also reads earlier rows"
        text = f"The {baseline_name(name)} baseline {does} ({scores}){also}{remark}."
        return Standing("behind", text)
    nmse = sweep.score_of(best.test["nmse"]) if best.test and "nmse" in best.test else None
    if nmse is not None and nmse >= 1 and "persistence" not in baselines:
        # Where the targets drift, a useless model can stay ahead of the training mean throughout.
        text = "The winner has the better score, but explains none of the variance of the test data"
        return Standing("level", f"{text} (nmse {nmse:.4g}).")
    # The paired test is of errors, and says nothing about a valid time.
    p_values = {} if is_of_free_runs else baseline_scores(best, "p_value")
    paired = "paired over the test errors" + f", as a {sweep.aggregate} over seeds" * (
        summary.n > 1
    )
    if p_values and p_values[closest := max(p_values, key=p_values.__getitem__)] > _SIGNIFICANCE:
        return Standing(
            "level",
            f"The winner has the better score, but its lead over the {baseline_name(closest)} "
            f"baseline may be chance (p = {p_values[closest]:.2g}, {paired}).",
        )
    if not p_values and lead <= (summary.sd or 0):
        text = f"The {baseline_name(name)} baseline is as good, within the spread over seeds"
        return Standing("level", f"{text} ({scores}).")
    if at_least(metric, best.baselines[name]):
        text = f"The winner has the better score, but the {name} baseline's is only a lower bound"
        return Standing("level", f"{text} ({scores}).")
    if summary.n < (seeds := sweep.resolved_spec["confirm"]["seeds"]):
        text = f"The winner's lead rests on {summary.n:,} of {seeds:,} seeds"
        return Standing("level", f"{text}: the others gave no score.")
    which = "the baseline" if len(baselines) == 1 else "every baseline"
    evidence = f" (p ≤ {max(p_values.values()):.2g}, {paired})" if p_values else ""
    return Standing("ahead", f"The winner beats {which}{evidence}.")


def _is_readout_alone(sweep: Sweep) -> bool:
    experiment = sweep.resolved_spec["experiment"]
    return sweep.kind == "regression" and not (experiment["reservoir"] or experiment.get("ngrc"))


def baseline_name(baseline: str) -> str:
    return baseline.replace("_", " ")

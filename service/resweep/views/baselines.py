"""Compare the winner with the baselines, for the report and for the `winner` view."""

from typing import Literal, NamedTuple

from resweep.results import Best, Sweep
from resweep.views.free_run import share_at_cap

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
        return Standing("unscored", "The winner has no score on test data: do not rely on it.")
    if not (baselines := baseline_scores(best, metric)):
        return None
    sign = 1 if sweep.metrics[metric] == "min" else -1
    name = min(baselines, key=lambda each: sign * baselines[each])
    if (
        metric == "valid_time"
        and share_at_cap(best) == best.baselines[name].get("valid_to_end") == 1
    ):
        return Standing("level", f"The {name} baseline too is valid to the end of every free run.")
    lead = sign * (baselines[name] - own)
    scores = f"{metric} {baselines[name]:.4g} against a {sweep.aggregate} of {own:.4g}"
    if lead <= 0:
        does = "wins" if lead < 0 else "does as well"
        others = [
            each for each in baselines if each != name and sign * (baselines[each] - own) <= 0
        ]
        also = "".join(
            f", and {_named(each)} is no worse ({baselines[each]:.4g})" for each in others
        )
        remark = "" if sweep.is_direct else ": this reservoir alone adds nothing"
        if name == "linear" and _is_readout_alone(sweep):
            remark = ". Unlike this readout, it also reads earlier rows"
        text = f"The {_named(name)} baseline {does} ({scores}){also}{remark}."
        return Standing("behind", text)
    # The paired test is of errors, and says nothing about a valid time.
    p_values = baseline_scores(best, "p_value") if metric != "valid_time" else {}
    if p_values and p_values[closest := max(p_values, key=p_values.__getitem__)] > _SIGNIFICANCE:
        return Standing(
            "level",
            f"The winner has the better score, but its lead over the {_named(closest)} baseline "
            f"may be chance (p = {p_values[closest]:.2g}, paired over the test errors).",
        )
    if not p_values and lead <= (summary.sd or 0):
        return Standing(
            "level", f"The {name} baseline is as good, within the spread over seeds ({scores})."
        )
    which = "the baseline" if len(baselines) == 1 else "every baseline"
    evidence = (
        f" (p ≤ {max(p_values.values()):.2g}, paired over the test errors)" if p_values else ""
    )
    return Standing("ahead", f"The winner beats {which}{evidence}.")


def _is_readout_alone(sweep: Sweep) -> bool:
    experiment = sweep.resolved_spec["experiment"]
    return sweep.kind == "regression" and not (experiment["reservoir"] or experiment.get("ngrc"))


def _named(baseline: str) -> str:
    return baseline.replace("_", " ")

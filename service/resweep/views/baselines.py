"""How the winner stands against the baselines, for the report and for the `winner` view."""

from typing import Literal, NamedTuple

from resweep.results import Best, Sweep


class Standing(NamedTuple):
    outcome: Literal["ahead", "level", "behind", "unscored"]
    text: str


def baseline_scores(best: Best, metric: str) -> dict[str, float]:
    scores = {name: metrics.get(metric) for name, metrics in best.baselines.items()}
    return {name: score for name, score in scores.items() if score is not None}


def standing(sweep: Sweep, best: Best, metric: str) -> Standing | None:
    """Against the best baseline. None without a test of that metric, or without a baseline."""
    if (summary := (best.test or {}).get(metric)) is None:
        return None
    if (own := sweep.score_of(summary)) is None:
        return Standing("unscored", "The winner has no score on test data: do not rely on it.")
    if not (rivals := baseline_scores(best, metric)):
        return None
    sign = 1 if sweep.metrics[metric] == "min" else -1
    name = min(rivals, key=lambda each: sign * rivals[each])
    lead = sign * (rivals[name] - own)
    scores = f"{metric} {rivals[name]:.4g} against a {sweep.aggregate} of {own:.4g}"
    if lead <= 0:
        does = "wins" if lead < 0 else "does as well"
        others = [each for each in rivals if each != name and sign * (rivals[each] - own) <= 0]
        also = "".join(f", and {each} is no worse ({rivals[each]:.4g})" for each in others)
        text = f"The {name} baseline {does} ({scores}){also}: this reservoir alone adds nothing."
        return Standing("behind", text)
    if lead <= (summary.sd or 0):
        return Standing(
            "level", f"The {name} baseline is as good, within the spread over seeds ({scores})."
        )
    which = "the baseline" if len(rivals) == 1 else "every baseline"
    return Standing("ahead", f"The winner beats {which}.")

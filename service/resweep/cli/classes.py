"""Print the cases of a classification, and what its winner confuses."""

from resweep.cli.terminal import print_table, say
from resweep.client.client import Client
from resweep.results import Sweep
from resweep_core.wording import counted, listed

_MAX_CLASSES = 16
_MAX_PAIRS = 10


def print_cases(sweep: Sweep) -> None:
    assert sweep.data is not None
    data, experiment = sweep.data, sweep.resolved_spec["experiment"]
    lengths = " to ".join(f"{steps:,}" for steps in sorted({data["shortest"], data["longest"]}))
    channels = listed(data["inputs"], len(data["inputs"]))
    say(f"Classifying {counted(data['cases'], 'case')} of {lengths} steps, from {channels}.")
    sizes = (f"{name} ({count:,})" for name, count in data["classes"])
    say(f"Classes in {data['targets'][0]}: {listed(sizes, len(data['classes']), _MAX_CLASSES)}.")
    if share := experiment["test_share"]:
        how = "stratified by class" if experiment["group"] is None else "in whole groups"
        say(f"About {share:.0%} are held out for the test, {how}. The model is then fitted on all.")


def print_confusion(client: Client, sweep: Sweep) -> None:
    """Print the whole matrix, or for many classes its largest errors."""
    if not (sweep.kind == "classification" and sweep.has_model):
        return
    from resweep_core.models.base import read_about

    about = read_about(client.download(sweep, "model"))
    names, found = list(map(str, about["classes"])), about["confusion"]
    rows = list(zip(names, found["counts"], strict=True))
    say()
    if len(names) <= _MAX_CLASSES:
        say(f"Confusion matrix of the model's seed, on {found['part']} data", "bold")
        print_table(("true \\ predicted", *names), [(name, *counts) for name, counts in rows])
        return
    errors = [
        (true, predicted, count)
        for true, counts in rows
        for predicted, count in zip(names, counts, strict=True)
        if count and predicted != true
    ]
    say(f"The commonest confusions of the model's seed, on {found['part']} data", "bold")
    print_table(("true", "predicted", "cases"), sorted(errors, key=lambda e: -e[2])[:_MAX_PAIRS])

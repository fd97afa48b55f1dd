"""The checks of a spec that go beyond the types of its fields."""

from collections.abc import Callable, Iterator

from resweep_core.errors import InputError
from resweep_core.kinds.function import Function
from resweep_core.search import fields
from resweep_core.search.dimensions import Choice, is_number
from resweep_core.search.problems import Problem, problems_of, refuse
from resweep_core.search.settings import Axis
from resweep_core.search.space import Params, Space, Subspace, is_whole
from resweep_core.search.spec import Spec
from resweep_core.search.strategy import discard_of, sampler_of


def check(spec: Spec) -> None:
    """Raise SpecError if the spec is invalid. Each group of checks relies on those before it."""
    refuse([*_metric_problems(spec), *_axis_problems(spec), *_default_problems(spec)])
    refuse(_average_problems(spec))
    space = spec.search_space()
    refuse(_sampler_problems(spec, space))
    refuse(impossible_values(spec, space, space.canonicalize))
    refuse(
        [*_unused_axes(spec, space), *_absent_metrics(spec, space), *_task_problems(spec, space)]
    )


def swept_task_fields(space: Space) -> list[str]:
    """List the swept fields that change the task. A sweep that has any has no winner."""
    examples = list(space.examples())
    return [
        path
        for path in sorted(space.base.task_fields)
        if any(fields.value_at(e, path) != fields.value_at(examples[0], path) for e in examples)
    ]


def impossible_values(
    spec: Spec, space: Space, attempt: Callable[[Params], object]
) -> list[Problem]:
    """Find the values for which `attempt` raises InputError, whatever the other fields are.

    A value that fails only in some combinations is accepted, and those candidates fail later.
    """
    problems = []
    for where, subspace in zip(_subspace_paths(spec), space.subspaces, strict=True):
        if errors := _errors_if_all_fail(attempt, iter(subspace.sample)):
            problems += [_at_spec_path(problem, where, subspace) for problem in errors]
            continue
        for each in subspace.dimensions:
            for value in each.extremes:
                for path, message in _errors_if_all_fail(
                    attempt, subspace.around(each.path, value)
                ):
                    cause = message if path == each.path else str(Problem(path, message))
                    problems.append(Problem(f"{where}.{each.path}", f"{value!r:.80}: {cause}"))
    return problems


def _errors_if_all_fail(
    attempt: Callable[[Params], object], points: Iterator[Params]
) -> list[Problem]:
    problems: list[Problem] = []
    for point in points:
        try:
            attempt(point)
        except InputError as error:
            problems = problems or problems_of(error)
        else:
            return []
    return problems


def _at_spec_path(problem: Problem, where: str, subspace: Subspace) -> Problem:
    """Attach a problem to the path in the spec that gave the experiment its value."""
    path, message = problem
    for each in subspace.dimensions:
        if fields.covers(each.path, path):
            return Problem(f"{where}.{path}", message)
        if fields.covers(path, each.path):
            return Problem(f"{where}.{each.path}", message)
    return Problem(f"experiment.{path}".removesuffix("."), message)


def _subspace_paths(spec: Spec) -> list[str]:
    if isinstance(spec.space, list):
        return [f"space.{index}" for index in range(len(spec.space))]
    return ["space"]


def _metric_problems(spec: Spec) -> Iterator[Problem]:
    known = spec.experiment.directions
    for path, name in spec.named_metrics.items():
        if name not in known and not isinstance(spec.experiment, Function):
            message = f"should be one of this kind's metrics ({', '.join(known)})"
            hint = fields.suggestion(name, known) or ", or one that a loaded plugin registers"
            yield Problem(path, message + hint)
    if (discard := spec.search.discard) and len(discard.thresholds) != len(discard.shares):
        counts = f"{len(discard.thresholds)} values for {len(discard.shares)} stages"
        yield Problem("search.discard.threshold", f"has {counts}, the full training included")


def _absent_metrics(spec: Spec, space: Space) -> Iterator[Problem]:
    """Refuse a metric that the search needs but no candidate would measure."""
    for path, name in spec.named_metrics.items():
        reasons = [experiment.absent_metrics().get(name) for experiment in space.examples()]
        if all(reasons):
            yield Problem(path, f"{name} is not measured here: {reasons[0]}")


def _axis_problems(spec: Spec) -> Iterator[Problem]:
    if isinstance(spec.experiment, Function):  # It takes any parameters.
        return
    for where, subspace in zip(_subspace_paths(spec), spec.subspaces, strict=True):
        for path, axis in subspace.items():
            if message := _path_error(spec, path, subspace) or _axis_error(spec, path, axis):
                yield Problem(f"{where}.{path:.200}", message)


def _default_problems(spec: Spec) -> Iterator[Problem]:
    kind = type(spec.experiment)
    for path in spec.defaults:
        if path.count(".") != 1 or not fields.types_at(kind, path):
            hint = fields.suggestion(path, fields.all_paths([kind]))
            yield Problem(f"defaults.{path:.200}", f"is no field of a section of this kind{hint}")


def _average_problems(spec: Spec) -> Iterator[Problem]:
    if spec.confirm and spec.confirm.average > 1 == spec.experiment.budget().average:
        yield Problem("confirm.average", "the models of this experiment cannot be averaged")


def _path_error(spec: Spec, path: str, subspace: dict[str, Axis]) -> str | None:
    experiment = spec.experiment
    if path == "kind":
        return "cannot be swept: run one sweep for each kind"
    if not fields.types_at(type(experiment), path):
        known = fields.all_paths([type(experiment)])
        return "is no field of this kind" + fields.suggestion(path, known)
    section = path.rpartition(".")[0]
    turned_off = fields.is_set(experiment, section) and fields.value_at(experiment, section) is None
    if turned_off and not any(fields.covers(swept, section) for swept in subspace):
        return f"does nothing, since {section} is null"
    return None


def _axis_error(spec: Spec, path: str, axis: Axis) -> str | None:
    options = set(fields.types_at(type(spec.experiment), path))
    if axis.values is None and not options & {int, float}:
        return "is not a number, so it takes values and not a range"
    given = [value for value in axis.values or (axis.low, axis.high) if value is not None]
    if options <= {int, float}:
        whole = is_whole(spec.experiment, path)
        for value in given:
            if not is_number(value) or (whole and isinstance(value, float) and value % 1):
                return f"takes {'whole ' * whole}numbers, not {value!r:.80}"
    return None


def _sampler_problems(spec: Spec, space: Space) -> Iterator[Problem]:
    sampler = sampler_of(spec.search, space)
    if sampler == "grid" and (spec.search.rounds or 1) > 1:
        yield Problem("search.rounds", "a grid takes every point once, in one round")
    if sampler != "grid" and len(space.subspaces) > 1:
        yield Problem("space", f"only a grid takes a list of maps, and the sampler is {sampler}")
    for where, subspace in zip(_subspace_paths(spec), space.subspaces, strict=True):
        for each in subspace.dimensions:
            path = f"{where}.{each.path}"
            if sampler == "grid" and each.size == float("inf"):
                yield Problem(path, "a grid needs values, or points beside low and high")
            sections = isinstance(each, Choice) and any(isinstance(v, dict) for v in each.values)
            if sampler != "grid" and sections:
                yield Problem(path, f"only a grid takes sections, and the sampler is {sampler}")


def _unused_axes(spec: Spec, space: Space) -> Iterator[Problem]:
    """Refuse axes that are ignored at every point of their subspace."""
    for where, subspace in zip(_subspace_paths(spec), space.subspaces, strict=True):
        unused = {each.path: "its section is null" for each in subspace.dimensions}
        for params, experiment in space.canonical_examples(subspace):
            ignored = experiment.ignored_fields().items()
            unused = {
                path: next((why for outer, why in ignored if fields.covers(outer, path)), reason)
                for path, reason in unused.items()
                if path not in params
            }
            if not unused:
                break
        for path, reason in unused.items():
            yield Problem(f"{where}.{path}", f"does nothing here: {reason}")


def _task_problems(spec: Spec, space: Space) -> Iterator[Problem]:
    sampler = sampler_of(spec.search, space)
    is_study = sampler == "grid" and discard_of(spec.search, sampler) is None
    for task_field in swept_task_fields(space):
        if not is_study:
            message = "changes the task and not the model, so only a grid without discard sweeps it"
            yield Problem(_axis_path(spec, task_field), message)
        elif spec.confirm and "confirm" in spec.model_fields_set:
            message = f"has no winner to confirm, since the swept {task_field} changes the task"
            yield Problem("confirm", message)


def _axis_path(spec: Spec, field: str) -> str:
    related = (
        f"{where}.{path}"
        for where, subspace in zip(_subspace_paths(spec), spec.subspaces, strict=True)
        for path in subspace
        if fields.covers(field, path) or fields.covers(path, field)
    )
    return next(related, "space")

"""Prepare a sweep of a user's function, which stays in this process and its workers."""

import inspect
import json
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import cloudpickle

from resweep.client.errors import InvalidInputError
from resweep.client.fingerprint import fingerprint, unwrapped
from resweep.client.inputs import as_json
from resweep.results import Sweep
from resweep_core import registry
from resweep_core.discovery import Plugin
from resweep_core.errors import InputError
from resweep_core.search.extension import changed

if TYPE_CHECKING:
    from resweep.client.client import Client

logger = logging.getLogger(__name__)

TrialFunction = Callable[..., object]


def function_spec(spec: Mapping[str, Any], function: TrialFunction) -> dict[str, Any]:
    """Return the spec with an `experiment` that stands for the function."""
    if "experiment" in spec:
        raise InvalidInputError("experiment: leave it out, since the function takes its place")
    if (direction := spec.get("direction", "min")) not in ("min", "max"):
        raise InvalidInputError(f"direction: should be 'min' or 'max', not {direction!r:.80}")
    named = unwrapped(function)
    experiment = {
        "kind": "function",
        "name": getattr(named, "__name__", type(named).__name__),
        "takes_share": _takes_share(function),
        "digest": fingerprint(function),
        "direction": direction,
    }
    if isinstance(objective := spec.get("objective"), str):
        experiment["objective"] = objective
    rest = {name: value for name, value in spec.items() if name != "direction"}
    return {"experiment": experiment, **rest}


@contextmanager
def registered_function(
    spec: Mapping[str, Any], function: TrialFunction
) -> Iterator[dict[str, Any]]:
    """Let this process run the function for as long as the block lasts. Yields its full spec."""
    content = _pickled(function)
    spec = function_spec(spec, function)
    name, digest = spec["experiment"]["name"], spec["experiment"]["digest"]
    with registry.registered("functions", digest, content, Plugin(name, "")):
        yield spec


def start_or_resume(client: "Client", spec: Mapping[str, Any]) -> Sweep:
    """Go on with the latest unfinished sweep of this spec and function, or else start one."""
    from resweep_core.search.parsing import parse_spec

    try:
        wanted = parse_spec(json.loads(as_json(spec))).document()
    except InputError:
        return client.submit(spec)  # The service refuses it as it does any other spec.
    digest = wanted["experiment"].pop("digest")
    unfinished = [
        (sweep.spec["experiment"].pop("digest", None), sweep)
        for sweep in client.sweeps(["queued", "running", "paused"])
    ]
    alike = [(own, sweep) for own, sweep in unfinished if sweep.spec == wanted]
    for own, sweep in alike:
        if own == digest:
            return client.resume(sweep)
    if alike:
        logger.warning(
            "The unfinished sweep %s has this spec, but the function or a value that it reads "
            "has changed since. A new sweep starts, so that no results are mixed.",
            alike[0][1].id,
        )
    return client.submit(spec)


def extend_or_resume(
    client: "Client", old: Sweep, changes: Mapping[str, Any], digest: str
) -> Sweep:
    """Go on with an unfinished extension that has these changes, or else start one."""
    if old.spec["experiment"].get("digest") != digest:
        raise InvalidInputError(
            f"trial: sweep {old.id} did not run this function, or the function or a value that "
            "it reads has changed since. Start a new sweep, so that no results are mixed"
        )
    wanted = changed(old.spec, json.loads(as_json(changes)))
    for sweep in client.sweeps(["queued", "running", "paused"]):
        if sweep.extends == old.id and sweep.spec == wanted:
            return client.resume(sweep)
    return client.extend(old, changes)


def _pickled(function: TrialFunction) -> bytes:
    """Pickle by value what it uses of its module, whose file may have changed or be a script."""
    module = inspect.getmodule(unwrapped(function))
    with ExitStack() as stack:
        if module and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return bytes(cloudpickle.dumps(function))
        except Exception as error:
            raise InvalidInputError(
                f"trial: the function cannot be sent to the workers ({error}). Create what it "
                "uses, such as a lock or an open file, inside the function"
            ) from error


def _takes_share(function: TrialFunction) -> bool:
    try:
        signature = inspect.signature(function)
        share = {"share": 1.0} if "share" in signature.parameters else {}
        signature.bind({}, 0, **share)
    except (TypeError, ValueError) as error:
        message = f"trial: expected a function of (params, seed) or (params, seed, share): {error}"
        raise InvalidInputError(message) from error
    return bool(share)

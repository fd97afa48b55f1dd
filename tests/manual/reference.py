"""Writes docs/spec.md from the spec's models: `python -m tests.manual.reference`."""

import re

from resweep_core.kinds.base import KINDS, Experiment
from resweep_core.kinds.series.experiment import SeriesExperiment
from resweep_core.models.esn.settings import Connectivity
from resweep_core.search.fields import alternatives, is_section
from resweep_core.search.spec import Spec
from tests.manual.pages import ROOT, anchor

PAGE = ROOT / "docs" / "spec.md"

_INTRODUCTION = """\
<!-- Written from the models by `python -m tests.manual.reference`. Edit their docstrings. -->
# The spec

A spec is YAML or JSON. An unknown field, or a value out of range, is refused at submission with
its path. Where the default is shown as –, the last column says what happens without the field.
[How the search works](search.md) explains the search's fields, and `resweep schema` prints them all
[for an editor](command-line.md#completion-in-an-editor)."""

_SHARED = (SeriesExperiment, Connectivity)
"""Their fields are listed once, and under a subclass only where it changes them."""
_TITLES = {
    "Spec": "The sweep",
    "Axis": "An axis",
    "SearchSettings": "`search`",
    "Discard": "`search.discard`",
    "Bounds": "Bounds",
    "Confirm": "`confirm`",
    "SeriesExperiment": "Every series kind",
    "DataSource": "`data`",
    "Connectivity": "Every `reservoir`",
    "Reservoir": "`reservoir` of a series kind",
    "RateNetwork": "`reservoir` of `pattern`",
    "MemberReservoir": "`reservoir` of `assimilation`",
    "Local": "`reservoir.local`",
    "MatrixSource": "`reservoir.weights`",
    "Ngrc": "`ngrc`",
    "MemberNgrc": "`ngrc` of `assimilation`",
    "Sal": "`sal`",
    "Readout": "`readout` of a series kind",
    "PatternReadout": "`readout` of `pattern`",
    "MemberReadout": "`readout` of `assimilation`",
    "ForecasterSettings": "`forecaster`",
    "MemberSettings": "A member",
    "RingBank": "`reservoir` of `classification`",
    "CasesForTest": "`test`",
    "FilterSettings": "`filter`",
}
_METRICS_PAGES = {
    "Narma": "your-data.md#how-the-score-stays-honest",
    "Regression": "your-data.md#how-the-score-stays-honest",
    "Forecast": "your-data.md#how-the-score-stays-honest",
    "MemoryCapacity": "methods/reservoir.md",
    "Classification": "classification.md#the-score",
    "Pattern": "methods/pattern.md#metrics",
    "Assimilation": "methods/assimilation.md",
    "DelayedRecognition": "methods/delayed-recognition.md#metrics",
}
_TYPES = {"integer": "integer", "number": "number", "string": "text", "boolean": "true or false"}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_KINDS = list(KINDS.values())


def reference():
    series = [kind for kind in _KINDS if issubclass(kind, SeriesExperiment)]
    kinds = [SeriesExperiment, *series, *(kind for kind in _KINDS if kind not in series)]
    sections = {Connectivity, *(section for kind in _KINDS for section in _sections_in(kind))}
    search = set(_sections_in(Spec)) - {Experiment}
    parts = [_INTRODUCTION, _describe(Spec, "##")]
    for title, models in (
        ("The search", sorted(search, key=_place)),
        ("Kinds", kinds),
        ("Sections of an experiment", sorted(sections, key=_place)),
    ):
        parts += [f"## {title}", *(_describe(model, "###") for model in models)]
    return "\n\n".join(parts) + "\n"


def _place(model):
    return [*_TITLES, model.__name__].index(model.__name__), model.__name__


def _sections_in(model):
    for field in model.model_fields.values():
        options = alternatives(field.annotation)
        for option in options:
            if is_section(option):
                yield option
                yield from _sections_in(option)
            else:
                for item in getattr(option, "__args__", ()):
                    options += alternatives(item)


def _describe(model, level):
    schema = model.model_json_schema()
    fields = {name: field for name, field in schema["properties"].items() if name != "kind"}
    text = [_one_line(schema.get("description", ""))]
    for base in _SHARED:
        if model is not base and issubclass(model, base):
            shared = base.model_json_schema()["properties"]
            fields = {name: field for name, field in fields.items() if field != shared.get(name)}
            text.append(f"It has the fields of {_link(base.__name__)}, and these:")
    rows = [_row(name, field, schema) for name, field in fields.items()]
    table = ["| Field | Type and range | Default | Meaning |", "|---|---|---|---|", *rows]
    parts = [f"{level} {_title(model.__name__)}", " ".join(text), "\n".join(table)]
    return "\n\n".join([*parts, _metrics(model)] if model in _KINDS else parts)


def _row(name, field, schema):
    options = _options(field)
    sections = [schema["$defs"][_referred(each)] for each in options if "$ref" in each]
    meaning = _one_line(field.get("description") or sections[0]["description"].split(". ")[0])
    required = name in schema.get("required", ())
    default = "required" if required else _default(field.get("default"))
    return f"| `{name}` | {_type(field)} | {default} | {meaning.rstrip('.')} |"


def _metrics(kind):
    lines = [
        f"| {word} | {', '.join(f'`{name}`' for name in names)} |"
        for direction, word in (("min", "lower"), ("max", "higher"))
        if (names := [name for name, better in kind.metrics.items() if better == direction])
    ]
    page = _METRICS_PAGES.get(kind.__name__)
    header = f"| Better | [Metrics]({page}) |" if page else "| Better | Metrics |"
    return "\n".join([header, "|---|---|", *lines])


def _options(field):
    members = field.get("anyOf") or field.get("oneOf")
    if members is None:
        return [] if field.get("type") == "null" else [field]
    return [option for member in members for option in _options(member)]


def _type(field, between="<br>or "):
    options = _options(field)
    return (", " if len(options) > 3 else between).join(map(_option, options))


def _option(option):
    if "$ref" in option:
        return "any value" if _referred(option) == "JsonValue" else _link(_referred(option))
    if "const" in option or "enum" in option:
        return ", ".join(map(_default, option.get("enum") or [option["const"]]))
    if option["type"] == "object":
        return f"map to {_type(option['additionalProperties'])}"
    if option["type"] == "array":
        most = f" (up to {option['maxItems']:,})" if "maxItems" in option else ""
        return f"list{most} of {_type(option['items'], ' or ')}"
    words = _TYPES[option["type"]]
    if "maxLength" in option:
        return f"{words} of up to {option['maxLength']} characters"
    if "minimum" in option and "maximum" in option:
        if option["minimum"] == option["maximum"]:
            return _number(option["minimum"])
        return f"{words} {_number(option['minimum'])} to {_number(option['maximum'])}"
    bounds = [f"{sign} {_number(option[key])}" for key, sign in _BOUNDS.items() if key in option]
    return f"{words} {' and '.join(bounds)}".strip()


def _default(value):
    if isinstance(value, dict):
        return "its defaults"
    if isinstance(value, bool | str):
        return f"`{str(value).lower()}`"
    if isinstance(value, list) and value:
        return f"`[{', '.join(value)}]`"
    return "–" if value in (None, []) else _number(value)


def _number(value):
    if value == 2**63 - 1:
        return "2⁶³ − 1"
    if isinstance(value, int):
        return f"{value:,}"
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.4g}")


def _title(name):
    kinds = {kind.__name__: kind.model_fields["kind"].annotation.__args__[0] for kind in _KINDS}
    return f"`{kinds[name]}`" if name in kinds else _TITLES.get(name, name)


def _link(name):
    title = _title(name)
    words = title if title.startswith("`") else title[0].lower() + title[1:]
    return f"[{words}](#{anchor(title)})"


def _referred(option):
    return option["$ref"].rpartition("/")[2]


def _one_line(text):
    return " ".join(text.split()).replace("|", r"\|")


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")

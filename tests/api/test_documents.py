"""Specs are read as YAML 1.2."""

import math

import pytest

from resweep.documents import read_yaml
from resweep_core.errors import InputError


def test_plain_values_have_the_types_of_yaml_1_2():
    values = {
        "1e-8": 1e-8,
        "1.": 1.0,
        "-.5": -0.5,
        "-.inf": -math.inf,
        "010": 10,
        "0o17": 15,
        "0x1F": 31,
        "1_000": 1000,
        "True": True,
        "~": None,
        **{text: text for text in ("no", "on", "1:30", "2024-01-02", "1e", "=", r"C:\a.csv")},
    }
    assert repr(read_yaml(f"[{', '.join(values)}]".encode())) == repr(list(values.values()))


def test_anchors_merge_and_may_be_defined_again():
    text = b"[&a {x: 1}, &a {x: 2, y: 3}, {<<: *a, y: 4}]"
    assert read_yaml(text)[2] == {"x": 2, "y": 4}


def test_an_error_gives_its_whole_cause():
    with pytest.raises(InputError, match=r"line 2: expected a single document.*found another"):
        read_yaml(b"a: 1\n---\nb: 2")

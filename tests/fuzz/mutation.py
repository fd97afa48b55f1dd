"""Seeded damage to text, bytes, JSON and arrays."""

import re

import numpy as np

LONGEST = 2_000_000
TOKENS = [
    *(bytes([each]) for each in b"\n\r\t,;:|\"'#%@?<>=!-+. \0\xff"),
    *b"NaN inf -1e308 1e308 1e999 1e-320 0 -200 99999999999999999999 true false 24:00".split(),
    *b"0001-01-01 9999-12-31 2262-04-12 2024-02-30 1/2/3 T23:59:60 +14:00 Z Mar".split(),
    *(text.encode() for text in ("é", "٣", "²", "\ufeff", "\u2028", "\U0001f600")),
    *(b"\n@classLabel true", b"\n@data\n", b"\n@", b"params.", b"metrics."),
]
VALUES = [None, True, 0, -1, 1, 3, 10**5, 10**9, 2**63, 1e308, float("nan"), "", "x", [], [[]], {}]


def damaged_bytes(rng, content):
    for _ in range(rng.choice([1, 1, 1, 1, 2, 5])):
        # Headers are at the start of a file, and directories at its end.
        near = min(len(content), rng.randrange(150))
        at = rng.choice([near, len(content) - near, rng.randint(0, len(content))])
        end, token = at + rng.choice([0, 0, 1, 1, 4, 10, 60, 10**6]), rng.choice(TOKENS)
        other = rng.randint(0, len(content))
        if (kind := rng.random()) < 0.4 and (words := re.findall(rb"[\w.+-]+", content)):
            # Replacing a whole cell or value keeps the structure, and so reaches further.
            word, new = rng.choice(words), rng.choice([token, rng.choice(words), b""])
            content = content.replace(word, new, rng.choice([1, -1]))
        elif kind < 0.5:
            content = content.replace(content[at : at + rng.randint(1, 3)] or b",", token)
        else:
            copied = content[other : other + rng.randrange(80)]
            new = [b"", token, token, token * 300, copied, rng.randbytes(min(end - at, 10))]
            content = content[:at] + rng.choice(new) + content[end:]
        content = content[:LONGEST]
    return content


def damaged_json(rng, node):
    """Return a copy in which one value, at any depth, is replaced or missing."""
    if not isinstance(node, dict | list) or not node or rng.random() < 0.05:
        return rng.choice(VALUES)
    node = node.copy()
    key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
    if rng.random() < 0.1:
        del node[key]
    else:
        node[key] = damaged_json(rng, node[key])
    return node


def damaged_array(rng, array):
    flat = array.flatten()
    if flat.size:
        extremes = [np.nan, np.inf, 1e30] if flat.dtype.kind == "f" else [np.iinfo("i4").max]
        flat[rng.randrange(flat.size)] = np.array(rng.choice([0, -1, 5000, *extremes]))
    return rng.choice(
        [
            *[flat.reshape(array.shape)] * 4,
            *(np.atleast_1d(array)[:cut] for cut in (0, -1)),
            np.atleast_1d(array)[..., 1:],
            np.tile(array, 2),
            array.T,
            array[None],
            array.astype(rng.choice(["i1", "u8", "f2", ">f8", "U3", bool, complex])),
            np.zeros((rng.choice([1000, 10**12]), 0)),
        ]
    )

"""ARFF, and what Weka, MEKA and KEEL declare in it."""

import re

import numpy as np

from hwnn.data import files
from hwnn.data.sheet import Column, Sheet, Text, places_named
from hwnn.errors import InputError

_ATTRIBUTE = re.compile(r"""(?im)^[ \t]*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)[ \t]*(.*)$""")
_KEEL_ROLES = re.compile(r"(?im)^[ \t]*@(input|output)s?\b(.*)$")
_KEEL_RANGE = re.compile(r"(?i)(real|integer)\s*\[")
_MEKA_LABELS = re.compile(r"""(?m)^[ \t]*@(?i:relation)\b.*?[\s:'"]-C[ \t]+(-?\d+)""")
_ROW_WEIGHT = re.compile(r"(?m),[ \t]*\{[ \t]*([-+.\deE]+)[ \t]*\}[ \t]*(%.*)?$")
_UNLABELED = re.compile(r"(?m)(^|,)[ \t]*unlabeled[ \t]*(?=,|$)")


def read_arff(text: str) -> Sheet:
    import arff

    parts = re.split(r"(?im)^[ \t]*@data\b.*$", re.sub(r"\r\n?", "\n", text), maxsplit=1)
    if len(parts) < 2:
        raise InputError("It starts as ARFF, but has no @data line.")
    declared, body = parts
    attributes = _ATTRIBUTE.findall(declared)
    if _KEEL_ROLES.search(declared) or any(_KEEL_RANGE.match(kind) for _, kind in attributes):
        body = _UNLABELED.sub(r"\1?", body)  # in KEEL's semi-supervised sets
    body = _without_weights(body).replace("<null>", "?")
    head = _ATTRIBUTE.sub(_plain_attribute, _KEEL_ROLES.sub("", declared))
    head = re.sub(r"(?im)^[ \t]*@relation.*$", "@relation data", head)
    files.check_size(body.count("\n") * len(attributes) * 8)  # rows may be sparse
    try:
        content = arff.loads(f"{head}@data{body}")
    except arff.ArffException as error:
        raise InputError(f"It is not valid ARFF. {error}") from None
    names = [name for name, _ in content["attributes"]]
    kinds = [kind for _, kind in content["attributes"]]
    values = np.array(content["data"], object).reshape(-1, len(names))
    columns: list[Column] = [
        column.astype(np.float64) if kind == "NUMERIC" else Text.of(column)
        for kind, column in zip(kinds, values.T, strict=True)
    ]
    nominal = frozenset(j for j, kind in enumerate(kinds) if isinstance(kind, list))
    labels, unused = _roles(declared, names)
    return Sheet(columns, names, labels or None, nominal, unused)


def _plain_attribute(match: re.Match[str]) -> str:
    """Drop what liac-arff lacks: KEEL's ranges, and dates. Its integers would cut fractions."""
    if match[2].lower().startswith("relational"):
        raise InputError(
            f"Its attribute {match[1]} is relational: each cell is a table of its own. Give each "
            "value a column, or give series as a .ts file."
        )
    kind = re.sub(r"(?i)^(real|integer|numeric).*", "numeric", match[2])
    return f"@attribute {match[1]} {re.sub(r'(?i)^date.*', 'string', kind)}"


def _without_weights(body: str) -> str:
    """Weights that are all alike change nothing. A row without one weighs 1."""
    if "{" not in body:
        return body
    rows = [line for line in body.split("\n") if line.strip() and line.lstrip()[0] != "%"]
    weights = {float(found[1]) if (found := _ROW_WEIGHT.search(row)) else 1 for row in rows}
    if len(weights) > 1:
        raise InputError(
            f"Its rows have instance weights, from {min(weights):g} to {max(weights):g}, and hwnn "
            "counts every row alike. Remove the {weights}, and repeat rows that should count more."
        )
    return _ROW_WEIGHT.sub("", body)


def _roles(head: str, names: list[str]) -> tuple[list[int], frozenset[int]]:
    """The places of the declared labels, and of the attributes that are declared to be no input."""
    places = range(len(names))
    if (meka := _MEKA_LABELS.search(head)) and (count := int(meka[1])):
        if abs(count) >= len(names):
            raise InputError(f"It declares -C {count} labels, among {len(names)} attributes.")
        return list(places[:count] if count > 0 else places[count:]), frozenset()
    roles: dict[str, list[list[int]]] = {"input": [], "output": []}
    roles |= {
        role.lower(): [places_named(name.strip(" \t'\""), names) for name in listed.split(",")]
        for role, listed in _KEEL_ROLES.findall(head)
    }
    outputs = sorted(hits[0] for hits in roles["output"] if hits)
    if not roles["input"] or not all(roles["input"]):
        return outputs, frozenset()
    rest = frozenset(places) - {hits[0] for hits in roles["input"]} - set(outputs)
    return (outputs, rest) if outputs else (sorted(rest), frozenset())

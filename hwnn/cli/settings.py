"""--set NAME=VALUE, and the estimator that it describes."""

import ast
import re
from typing import Any

from hwnn.errors import InputError


def parse_settings(settings: list[str]) -> dict[str, Any]:
    """Each value is a Python literal, or else a bare word."""
    parts = [_split("--set takes NAME=VALUE, such as tuple_size=8", each) for each in settings]
    return {name: _value(text) for name, text in parts}


def parse_sweeps(sweeps: list[str]) -> dict[str, list[Any]]:
    """Commas part the values, but for those inside brackets."""
    parts = [_split("--sweep takes NAME=A,B,C, such as lut_budget=100,200", s) for s in sweeps]
    if len(dict(parts)) < len(parts):
        raise InputError("--sweep names one parameter twice. List all its values in one.")
    return {
        name: [_value(each.strip()) for each in re.split(r",(?![^(\[]*[)\]])", text.strip(","))]
        for name, text in parts
    }


def _split(usage: str, setting: str) -> tuple[str, str]:
    name, equals, text = (part.strip() for part in setting.partition("="))
    if not (name and equals and text):
        raise InputError(f"{usage}, not {setting!r}.")
    return name, text


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return {"true": True, "false": False}.get(text, text)


def make_estimator(kind: str, regression: bool, seed: int, parameters: dict[str, Any]) -> Any:
    from hwnn.models.kinds import configured, estimator_class

    model = estimator_class(kind, regression)()
    return configured(model, kind, parameters, random_state=seed, verbose=True)

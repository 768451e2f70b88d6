"""--set NAME=VALUE, and the estimator that it describes."""

import ast
from typing import Any

from hwnn.errors import InputError


def parse_settings(settings: list[str]) -> dict[str, Any]:
    """Each value is a Python literal, or else a bare word."""
    parameters = {}
    for setting in settings:
        name, equals, text = (part.strip() for part in setting.partition("="))
        if not (name and equals and text):
            raise InputError(f"--set takes NAME=VALUE, such as tuple_size=8, not {setting!r}.")
        try:
            parameters[name] = ast.literal_eval(text)
        except (ValueError, SyntaxError, TypeError, RecursionError):
            parameters[name] = {"true": True, "false": False}.get(text, text)
    return parameters


def make_estimator(kind: str, regression: bool, seed: int, parameters: dict[str, Any]) -> Any:
    from hwnn.models.kinds import configured, estimator_class

    model = estimator_class(kind, regression)()
    return configured(model, kind, parameters, random_state=seed, verbose=True)

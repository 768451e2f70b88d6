"""How much each training row counts."""

from typing import Any

import numpy as np

from hwnn.errors import InputError
from hwnn.models.labels import label_texts

MAX_WEIGHT = 1e100


def as_weights(sample_weight: Any, rows: int) -> np.ndarray | None:
    """None where every row weighs 1."""
    if sample_weight is None:
        return None
    try:
        weights = np.asarray(sample_weight).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must be numbers ({error}).") from None
    if weights.shape not in ((), (rows,)):
        raise InputError(
            f"sample_weight needs a number for each of {rows} rows, got shape {weights.shape}."
        )
    if not ((weights >= 0) & (weights < MAX_WEIGHT)).all():
        raise InputError("Each sample_weight must be a finite number, and none negative.")
    return None if (weights == 1).all() else weights * np.ones(rows)


def class_costs(class_weight: Any, classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each class's weight, from "balanced" or a dict by label. Labels left out of it weigh 1."""
    counts = np.bincount(labels, minlength=len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return len(labels) / np.count_nonzero(counts) / np.maximum(counts, 1)
    problem = InputError(
        "class_weight must be None, 'balanced' or a dict from labels to weights of 0 or more, "
        f"not all 0, got {class_weight!r}."
    )
    if not isinstance(class_weight, dict):
        raise problem
    # The command line reads labels as text, and a dict's keys as literals.
    places = {key: i for keys in (label_texts(classes), classes) for i, key in enumerate(keys)}
    costs = np.ones(len(classes))
    for label, cost in class_weight.items():
        place = places.get(label, places.get(str(label)))
        if place is None:
            raise InputError(
                f"class_weight names {label!r}, which is not among the labels "
                f"{list(label_texts(classes[:8]))}."
            )
        if not isinstance(cost, int | float | np.number) or not 0 <= cost < MAX_WEIGHT:
            raise problem
        costs[place] = cost
    if not costs @ counts:
        raise problem
    return costs

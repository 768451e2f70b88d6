"""Never regenerate the sample files or these figures: they stand for users' models and boards."""

from pathlib import Path

import numpy as np
import pytest

import hwnn
from hwnn.store.model_file import fingerprint


@pytest.mark.parametrize(
    ("name", "digits", "answers"),
    [
        ("tuned_regressor", "8c6d024f147d19ae27d4fc70", [[9.27, -7.33], [21.6, -16.66]]),
        ("detector", "2445d5a5d82574ca92ed5cbb", [1, -1]),
        ("clusters", "144b36412e92ade2d35672ea", ["low", "high"]),
    ],
)
def test_format_2_files_still_open(name, digits, answers):
    model = hwnn.load(Path(__file__).with_name(f"format_2_{name}.model"))
    assert fingerprint(model.network_).startswith(digits)
    found = model.predict([[1, 2], [14, 9]])
    assert (np.round(found, 2) if found.dtype == float else found).tolist() == answers

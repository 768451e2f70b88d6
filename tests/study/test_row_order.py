import numpy as np
import pandas as pd
import pytest

from hwnn.study.datasets import Dataset
from hwnn.study.row_order import rows_are_tied, stretch

RANDOM = np.random.default_rng(0)
APART = RANDOM.normal(size=(1000, 3))
RUNS = APART[:25].repeat(40, axis=0) + RANDOM.normal(0, 0.01, (1000, 3))
SORTED = APART[APART[:, 0].argsort()]
CASES = {
    "runs": (RUNS, True),
    "runs beside a clock": (np.column_stack([np.arange(1000), RUNS]), True),
    "big-endian runs": (RUNS.astype(">f4"), True),
    "runs beside text": (pd.DataFrame(RUNS).assign(text="a"), True),
    "shuffled runs": (RANDOM.permutation(RUNS), False),
    "one sorted column": (SORTED[:, :1], False),
    "sorted, with gaps": (np.where(RANDOM.random((1000, 2)) < 0.01, np.nan, SORTED[:, :2]), False),
    "sorted, and correlated": (SORTED[:, :1] + SORTED * 0.1, False),
    "only text": (pd.DataFrame({"text": ["a"] * 1000}), False),
}


@pytest.mark.parametrize("name", CASES)
def test_only_runs_of_like_rows_are_tied(name):
    X, tied = CASES[name]
    assert rows_are_tied(Dataset("rows", X, np.arange(1000) // 40 % 2)) == tied


def test_rows_sorted_by_their_target_are_not():
    X = APART[np.argsort(APART[:, 0] ** 2), :1]
    assert not rows_are_tied(Dataset("rows", X, X[:, 0] ** 2, regression=True))


def test_no_short_run_both_trains_and_is_scored():
    runs = np.arange(1000) // 37
    train, test = stretch(Dataset("rows", RUNS, runs * 0), 0.4, 0.6)
    assert len(test) == 200 and not set(runs[train]) & set(runs[test])

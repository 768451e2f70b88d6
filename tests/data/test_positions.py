"""Clocks and counters are no features, and nothing in a file is dropped or misread in silence."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from hwnn.data import Options, read_rows, read_training
from hwnn.errors import InputError

ROWS = np.arange(400)
RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(RANDOM.normal(size=(400, 2)).round(3), columns=["a", "b"])
TABLE["state"] = np.repeat(["idle", "busy"], 200)
DATES = pd.Timestamp("2030-01-11") + pd.to_timedelta(ROWS * 7, "h")
CLOCKS = {
    "seconds": ("Time (s)", ROWS / 100),
    "falling": ("time_left", 4000 - 10 * ROWS),
    "repeating": ("millis", 30_000 + ROWS // 12),
    "restarting": ("t", ROWS % 100),
    "uneven": ("timestamp", RANDOM.exponential(size=400).cumsum()),
    "milliseconds since 1970": ("c", 1_900_000_000_000 + RANDOM.integers(9, 99, 400).cumsum()),
    "with a unit": ("uptime", [f"{10 * row} ms" for row in ROWS]),
    "dates": ("c", DATES.strftime("%Y-%m-%d")),
    "day first": ("c", DATES.strftime("%d/%m/%Y")),
    "time of day": ("c", [f"10:{row // 240:02}:{row // 4 % 60:02}" for row in ROWS]),
}


def csv(name, values, table=TABLE):
    return pd.concat([pd.Series(values, name=name), table], axis=1).to_csv(index=False)


@pytest.mark.parametrize("window", [None, 10])
@pytest.mark.parametrize("clock", CLOCKS)
def test_a_clock_is_no_feature(write, clock, window):
    table = read_training(write(csv(*CLOCKS[clock])), Options(window=window))
    assert table.schema.width == 2 * (window or 1) and len(table) == 400 // (window or 1)


def test_a_sorted_feature_stays_and_an_unclear_one_is_asked_about(write):
    assert read_training(write(csv("mass", np.sort(RANDOM.normal(size=400))))).schema.width == 3
    assert read_training(write(csv("hour", ROWS % 24))).schema.width == 3
    path = write(csv("dose", ROWS / 4))
    with pytest.raises(InputError, match=r"'dose' only goes one way.*--ignore 0.*--keep 0"):
        read_training(path)
    assert read_training(path, Options(keep=["dose"])).schema.width == 3


def test_no_window_spans_a_gap_in_a_clock_of_text(write):
    times = pd.Timestamp("2030-01-01") + pd.to_timedelta(ROWS + ROWS // 50 * 86_400, "s")
    path = write(csv("when", times.astype(str)))
    table = read_training(path, Options(window=30))
    for starts in table.starts, read_rows(path, table.schema).starts:
        assert starts.tolist() == list(range(0, 400, 50))


def test_several_files_are_all_read_and_are_groups_where_they_can_be(write):
    parts = [TABLE[:200], TABLE[200:][["state", "b", "a"]], TABLE[::2], TABLE[1::2]]
    paths = [write(part.to_csv(index=False), f"{n}.csv") for n, part in enumerate(parts)]
    table = read_training(paths[:2])
    assert table.X.equals(TABLE[["a", "b"]]) and table.groups is None
    assert read_rows(paths[:2], table.schema, labelled=True).y.tolist() == table.y.tolist()
    assert read_training(paths[2:]).groups.tolist() == [0] * 200 + [1] * 200
    assert read_training(paths[2:], Options(window=70)).starts.tolist() == [0, 100, 200, 300]
    with pytest.raises(InputError, match=r"differ in their columns \('c'\)"):
        read_training([paths[0], write(csv("c", ROWS % 3))])


def test_steps_may_come_last(tmp_path):
    X, y = RANDOM.normal(size=(20, 2, 40)), np.arange(20) % 2
    np.savez(path := tmp_path / "d.npz", x=X, y=y)
    table = read_training(path)
    assert table.row_shape == (40, 2) and np.array_equal(table.X[0, :2], X[0, :, 0])
    assert np.array_equal(read_rows(path, table.schema).X, table.X)
    assert read_training(path, Options(steps_last=False)).row_shape == (2, 40)
    np.savez(path, x=RANDOM.normal(size=(20, 10, 64)), y=y)
    with pytest.raises(InputError, match="--steps-last or --channels-last"):
        read_training(path)


def test_lines_may_end_in_a_semicolon(write):
    text = TABLE[["state", "a", "b"]].to_csv(index=False, header=False, lineterminator=";\n")
    assert np.array_equal(read_training(write(text), Options(label=[0])).X, TABLE[["a", "b"]])


def test_a_version_4_matrix_of_leads_by_steps(tmp_path):
    savemat(tmp_path / "d.mat", {"val": TABLE[["a", "b"]].to_numpy().T}, format="4")
    assert np.array_equal(read_training(tmp_path / "d.mat", detection=True).X, TABLE[["a", "b"]])
    with pytest.raises(InputError, match="2 channels of a recording, and no labels"):
        read_training(tmp_path / "d.mat")


def test_a_wild_target_is_missing_or_refused(write):
    table = TABLE[["a", "b"]].copy()
    table.loc[7, "b"] = -9999
    assert len(read_training(write(table.to_csv(index=False)), regression=True)) == 399
    table.loc[7, "b"] = 12_345
    path = write(table.to_csv(index=False))
    with pytest.raises(InputError, match="row 8 has the target 12345, far from all the others"):
        read_training(path, regression=True)
    assert len(read_training(path, Options(keep=["b"]), regression=True)) == 400

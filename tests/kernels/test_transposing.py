import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hwnn.kernels.transposing import transpose_squares


@given(st.sampled_from(["u1", "u2"]), st.integers(16, 70), st.integers(32, 100), st.randoms())
def test_chosen_rows_become_columns_and_nothing_else_is_written(kind, width, count, seeded):
    random = np.random.default_rng(seeded.getrandbits(32))
    codes = random.integers(np.iinfo(kind).max, size=(50, width), dtype=kind, endpoint=True)
    codes.flags.writeable = False
    rows, columns = random.integers(50, size=count), np.zeros((width, count + 3), kind)
    transpose_squares(codes, rows, columns)
    assert np.array_equal(columns, np.pad(codes[rows].T, ((0, 0), (0, 3))))

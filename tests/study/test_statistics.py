import numpy as np
import pytest
from scipy import stats

from hwnn.study.statistics import corrected_t_test, holm, row_t_test


def test_the_correction_widens_the_plain_test_by_the_ratio_of_rows():
    gaps = np.array([0.02, 0.05, -0.01, 0.03, 0.01])
    plain = stats.ttest_1samp(gaps, 0)
    assert corrected_t_test(gaps, 0) == pytest.approx(plain.pvalue)
    widened = plain.statistic / np.sqrt(1 + 5 * 0.5)
    assert corrected_t_test(gaps, 0.5) == pytest.approx(2 * stats.t.sf(widened, 4))


def test_no_spread_is_no_certainty():
    assert corrected_t_test(np.array([0.96 - 0.94, 0.92 - 0.90]), 0.5) is None
    assert corrected_t_test(np.array([0.1]), 0.5) is None
    assert corrected_t_test(np.zeros(3), 0.5) == 1


def test_repeating_a_run_on_the_same_rows_adds_no_evidence():
    gaps = np.array([1, 0, 0, -1, 1, 0, 1, 0.0])
    once = row_t_test(gaps[None])
    assert once == pytest.approx(stats.ttest_1samp(gaps, 0).pvalue)
    assert row_t_test(np.tile(gaps, (20, 1))) == pytest.approx(once)
    assert row_t_test(np.array([gaps + 0.5, gaps - 0.5])) > once


def test_holm_scales_by_rank_and_never_falls():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert holm([]) == []

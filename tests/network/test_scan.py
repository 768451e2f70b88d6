from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from hwnn.errors import InputError
from hwnn.layers.scan.grid import Grid
from hwnn.layers.scan.layer import FEW_ROWS
from hwnn.store import payload
from tests.random_networks import changed
from tests.scan_networks import oracle_scores, random_codes, random_scan

quick = settings(max_examples=40, phases=[Phase.generate])


@quick
@given(st.integers(0, 10**6))
def test_few_rows_and_many_get_the_oracles_scores(seed):
    network = random_scan(seed)
    codes = random_codes(network, FEW_ROWS + 1, seed)
    codes[-1] = network.coder.top_codes * (codes[-1] & 1)
    expected = [oracle_scores(network, row) for row in codes]
    answers = network.evaluate(codes)
    assert answers.scores.tolist() == expected
    assert answers.outputs[:, 0].tolist() == [scores.index(max(scores)) for scores in expected]
    assert network.evaluate(codes[-3:]).scores.tolist() == expected[-3:]
    assert np.max(expected) <= network.types[-1].top < 1 << network.score_fields.width
    stored = payload.decode(payload.encode(network))
    assert stored.evaluate(codes).scores.tolist() == expected


def test_a_row_is_answered_alike_wherever_it_lies_in_a_long_batch():
    network = random_scan(1, image=False, steps=40, channels=2)
    codes = random_codes(network, 4000)
    scores = network.evaluate(codes).scores
    for row in 0, 102, 103, 1637, 1638, 3999:
        assert scores[row].tolist() == oracle_scores(network, codes[row])


@quick
@given(st.integers(1, 40), st.integers(1, 6), st.integers(0, 39))
def test_even_regions_differ_by_a_step_at_most(steps, bands, first):
    first %= steps
    sizes = np.bincount(Grid.even((steps, 1), (1, bands), (0, first)).visits(0)[:, 1])
    assert sizes.sum() == steps - first and np.ptp(sizes) <= 1
    assert len(sizes) == min(bands, steps - first)


@pytest.mark.parametrize(("field", "value"), [(0, -1), (0, 2), (1, 8), (2, 2), (3, -1), (4, 255)])
def test_a_test_that_would_read_outside_is_refused(field, value):
    network = random_scan(0, image=False, steps=8, channels=2, code_bits=8)
    tests = network.last.tests.copy()
    tests[0, 0, field] = value
    with pytest.raises(InputError, match="Not a valid network"):
        changed(network, tests=tests)


def test_entries_and_codes_must_suit_the_network():
    network = random_scan(0, image=False, steps=8, entry_bits=8, address_bits=6)
    scale = np.arange(1.0, len(network.coder.widths) + 1)
    for wrong, words in [
        ({"entry_bits": 3}, "entries must lie"),
        ({"entries": network.last.entries[:, :, :32]}, "entries has shape"),
        ({"coder": replace(network.coder, scale=scale)}, "the same code"),
        ({"bias": network.last.bias * 0 + 2**31 - 1}, "31 bits"),
    ]:
        with pytest.raises(InputError, match=words):
            changed(network, **wrong)

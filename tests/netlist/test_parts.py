"""Each part computes what it should on every family, before and after packing."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwnn.netlist.argmax import argmax
from hwnn.netlist.builder import Builder, TooLarge
from hwnn.netlist.comparators import at_least, at_least_each, equal, equal_to, greater
from hwnn.netlist.lookups import one_of
from hwnn.netlist.packing import packed
from hwnn.netlist.part_counts import popcount_luts
from hwnn.netlist.parts import inferred
from hwnn.netlist.sums import total
from hwnn.targets import families
from tests.netlist.evaluation import evaluate

MAPPED = [family.fabric for family in families().values()]
FABRICS = st.sampled_from([*MAPPED, *(inferred(fabric) for fabric in MAPPED if fabric.dual_output)])
quick = settings(max_examples=120)


def built(fabric, width, make):
    builder = Builder(fabric)
    builder.output("y", make(builder, builder.input("x", width)))
    netlist = packed(builder.netlist, fabric)
    return lambda x: evaluate(netlist, x=x)["y"]


@quick
@given(FABRICS, st.integers(6, 16), st.integers())
def test_many_thresholds_on_one_code(fabric, width, seed):
    rng = random.Random(seed)
    thresholds = [rng.getrandbits(width) for _ in range(24)]
    circuit = built(fabric, width, lambda b, x: at_least_each(b, x, thresholds))
    for x in {max(0, each - less) for each in thresholds[:8] for less in (0, 1)}:
        assert circuit(x) == sum((x >= each) << place for place, each in enumerate(thresholds))


@quick
@given(
    FABRICS, st.integers(1, 150), st.sampled_from([1, 1, 3, 200]), st.integers(1, 14), st.integers()
)
def test_a_sum_of_weighted_bits(fabric, count, reach, width, seed):
    rng = random.Random(seed)
    low = 1 if reach == 1 else -reach
    terms = [(place, rng.random() < 0.2, rng.randint(low, reach)) for place in range(count)]
    constant = rng.choice([0, rng.randint(-99, 99)])
    circuit = built(
        fabric, count, lambda b, x: total(b, [(x[i] ^ n, w) for i, n, w in terms], constant, width)
    )
    for x in (0, (1 << count) - 1, *(rng.getrandbits(count) for _ in range(6))):
        expected = constant + sum((x >> i & 1 ^ inverted) * w for i, inverted, w in terms)
        assert circuit(x) == expected % (1 << width)


@quick
@given(FABRICS, st.integers(1, 17), st.integers(0, 1 << 17))
def test_comparators_on_and_around_equality(fabric, width, value):
    value %= 1 << width

    def make(b, x):
        low, high = x[:width], x[width:]
        return [
            at_least(b, low, value),
            equal_to(b, low, value),
            greater(b, low, high),
            equal(b, low, high),
        ]

    circuit = built(fabric, 2 * width, make)
    for a in (value, max(0, value - 1), *(value ^ 1 << bit for bit in range(width))):
        expected = [a >= value, a == value, a > value, a == value]
        assert circuit(a | value << width) == sum(bit << i for i, bit in enumerate(expected))


@quick
@given(FABRICS, st.integers(1, 11), st.integers(1, 9), st.integers(2, 12), st.integers())
def test_the_lowest_of_the_highest_wins(fabric, count, width, ways, seed):
    def make(b, x):
        scores = [x[start : start + width] for start in range(0, len(x), width)]
        winner = argmax(b, scores, ways, ties=True)
        return [winner.tied, *winner.score, *winner.position]

    circuit, rng = built(fabric, count * width, make), random.Random(seed)
    for _ in range(8):
        scores = rng.choices([rng.getrandbits(width) for _ in range(4)], k=count)
        best = max(scores)
        expected = (scores.count(best) > 1) | best << 1 | scores.index(best) << 1 + width
        assert circuit(sum(score << i * width for i, score in enumerate(scores))) == expected


@quick
@given(FABRICS, st.integers(1, 33), st.integers(0, 70), st.integers())
def test_a_table_of_any_size(fabric, width, entries, seed):
    rng = random.Random(seed)
    addresses = sorted({rng.getrandbits(width) & rng.getrandbits(width) for _ in range(entries)})
    circuit = built(fabric, width, lambda b, x: [one_of(b, x, addresses)])
    near = [address ^ 1 << rng.randrange(width) for address in addresses]
    for x in (0, *addresses[:12], *near[:12]):
        assert circuit(x) == (x in addresses)


def test_a_popcount_takes_half_a_lut_a_vote_on_7_series():
    fabric = families()["xc7"].fabric
    assert popcount_luts(7, fabric) == 2
    assert all(popcount_luts(votes, fabric) <= 0.56 * votes for votes in (31, 60, 127, 500))


def test_a_builder_gives_up_past_its_limit():
    builder = Builder(families()["ice40"].fabric, most_luts=10)
    with pytest.raises(TooLarge):
        total(builder, [(bit, 1) for bit in builder.input("x", 40)], 0, 6)

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_iris

import hwnn
from hwnn import WiSARDClassifier
from hwnn.layers.rams.learning import with_counters
from hwnn.netlist.one_clock import lower
from hwnn.protocol.beats import Interface
from hwnn.targets import families
from hwnn.verify import vectors
from hwnn.verify.cell_vectors import CellEntries
from tests.random_networks import changed

EVERY_INPUT = np.indices((16,) * 4, np.uint8).reshape(4, -1).T.copy()


def iris_network(model):
    X, y = load_iris(return_X_y=True)
    X = np.rint((X - X.min(axis=0)) / np.ptp(X, axis=0) * 15).astype(int)
    return model.set_params(random_state=0).fit(X, y).network_


def joined(groups):
    return np.vstack(list(groups.values()))


def test_vectors_show_nearly_every_bit_of_a_counter_that_any_input_does():
    network = iris_network(WiSARDClassifier(5, 10, counter_bits=4))
    groups, counters = vectors.generate(network), network.last.tables.counters
    bred = groups.pop("bleached entries")
    inputs = [EVERY_INPUT[::5], joined(groups), np.vstack([joined(groups), bred])]
    right = [network.evaluate(codes).scores for codes in inputs]
    shown, random = [], np.random.default_rng(0)
    for place in random.choice(np.flatnonzero(counters), 120):
        wrong = counters.copy()
        wrong.flat[place] ^= 1 << int(random.integers(4))
        scores = (with_counters(network, wrong).evaluate(codes).scores for codes in inputs)
        shown.append([(a != b).any() for a, b in zip(scores, right, strict=True)])
    can, without, did = np.array(shown).T
    assert (can & ~did).sum() <= 1 and (can & ~without).sum() > 5


def test_a_bloom_filter_gets_vectors_that_bleach_and_a_fixed_threshold_none():
    network = iris_network(WiSARDClassifier(10, 10, table="bloom"))
    assert network.evaluate(vectors.generate(network)["bleached entries"]).raises.any()
    fixed = changed(network, bleaching=replace(network.last.bleaching, dynamic=False))
    assert "bleached entries" not in vectors.generate(fixed)


def test_the_rare_exact_ties_of_wide_scores_are_found():
    network = iris_network(hwnn.ELMClassifier(24, hidden="sparse"))

    def tied(codes):
        scores = network.evaluate(codes).scores
        leaders = scores == scores.max(axis=1, keepdims=True)
        return leaders[leaders.sum(axis=1) == 2].tolist()

    ties = tied(EVERY_INPUT)
    assert 0 < len(ties) < len(EVERY_INPUT) / 100
    assert set(map(tuple, ties)) == set(map(tuple, tied(vectors.generate(network)["ties"])))


@pytest.mark.parametrize("family", ["xc7", "ice40"])
def test_vectors_show_the_lut_entries_that_any_input_does(family):
    network = iris_network(hwnn.TunedWiSARDClassifier(rams_per_class=12, augment=False))
    logic = vectors.Logic(Interface.of(network), families()[family].fabric, 2)

    def shown(codes):
        tables = CellEntries(lower(network, *logic), logic.interface)
        tables.news(codes)
        return np.count_nonzero(tables.sightings)

    groups = vectors.generate(network, logic)
    found = shown(joined(groups))
    del groups["LUT entries"]
    assert shown(joined(groups)) < 0.998 * shown(EVERY_INPUT) < found

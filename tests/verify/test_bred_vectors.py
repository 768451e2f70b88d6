import numpy as np
import pytest
from sklearn.datasets import load_iris

from hwnn import WiSARDClassifier
from hwnn.verify import vectors


def late_reads(network, codes):
    """Each (table, stored address, raises) that the bleaching rows among `codes` reach."""
    raises, reads = network.evaluate(codes).raises, set()
    for table, addresses in enumerate(network.addresses(codes)):
        late = (raises > 0) & np.isin(addresses, network.tables.entries(table)[0])
        reads |= {(table, *pair) for pair in zip(addresses[late], raises[late], strict=True)}
    return reads


def iris_network(**parameters):
    X, y = load_iris(return_X_y=True)
    X = np.rint((X - X.min(axis=0)) / np.ptp(X, axis=0) * 15).astype(int)
    return WiSARDClassifier(10, 10, random_state=0, **parameters).fit(X, y).network_


def test_vectors_reach_nearly_every_entry_in_every_round():
    network = iris_network(counter_bits=2)
    reachable = late_reads(network, np.indices((16,) * 4, np.uint8).reshape(4, -1).T)
    groups = vectors.generate(network)
    bred = late_reads(network, groups.pop("bleached entries"))
    others = late_reads(network, np.vstack(list(groups.values())))
    assert len(others) < 0.9 * len(reachable) < len(bred)


@pytest.mark.parametrize("parameters", [{}, {"table": "bloom"}])
def test_each_bleached_vector_bleaches(parameters):
    network = iris_network(**parameters)
    codes = vectors.generate(network)["bleached entries"]
    assert len(codes) and network.evaluate(codes).raises.all()


def test_a_fixed_threshold_needs_none():
    assert "bleached entries" not in vectors.generate(iris_network(bleaching=1))

import numpy as np
import pytest

import hwnn
from hwnn import InputError, WiSARDClassifier
from hwnn.models.wisard.kernels import assign_clusters
from tests.estimator_checks import checks_of


def patterns(rows, seed):
    """Each class has six unrelated patterns, which saturate one discriminator of small tuples."""
    random = np.random.default_rng(seed)
    pattern = random.integers(18, size=rows)
    bits = np.random.default_rng(0).integers(2, size=(18, 24))[pattern]
    return bits ^ (random.random(bits.shape) < 0.02), np.array(list("abc"))[pattern % 3]


def clustered(**parameters):
    return WiSARDClassifier(2, 1, **{"clusters": 8, "random_state": 0} | parameters)


@checks_of([WiSARDClassifier(6, 16, clusters=3)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_a_row_joins_the_best_match_that_reaches_its_bar():
    entries = np.array([[0, 1], [0, 1], [2, 3], [0, 3], [4, 5], [2, 6]], np.int32)
    assert assign_clusters(entries, 7, 2, 0.5, 1e9).tolist() == [0, 0, 1, 0, 0, 1]
    # The first discriminator's bar has risen past a half, so the fourth row goes to the second.
    assert assign_clusters(entries, 7, 3, 0.25, 4.0).tolist()[:5] == [0, 0, 1, 1, 2]


@pytest.mark.parametrize("mapping", ["shared", "per_class"])
def test_clusters_part_what_one_discriminator_blurs(mapping):
    (X, y), unseen = patterns(300, 1), patterns(500, 2)
    model = clustered(mapping=mapping, cluster_score=0.6).fit(X, y)
    assert (
        model.score(*unseen)
        > clustered(clusters=1, mapping=mapping).fit(X, y).score(*unseen) + 0.05
    )
    assert np.array_equal(model.classes_[model.scores(X).argmax(axis=1)], model.predict(X))
    assert 3 < len(model.cluster_classes_) <= 24


@pytest.mark.parametrize(("arch", "table"), [("logic", "auto"), ("memory", "sparse")])
def test_the_circuit_names_the_winning_discriminator(arch, table, tmp_path):
    X, y = patterns(100, 1)
    hwnn.save(
        clustered(clusters=2, cluster_score=0.6, table=table, counter_bits=2).fit(X, y),
        tmp_path / "m.pkl",
    )
    model = hwnn.load(tmp_path / "m.pkl")
    build = hwnn.build(model, out=tmp_path / "core", arch=arch)
    assert build.verify(X, rows=20).rows == 20
    outputs = model.network_.evaluate(model.network_.coder.encode(X)).outputs[:, 0]
    labels = np.array(build.report["interface"]["classes"])
    assert labels.tolist() == list("aabbcc")
    assert np.array_equal(labels[outputs], model.predict(X))


def test_later_rows_go_to_their_own_class_and_a_refit_forgets_the_clusters():
    X, y = patterns(300, 1)
    model = clustered(cluster_score=0.6).partial_fit(X[y != "c"], y[y != "c"], classes=list("abc"))
    model.partial_fit(X, y)
    counts = model.network_.last.tables.counters[0].sum(axis=0)
    sizes = np.unique(y, return_counts=True)[1]
    assert np.bincount(model.cluster_classes_, counts).tolist() == (sizes * [2, 2, 1]).tolist()
    assert not hasattr(model.set_params(clusters=1).fit(X, y), "cluster_classes_")


@pytest.mark.parametrize("bad", [{"clusters": 65}, {"cluster_score": 2}, {"cluster_growth": 0}])
def test_refuses_bad_parameters(bad):
    with pytest.raises(InputError, match=f"{next(iter(bad))} must be"):
        clustered(**bad).fit(*patterns(9, 0))

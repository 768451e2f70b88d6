"""ClusWiSARD (Cardoso et al.): a class has several discriminators, each for rows that are alike.

To the network and its circuit every discriminator is a class, under the label of its own class.
"""

import numpy as np

from hwnn.layers.rams.layer import Bleaching
from hwnn.limits import MAX_CLASSES, check_limit
from hwnn.network.base import Answers, Network

MAX_CLUSTERS = 64
MAX_READS = 1 << 29  # of one class's rows, in all its RAMs


def find_clusters(
    network: Network,
    codes: np.ndarray,
    labels: np.ndarray,
    most: int,
    bar: float,
    growth: int | None,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's discriminator, and each discriminator's class, which rises from 0.

    `network` gives the tuples. With no `growth`, the bar reaches 1 at twice an even share of rows.
    """
    from hwnn.models.wisard.kernels import assign_clusters

    clusters, owners = np.zeros(len(labels), np.uint16), list[int]()
    random = np.random.RandomState(seed)  # a sorted file would fill each discriminator in turn
    for label in range(len(network.classes)):
        rows = random.permutation(np.flatnonzero(labels == label))
        tests, rams = network.layers
        mapping = rams.mapping if rams.owners is None else rams.mapping[rams.owners == label]
        check_limit("reads by one class", len(rows) * len(mapping), MAX_READS, "Set clusters=1.")
        entries, start = np.empty((len(rows), len(mapping)), np.int32), 0
        for table, read in enumerate(
            tests.apply(codes[rows]).addresses(mapping) if len(rows) else ()
        ):
            distinct, places = np.unique(read, return_inverse=True)
            entries[:, table], start = start + places, start + len(distinct)
        own = assign_clusters(entries, start, most, bar, growth or 2 * len(rows) / most)
        clusters[rows] = len(owners) + own
        owners += [label] * (int(own.max(initial=0)) + 1)
        check_limit("discriminators", len(owners), MAX_CLASSES, "Lower clusters.")
    return clusters, np.array(owners)


def best_clusters(
    network: Network, owners: np.ndarray, codes: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """For each later row, the discriminator of its class that matches it best."""
    scores = network.with_last(bleaching=Bleaching(dynamic=False)).evaluate(codes).scores
    return np.where(owners == labels[:, None], scores, -1).argmax(axis=1).astype(np.uint16)


def by_class(answers: Answers, owners: np.ndarray | None) -> Answers:
    """A class with several discriminators has the score of its best."""
    if owners is None:
        return answers
    outputs = np.column_stack([owners[answers.outputs[:, 0]], answers.outputs[:, 1:]])
    starts = np.unique(owners, return_index=True)[1]
    return Answers(outputs, np.maximum.reduceat(answers.scores, starts, axis=1), answers.raises)

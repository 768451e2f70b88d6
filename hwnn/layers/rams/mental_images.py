"""What a WiSARD has learnt, seen from its input bits (DRASiW)."""

import numpy as np

from hwnn.kernels.chunks import row_chunks
from hwnn.network.base import Network


def bit_counts(network: Network) -> tuple[np.ndarray, np.ndarray]:
    """[classes, input bits] twice: summed counters where the bit is 1, and wherever it is read."""
    # One column more than there are bits: the last is where UNUSED points.
    lit, read = np.zeros((2, len(network.layers[0]) + 1, len(network.classes)), np.int64)
    places = np.arange(network.last.tuple_size, dtype=np.uint64)[:, None]
    classes = np.arange(len(network.classes))
    for table, inputs in enumerate(network.last.mapping):
        addresses, counters = network.last.tables.entries(table)
        cells = (
            inputs[:, None],
            classes if network.last.owners is None else network.last.owners[[table]],
        )
        for rows in row_chunks(len(addresses), len(places) + len(classes)):
            bits = (addresses[rows] >> places) & np.uint64(1)
            # Floats, for BLAS: a chunk's sums stay far below 2 ** 53.
            sums = bits.astype(float) @ counters[rows].astype(float)
            np.add.at(lit, cells, sums.astype(np.int64))
        np.add.at(read, cells, counters.sum(axis=0, dtype=np.int64))
    return lit[:-1].T, read[:-1].T

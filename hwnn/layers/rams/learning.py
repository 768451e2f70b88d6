"""Changes to the counters of a network that ends in RAMs."""

from dataclasses import replace

import numpy as np

from hwnn.kernels.chunks import row_chunks
from hwnn.layers.rams.counters import counter_type
from hwnn.layers.rams.kernels import count
from hwnn.network.base import Network
from hwnn.validation import require


def addresses_of(network: Network, codes: np.ndarray) -> np.ndarray:
    """The address [tables, rows] that each row of codes reads in each RAM."""
    return network.last.addresses(network.layer_inputs(network.coder.checked(codes)))


def with_counters(network: Network, counters: np.ndarray) -> Network:
    return network.with_last(tables=replace(network.last.tables, counters=counters))


def taught(network: Network, codes: np.ndarray, labels: np.ndarray) -> Network:
    """The golden model of learning on the chip: dense or Bloom tables after these rows."""
    rams = network.last
    assert rams.tables.fixed_size
    require(((labels >= 0) & (labels < rams.sums)).all(), "a label is not a class")
    counters = rams.tables.counters.astype(counter_type(rams.counter_bits))
    top = (1 << rams.counter_bits) - 1
    for rows in row_chunks(len(codes), len(rams.mapping)):
        places, own = rams.tables.locate(addresses_of(network, codes[rows])), labels[rows]
        if rams.owners is None:
            count(places, own.astype(np.uint16), top, counters)
            continue
        for owner in np.unique(own):
            chosen = places.compress(rams.owners == owner, -2).compress(own == owner, -1)
            count(chosen, np.zeros(chosen.shape[-1], np.uint16), top, counters)
    return with_counters(network, counters)

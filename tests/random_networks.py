"""Small random networks, rich in the cases that break circuits."""

import numpy as np

from hwnn.network.coder import Coder
from hwnn.network.ram import UNUSED, Bleaching, RamNetwork
from hwnn.network.tables import DenseTables, SparseTables, counter_type
from tests.oracle import ram_addresses

AWKWARD_COUNTS = (1, 2, 3, 5, 7)


def random_coder(rng):
    """Few features and narrow codes, so that random rows often hit stored entries."""
    features = int(rng.integers(1, 6))
    widths = np.full(features, rng.choice([1, 2, 3, 4, 8, 11]))
    categories = {}
    for feature in range(features):
        if rng.random() < 0.25:
            categories[feature] = tuple("abcde"[: rng.integers(1, 6)])
            widths[feature] = len(categories[feature]).bit_length()
    zeros = np.zeros(features, np.int64)
    return Coder(None, widths, np.zeros(features), np.ones(features), zeros, categories)


def random_codes(rng, coder, rows):
    """Uniform codes, unseen categories among them."""
    return rng.integers(0, 1 << coder.widths, (rows, len(coder.widths))).astype(coder.code_type)


def random_bleaching(rng, counter_bits):
    threshold = int(rng.integers(1, min(4, 1 << counter_bits))) if rng.random() < 0.4 else 1
    if rng.random() < 0.3:
        return Bleaching(threshold, dynamic=False)
    return Bleaching(threshold, True, int(rng.random() < 0.3), bool(rng.random() < 0.3))


def random_ram_network(
    rng,
    *,
    classes=None,
    rams=None,
    tuple_size=None,
    shared=None,
    sparse=None,
    counter_bits=None,
    bleaching=None,
):
    """`rams` counts each class's RAMs. `bleaching` is a Bleaching, "dynamic" or a threshold."""
    classes = classes or int(rng.choice(AWKWARD_COUNTS))
    rams = rams or int(rng.choice(AWKWARD_COUNTS))
    shared = rng.random() < 0.5 if shared is None else shared
    if sparse is None:
        sparse = (tuple_size or 0) > 10 or rng.random() < 0.5
    tuple_size = tuple_size or int(rng.choice([1, 3, 6, 9, 20, 33, 64] if sparse else range(1, 8)))
    counter_bits = counter_bits or int(rng.choice([1, 2, 3, 4, 8]))
    if bleaching is None:
        bleaching = random_bleaching(rng, counter_bits)
    elif not isinstance(bleaching, Bleaching):
        bleaching = Bleaching() if bleaching == "dynamic" else Bleaching(bleaching, dynamic=False)

    coder = random_coder(rng)
    bits = rams * tuple_size - int(rng.integers(tuple_size))  # the last tuple is often short
    bit_features = rng.integers(len(coder.widths), size=bits)
    bit_values = rng.integers(1 << coder.widths[bit_features])
    for feature, values in coder.categories.items():
        bit_values[bit_features == feature] %= len(values)
    if rng.random() < 0.3:  # on a number, these bits are constant
        bit_values[bit_features == bit_features[0]] = 0
    inputs = np.concatenate([np.arange(bits), np.full(rams * tuple_size - bits, UNUSED)])
    orders = [rng.permutation(inputs) for _ in range(1 if shared else classes)]
    mapping = np.concatenate(orders).reshape(-1, tuple_size)
    columns = classes if shared else 1

    def network(tables):
        owners = None if shared else np.repeat(np.arange(classes), rams)
        labels = tuple(f"c{index}" for index in range(classes))
        wiring = (bit_features, bit_values, mapping, owners)
        return RamNetwork(coder, labels, *wiring, tables, counter_bits, bleaching)

    # Few distinct counts, the saturated one among them, make many ties.
    top = (1 << counter_bits) - 1
    levels = np.array(
        [0, 1, min(2, top), rng.integers(1, top + 1), top], counter_type(counter_bits)
    )
    if not sparse:
        return network(DenseTables(rng.choice(levels, (len(mapping), 1 << tuple_size, columns))))
    nothing = np.zeros(len(mapping) + 1, int), np.zeros(0, int), np.zeros((0, columns), int)
    empty = network(SparseTables(*nothing))
    seen = [ram_addresses(empty, row) for row in random_codes(rng, coder, 24)]
    stored = [
        sorted(set(table)) if rng.random() < 0.95 else [] for table in zip(*seen, strict=True)
    ]
    addresses = np.array([address for table in stored for address in table], np.uint64)
    counters = rng.choice(levels, (len(addresses), columns))
    counters[~counters.any(axis=1), rng.integers(columns)] = 1
    return network(SparseTables(np.cumsum([0, *map(len, stored)]), addresses, counters))

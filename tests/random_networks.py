"""Small random networks, rich in the cases that break circuits."""

import dataclasses
from dataclasses import replace

import numpy as np

from hwnn.inputs.coder import Coder
from hwnn.layers.neurons.activations import Clip, Lookup
from hwnn.layers.neurons.connections import Dense, Distance, Taps
from hwnn.layers.neurons.layer import Neurons
from hwnn.layers.rams.counters import BloomTables, DenseTables, SparseTables, counter_type
from hwnn.layers.rams.layer import Bleaching, Rams
from hwnn.layers.scale.layer import NUMERIC, Scale
from hwnn.layers.tables.layer import Tables
from hwnn.layers.tests.bits import UNUSED
from hwnn.layers.tests.code_sets import CodeSet
from hwnn.layers.tests.layer import Tests
from hwnn.network.base import Network
from hwnn.network.layer import Values
from tests.oracle import ram_addresses

AWKWARD_COUNTS = (1, 2, 3, 5, 7)


def changed(network, **fields):
    """With each field replaced in the last layer that has it, or else in the network."""
    layers = list(network.layers)
    for index in reversed(range(len(layers))):
        names = {field.name for field in dataclasses.fields(layers[index])} & fields.keys()
        layers[index] = replace(layers[index], **{name: fields.pop(name) for name in names})
    return replace(network, **{"layers": tuple(layers)} | fields)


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
    hashes=None,
):
    """`rams` counts each class's RAMs. `bleaching` is a Bleaching, "dynamic" or a threshold.

    With `hashes` the tables are Bloom filters, so small that hashes often land on one counter.
    """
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
        layer = Rams(classes, mapping, owners, tables, counter_bits, bleaching)
        return Network(coder, labels, (Tests.of(coder, bit_features, bit_values), layer))

    # Few distinct counts, the saturated one among them, make many ties.
    top = (1 << counter_bits) - 1
    levels = np.array(
        [0, 1, min(2, top), rng.integers(1, top + 1), top], counter_type(counter_bits)
    )
    if hashes:
        size = int(rng.choice([2, 4, 16, 32]))
        counters = rng.choice(levels, (len(mapping), size, columns))
        return network(BloomTables(rng.integers(size, size=(hashes, tuple_size)), counters))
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


def with_code_sets(rng, network):
    """About half the input bits become sets of codes, at any shift."""
    widths = network.coder.widths[network.layers[0].features]
    sets = {
        bit: CodeSet.of(int(rng.integers(width)), rng.random(64) < 0.5)
        for bit, width in enumerate(widths)
        if not bit or rng.random() < 0.5
    }
    return changed(network, sets=sets)


def random_summing_network(rng, regression):
    """Votes of unequal worth on top of biases, for classes or as outputs."""
    network = random_ram_network(rng, bleaching=1, tuple_size=int(rng.choice([2, 4, 6])))
    sums = len(network.classes)
    units = {"output_scale": np.full(sums, 0.5), "output_offset": np.full(sums, -3.0)}
    units |= {"classes": (), "head": "outputs"}
    return changed(
        with_code_sets(rng, network),
        worths=tuple(rng.choice([1, 1, 2, 3, 7, 64], len(network.last.mapping)).tolist()),
        biases=tuple(rng.choice([0, 1, 5, 40], sums).tolist()),
        **units if regression else {},
    )


def random_input_stage(rng, coder):
    bits = int(rng.choice([1, 2, 4, 8, 12]))
    if not coder.categories and rng.random() < 0.4:
        return top_bits(coder.widths, bits)
    rows = []
    for feature, width in enumerate(coder.widths.tolist()):
        if feature in coder.categories:
            codes = range(len(coder.categories[feature]))
            rows += [(feature, code, rng.integers(1, 1 << bits), 0, 0) for code in codes]
        else:  # the codes' range overhangs the inputs' at both ends
            gain = int(rng.integers(1, 24)) << max(0, bits - width)
            shift = max(0, (gain << width).bit_length() - bits - 1)
            rows.append((feature, NUMERIC, gain, -rng.integers((gain << width) // 4 + 1), shift))
    return Scale(*np.array(rows).T, bits)


def random_connections(rng, kind, inputs, top, nodes, groups=1):
    if kind == "dense":
        limit = 1 << int(rng.choice([0, 1, 2, 3, 7, 15]))
        return Dense(rng.integers(-limit, limit, (inputs // groups, nodes)), groups)
    if kind == "taps":
        steps = rng.choice([count for count in range(1, nodes + 1) if nodes % count == 0])
        shape = nodes // steps, int(rng.integers(1, 7))
        rotations = np.cumsum(rng.choice(rng.integers(inputs, size=2), steps))
        rotations -= rotations[0] * rng.integers(2)
        signs = rng.choice([-1, -1, 0, 1, 1], shape)
        return Taps(inputs, rng.integers(inputs, size=shape), signs, rotations % inputs)
    return Distance(rng.integers(top + 1, size=(inputs, nodes)), kind)


def random_activation(rng):
    bits = int(rng.choice([1, 3, 4, 8, 16]))
    if rng.random() < 0.35:
        return Clip(bits)
    fraction_bits = int(rng.choice([0, 0, 1, 5]))
    values = rng.integers(1 << bits, size=(2 << rng.integers(6)) + bool(fraction_bits))
    return Lookup(values, fraction_bits, bool(rng.random() < 0.3))


def random_layer(rng, connections, inputs, activation):
    """Biased and scaled so that the rows `inputs` land all over the activation, and past it."""
    sums, nodes = connections.sums(inputs), connections.nodes
    multiplier = [None, None, np.full(nodes, -3), rng.integers(-40, 40, nodes)][rng.integers(4)]
    spread = int(np.ptp(sums, axis=0).max()) + 1
    bias = rng.integers(spread // 3 + 1, size=nodes) - np.median(sums, axis=0).astype(np.int64)
    reach = spread * (1 if multiplier is None else int(np.abs(multiplier).max()))
    kept = activation.level_bits + 1 if activation else int(rng.choice([2, 40, 40]))
    return Neurons(connections, bias, multiplier, max(0, reach.bit_length() - kept), activation)


LAYER_KINDS = ("dense", "dense", "taps", "taps", "l1", "l2", "linf")


def random_layered_network(rng, *, kinds=None, head=None, nodes=None):
    """`kinds` names each hidden layer's connections, and `nodes` is the size of each."""
    if kinds is None:
        kinds = rng.choice(LAYER_KINDS, rng.choice([0, 1, 1, 1, 2, 3])).tolist()
    head = head or str(rng.choice(["outputs", "argmax", "vote"]))
    voters = int(rng.integers(1, 5)) if head == "vote" else 1
    groups = voters if kinds else 1
    coder = random_coder(rng)
    stage = random_input_stage(rng, coder)
    values, top, layers = stage.apply(random_codes(rng, coder, 32)), stage.top, []
    for kind in kinds:
        size = groups * (nodes or int(rng.choice([1, 2, 3, 4, 6, 7])))
        blocks = groups if layers and rng.random() < 0.5 else 1
        connections = random_connections(rng, kind, values.shape[1], top, size, blocks)
        layers.append(random_layer(rng, connections, values, random_activation(rng)))
        values, top = layers[-1].apply(values), layers[-1].activation.top
    count = int(rng.choice([1, 2, 3, 5]))
    last = random_connections(rng, "dense", values.shape[1], top, count * voters, groups)
    layers.append(random_layer(rng, last, values, None))
    if head == "outputs":
        return Network(coder, (), (stage, *layers), head, *rng.normal(size=(2, count)))
    labels = tuple(f"c{index}" for index in range(count))
    return Network(coder, labels, (stage, *layers), head)


def top_bits(widths, bits):
    """Every feature as it is, less the low bits of codes that are wider than `bits`."""
    zeros = np.zeros(len(widths), np.int64)
    shift = np.maximum(np.asarray(widths) - bits, 0)
    return Scale(np.arange(len(widths)), zeros + NUMERIC, zeros + 1, zeros, shift, bits)


def random_tests(rng, tops, categorical=()):
    features = rng.integers(len(tops), size=int(rng.integers(2, 12)))
    return Tests(features, rng.integers(tops[features] + 1), categorical)


def random_tables(rng, inputs):
    count, size = int(rng.integers(1, 9)), int(rng.choice([1, 2, 4, 6, 7]))
    wiring = rng.integers(UNUSED, inputs, (count, size))
    return Tables(wiring, rng.integers(2, size=(count, 1 << size)))


def random_luts(rng, inputs, sums):
    owners = np.repeat(np.arange(sums), rng.integers(1, 5))
    mapping, entries = rng.integers(inputs, size=(len(owners), 4)), (len(owners), 16)
    return Rams.of_luts(sums, mapping, owners, rng.integers(2, size=entries))


def random_chain(rng):
    """Layers of any kinds that can follow one another, under any head."""
    coder, head = random_coder(rng), str(rng.choice(["outputs", "argmax", "vote"]))
    classes = int(rng.choice([1, 2, 3]))
    levels = classes * (int(rng.integers(1, 4)) if head == "vote" else 1)
    tops, values = coder.top_codes.astype(int), random_codes(rng, coder, 32)
    layers, given = [], Values(tops, categorical=tuple(sorted(coder.categories)))
    for left in reversed(range(int(rng.integers(1, 5)))):
        kinds = ["neurons", *["tests", "scale"] * bool(left)]
        kinds += ["rams", *["tables"] * 2 * bool(left)] * 2 * (given.top == 1)
        count = int(rng.integers(1, 5)) if left else levels
        match rng.choice(kinds):
            case "tests":
                layer = random_tests(rng, given.tops, given.categorical)
            case "scale":
                layer = top_bits(given.widths, int(rng.integers(1, 4)))
            case "tables":
                layer = random_tables(rng, len(given))
            case "rams":
                layer = random_luts(rng, len(given), count)
            case "neurons":
                weights = Dense(rng.integers(-3, 4, (len(given), count)))
                activation = Clip(int(rng.integers(1, 4))) if left or rng.random() < 0.3 else None
                layer = random_layer(rng, weights, np.asarray(values), activation)
        layers.append(layer)
        given, values = layer.outputs(given), layer.apply(values)
    if head == "outputs":
        return Network(coder, (), tuple(layers), head, *rng.normal(size=(2, levels)))
    return Network(coder, tuple(f"c{index}" for index in range(classes)), tuple(layers), head)

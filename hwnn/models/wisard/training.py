"""Wire an empty WiSARD, and count rows into it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.inputs.columns import Columns
from hwnn.kernels.chunks import on_all_cores, row_chunks
from hwnn.layers.rams.counters import BloomTables, Counters, DenseTables, SparseTables, counter_type
from hwnn.layers.rams.layer import Bleaching, Rams
from hwnn.layers.tests.bits import UNUSED
from hwnn.layers.tests.layer import Tests
from hwnn.limits import MAX_TABLE_BITS, MAX_TUPLE_INPUTS, check_limit
from hwnn.models.wisard.thresholds import Thermometers
from hwnn.network.base import Network
from hwnn.validation import read_only

DENSE_TUPLE_SIZE = 10  # up to here, and up to
DENSE_COUNTERS = 1 << 24  # this many counters, tables are dense
BATCH_COUNTS = 1 << 21
CHUNK_BYTES = 1 << 19  # encoded at a time, to stay in the cache
THREADED_COUNTS = 1 << 17  # below this, starting threads costs more than it saves

Rows = Columns | np.ndarray  # a user's columns, or codes


class Settings(NamedTuple):
    """A WiSARD's parameters, with no "auto" left but the kind of table."""

    tuple_size: int
    bit_counts: np.ndarray  # [features] bits of a thermometer, or of each category's group
    thresholds: str
    mapping: str
    counter_bits: int
    bleaching: Bleaching
    table: str = "auto"
    filter_size: int = 0  # these two for Bloom tables only
    hashes: int = 0


def empty_network(
    thermometers: Thermometers,
    classes: tuple[str, ...],
    settings: Settings,
    seed: int,
    clusters: np.ndarray | None = None,
) -> Network:
    """`clusters` gives the class of each discriminator. Those of one class get the same tuples."""
    size, shared = settings.tuple_size, settings.mapping == "shared"
    bits = int(settings.bit_counts @ thermometers.coder.groups)
    rams = ceil_div(bits, size)
    mappings, columns = (1, len(classes)) if shared else (len(classes), 1)
    way_out = "Lower bits_per_feature, or use mapping='shared'."
    check_limit("tuple inputs", mappings * rams * size, MAX_TUPLE_INPUTS, way_out)

    # RandomState's stream is frozen, so a seed gives the same model under every numpy.
    generator = np.random.RandomState(seed)
    mapping = np.full((mappings, size * rams), UNUSED)
    for order in mapping:
        order[:bits] = generator.permutation(bits)
    if clusters is not None:
        classes = tuple(classes[owner] for owner in clusters)
        mapping, columns = (mapping, len(classes)) if shared else (mapping[clusters], 1)
        check_limit("tuple inputs", mapping.size, MAX_TUPLE_INPUTS, "Lower clusters.")
    # Giving the bits to the tuples in turn leaves no tuple more than one short.
    mapping = mapping.reshape(-1, size, rams).transpose(0, 2, 1).reshape(-1, size)

    dtype = counter_type(settings.counter_bits)
    tables: Counters
    small = size <= DENSE_TUPLE_SIZE and (len(mapping) * columns) << size <= DENSE_COUNTERS
    if settings.table in ("bloom", "dense") or (settings.table == "auto" and small):
        bloom = settings.table == "bloom"
        depth = settings.filter_size if bloom else 1 << size
        way_out = "Lower filter_size." if bloom else "Lower tuple_size, or use table='bloom'."
        table_bits = len(mapping) * depth * columns * 8 * dtype.itemsize
        check_limit("table bits", table_bits, MAX_TABLE_BITS, way_out)
        counters = np.zeros((len(mapping), depth, columns), dtype)
        if bloom:
            hashes = generator.randint(1, depth, (settings.hashes, size), np.int64)
            tables = BloomTables(hashes, counters)
        else:
            tables = DenseTables(counters)
    else:
        starts = np.zeros(len(mapping) + 1, np.int64)
        tables = SparseTables(starts, np.zeros(0, np.uint64), np.zeros((0, columns), dtype))
    coder, owners = thermometers.coder, None if shared else np.repeat(np.arange(len(classes)), rams)
    tests = Tests.of(coder, *thermometers.bits(settings.bit_counts, settings.thresholds))
    layer = Rams(len(classes), mapping, owners, tables, settings.counter_bits, settings.bleaching)
    return Network(coder, classes, (tests, layer))


def trained(
    network: Network, rows: Rows, labels: np.ndarray, repeats: np.ndarray | None = None
) -> Network:
    """The network after it has also counted these rows, each once or so many `repeats`."""
    order = range(len(rows)) if repeats is None else np.repeat(np.arange(len(rows)), repeats)
    if not isinstance(rows, Columns):
        rows = read_only(rows)
    elif network.coder.needs_only_clipping(rows):  # a test reads a code the same unclipped
        rows = read_only(np.asarray(rows.matrix))
    tables, rams = network.last.tables, int(network.last.rams_per_class.max())
    start = 0
    while start < len(order):
        # A batch rewrites the tables, so batches grow with them and the time stays linear.
        held = tables.counters.nbytes // 8 + len(tables.counters)
        end = min(len(order), start + max(1, max(BATCH_COUNTS, held) // (rams + 2)))
        run = on_all_cores if (end - start) * rams > THREADED_COUNTS else _in_turn
        batch = np.arange(start, end) if repeats is None else np.asarray(order[start:end])
        banks = _banks(network, rows, batch, labels[batch], run)
        tables = _counted(tables, banks, network.last.counter_bits, run)
        start = end
    return network.with_last(tables=tables)


def _in_turn(work: Any, pieces: Any) -> list[Any]:
    return [work(piece) for piece in pieces]


class _Bank(NamedTuple):
    """Neighbouring tables that count the same rows."""

    tables: slice
    addresses: Callable[[], np.ndarray]  # [tables, rows]; a class's are made when they are used
    columns: np.ndarray  # [rows] which of an entry's counters each row raises


def _counted(tables: Counters, banks: list[_Bank], counter_bits: int, run: Any) -> Counters:
    from hwnn.layers.rams.kernels import count
    from hwnn.models.wisard.kernels import merge

    top, dtype = (1 << counter_bits) - 1, counter_type(counter_bits)
    columns = tables.counters.shape[-1]

    grown: Counters
    if not isinstance(tables, SparseTables):
        counters = tables.counters.astype(dtype)
        grown = replace(tables, counters=counters)
    else:

        def addresses_of(bank: _Bank) -> tuple[np.ndarray, ...]:
            old = tables.starts[bank.tables.start : bank.tables.stop + 1]
            fresh = bank.addresses()
            short = fresh.max(initial=0) < 1 << 32  # which sort twice as fast
            fresh = fresh.astype(np.uint32 if short else np.uint64)
            merged = np.empty(old[-1] - old[0] + fresh.size, np.uint64)
            was_old, met = np.zeros(len(merged), bool), np.zeros(len(merged), np.uint32)
            sizes = np.empty(len(old) - 1, np.int64)
            fresh.sort()
            end = merge(old, tables.addresses, fresh, merged, was_old, met, sizes)
            rises = np.minimum(met[:end], top).astype(dtype)
            return merged[:end].copy(), was_old[:end], rises, sizes  # without the slack

        merges = zip(*run(addresses_of, banks), strict=True)
        addresses, was_old, rises, sizes = map(np.concatenate, merges)
        bits = 8 * len(addresses) * (8 + columns * dtype.itemsize)
        way_out = "Lower tuple_size or bits_per_feature, or use mapping='per_class'."
        check_limit("table bits", bits, MAX_TABLE_BITS, way_out)
        counters = np.zeros((len(addresses), columns), dtype)
        entry = np.dtype((np.void, columns * dtype.itemsize))  # moves whole rows at once
        counters.view(entry)[:, 0][was_old] = tables.counters.astype(dtype).view(entry)[:, 0]
        grown = SparseTables(np.concatenate([[0], np.cumsum(sizes)]), addresses, counters)
        if columns == 1:
            counters[:, 0] += np.minimum(rises, top - counters[:, 0], out=rises)
            return grown

    def count_rows(bank: _Bank) -> None:
        places = grown.locate(bank.addresses(), bank.tables.start)
        count(places, bank.columns, top, counters)

    run(count_rows, banks)  # `grown` views these counters
    return grown


def _banks(
    network: Network, rows: Rows, batch: np.ndarray, labels: np.ndarray, run: Any
) -> list[_Bank]:
    tests = network.layers[0]

    def addresses_of(chosen: np.ndarray, mapping: np.ndarray, run: Any) -> np.ndarray:
        if not isinstance(rows, Columns) and run is _in_turn:
            return tests.apply(rows).addresses(mapping, chosen)
        addresses = np.empty((len(mapping), len(chosen)), np.uint64)

        def fill(chunk: slice) -> None:
            some = chosen[chunk]
            # A slice copies nothing.
            index = slice(some[0], some[-1] + 1) if (np.diff(some) == 1).all() else some
            codes = (
                network.coder.encode(rows.rows(index)) if isinstance(rows, Columns) else rows[index]
            )
            addresses[:, chunk] = tests.apply(codes).addresses(mapping)

        run(
            fill, row_chunks(len(chosen), len(network.coder.widths) + 8 * len(mapping), CHUNK_BYTES)
        )
        return addresses

    mapping, owners = network.last.mapping, network.last.owners
    if owners is None:
        addresses = addresses_of(batch, mapping, run)
        groups = row_chunks(len(mapping), len(batch), THREADED_COUNTS // 2)
        return [_Bank(group, partial(addresses.__getitem__, group), labels) for group in groups]

    sums = network.last.sums
    by_label = batch[np.argsort(labels.astype(np.min_scalar_type(sums)), kind="stable")]
    own_rows = np.split(by_label, np.bincount(labels, minlength=sums).cumsum()[:-1])

    def own_bank(group: slice) -> _Bank:
        own = own_rows[owners[group.start]]
        columns = np.zeros(len(own), labels.dtype)
        return _Bank(group, partial(addresses_of, own, mapping[group], _in_turn), columns)

    edges = [0, *(np.flatnonzero(np.diff(owners)) + 1), len(owners)]
    return [own_bank(slice(*pair)) for pair in pairwise(edges)]

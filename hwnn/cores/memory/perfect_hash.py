"""Find a lane's perfect hash. lane.py describes the scheme."""

from dataclasses import replace

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.cores.memory.lane import Lane, LaneShape
from hwnn.protocol.bits import from_bits, to_bits

HIGHEST_LOAD = 0.92
ATTEMPTS = 2000  # about one mix in ten works


def bucket_bits(entries: int) -> int:
    """A small table has few displacements to try, so it gets smaller buckets."""
    keys_a_bucket = 4 if entries > 200 else 2
    return max(3, (ceil_div(entries, keys_a_bucket) - 1).bit_length())


def hashed_lane(
    shape: LaneShape, keys: np.ndarray, values: np.ndarray, *, salted: bool = False
) -> Lane:
    """Give every key (rows of bits) a slot of its own, holding its value and its tag."""
    assert shape.displacements is not None
    home_bits, buckets_bits = shape.home_bits, shape.displacements.address_bits
    random, keys = np.random.default_rng(0), keys.astype(np.float32)
    for _ in range(ATTEMPTS):
        mix = _random_mix(random, keys.shape[1], home_bits, buckets_bits)
        if lane := _placed(shape, _times(mix, keys), values, random):
            if not salted:
                return replace(lane, mix=mix)
            salting = random.integers(0, 2, (home_bits, keys.shape[1] - home_bits), np.uint8)
            salting[:, :buckets_bits] = 0  # keys that collide agree in these bits
            return replace(lane, mix=mix, salt=np.zeros((1, home_bits), np.uint8), salting=salting)
    raise AssertionError(f"no perfect hash for {len(keys)} keys in {shape}")


def refilled_lane(built: Lane, keys: np.ndarray, values: np.ndarray) -> Lane | None:
    """Other keys under the same mix, with the first salt that keeps them apart."""
    assert built.mix is not None and built.salting is not None
    home_bits, random = built.shape.home_bits, np.random.default_rng(0)
    mixed = _times(built.mix, keys)
    homes, changes = mixed[:, :home_bits].copy(), _times(built.salting, mixed[:, home_bits:])
    salts = random.choice(1 << home_bits, min(1 << home_bits, ATTEMPTS), replace=False)
    salts = np.append(salts, 0)  # which the built model is known to suit
    for salt in to_bits(salts[:, None], home_bits):
        mixed[:, :home_bits] = homes ^ (changes & salt)
        if lane := _placed(built.shape, mixed, values, random):
            return replace(lane, mix=built.mix, salt=salt[None], salting=built.salting)
    return None


def _times(matrix: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return (keys.astype(np.float32, copy=False) @ matrix.T).astype(np.uint8) & 1


def _placed(
    shape: LaneShape, mixed: np.ndarray, values: np.ndarray, random: np.random.Generator
) -> Lane | None:
    assert shape.displacements is not None
    home_bits, buckets_bits = shape.home_bits, shape.displacements.address_bits
    homes = from_bits(mixed[:, :home_bits], home_bits)[:, 0]
    buckets = from_bits(mixed[:, home_bits:][:, :buckets_bits], buckets_bits)[:, 0]
    displacements = _displace(homes, buckets, shape.words.depth, 1 << buckets_bits, random)
    if displacements is None:
        return None
    words = np.zeros((shape.words.depth, shape.words.width), np.uint8)
    slots = (homes + displacements[buckets]) % shape.words.depth
    words[slots] = np.hstack([values, mixed[:, home_bits:]])
    return Lane(shape, words, to_bits(displacements[:, None], shape.displacements.width))


def _random_mix(
    random: np.random.Generator, size: int, home_bits: int, buckets_bits: int
) -> np.ndarray:
    """An invertible matrix over GF(2): triangular, up to the order of its rows and columns.

    Only the home and bucket bits need mixing. The buckets take the rows with the most terms.
    """
    mixing = home_bits + buckets_bits
    mix = np.eye(size, dtype=np.uint8)
    mix[:mixing] |= np.triu(random.integers(0, 2, (mixing, size), np.uint8), 1)
    mix[:mixing] = np.roll(mix[:mixing], -buckets_bits, axis=0)
    return mix[:, random.permutation(size)]


def _displace(
    homes: np.ndarray, buckets: np.ndarray, depth: int, count: int, random: np.random.Generator
) -> np.ndarray | None:
    """For each bucket, fullest first, a displacement that moves all its keys to free slots."""
    pairs = np.sort(buckets * depth + homes)
    if (pairs[1:] == pairs[:-1]).any():
        return None
    sizes = np.bincount(buckets, minlength=count)
    members = np.split(pairs % depth, np.cumsum(sizes)[:-1])
    free = np.ones(depth, bool)
    batches = np.array_split(random.permutation(depth)[:, None], ceil_div(depth, 256))
    displacements = np.zeros(count, np.int64)
    for turn, bucket in enumerate(np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]):
        for attempt in range(len(batches)):
            batch = batches[(turn + attempt) % len(batches)]
            fits = free.take(batch + members[bucket], mode="wrap").all(axis=1)
            if fits.any():
                displacements[bucket] = batch[fits.argmax(), 0]
                free[(members[bucket] + displacements[bucket]) % depth] = False
                break
        else:
            return None
    return displacements

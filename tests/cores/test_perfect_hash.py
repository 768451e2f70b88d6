import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from hwnn.boards import load_board
from hwnn.cores.memory.perfect_hash import hashed_lane
from hwnn.cores.memory.planning import _lane_shape
from hwnn.cores.target import Target
from hwnn.protocol.bits import from_bits, to_bits


def look_up(lane, keys):
    store = lane.shape.words
    mixed = keys.astype(int) @ lane.mix.T % 2
    home = from_bits(mixed[:, : lane.shape.home_bits], lane.shape.home_bits)[:, 0]
    tag, bucket_bits = mixed[:, lane.shape.home_bits :], lane.shape.displacements.address_bits
    bucket = from_bits(tag[:, :bucket_bits], bucket_bits)[:, 0]
    displacement = from_bits(lane.displacements, store.address_bits)[bucket, 0]
    words = lane.words[(home + displacement) % store.depth]
    return from_bits(words[:, :8], 8)[:, 0] * (words[:, 8:] == tag).all(axis=1)


@settings(max_examples=60, phases=[Phase.generate])
@given(
    count=st.one_of(st.integers(0, 300), st.sampled_from([468, 938, 1880, 3500, 7530])),
    key_bits=st.sampled_from([15, 20, 28, 64]),
    kind=st.sampled_from(["random", "consecutive", "few ones"]),
    board=st.sampled_from(["arty_a7", "icebreaker"]),
)
def test_stored_keys_are_found_and_their_neighbours_are_not(count, key_bits, kind, board):
    rng = np.random.default_rng(count)
    if kind == "consecutive":
        keys = to_bits(np.arange(count, dtype=np.uint64)[:, None], key_bits)
    else:
        ones = rng.random((4 * count, key_bits)) < (0.5 if kind == "random" else 0.12)
        keys = np.unique(ones, axis=0)[:count].astype(np.uint8)
    values = rng.integers(1, 256, len(keys))
    shape = _lane_shape(Target(load_board(board)), (0,), len(keys), 1 << key_bits, key_bits, 8)
    lane = hashed_lane(shape, keys, to_bits(values[:, None], 8))

    assert look_up(lane, keys).tolist() == values.tolist()
    neighbours = keys ^ np.eye(key_bits, dtype=np.uint8)[rng.integers(key_bits, size=len(keys))]
    stored = {key.tobytes(): value for key, value in zip(keys, values, strict=True)}
    assert look_up(lane, neighbours).tolist() == [stored.get(k.tobytes(), 0) for k in neighbours]

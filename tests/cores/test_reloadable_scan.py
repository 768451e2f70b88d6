"""Reloadable scan cores, alone and behind a front end."""

from dataclasses import replace

import numpy as np
import pytest

import hwnn
from tests.framed_networks import random_framed
from tests.scan_networks import random_scan


@pytest.mark.parametrize(
    ("seed", "image", "options"),
    [
        (0, False, {"interval": 13}),
        (1, False, {"interval": 13, "hop": 3, "bus": "wishbone"}),
        (2, False, {"hop": 5, "bus_width": 8}),
        (3, False, {"packets": True, "bus": "axi-lite"}),
        (4, True, {"bus_width": 8}),
    ],
)
def test_a_scan_core_takes_other_entries(tmp_path, seed, image, options):
    sizes = {"steps": 13, "channels": 1 + seed // 2, "rams": 3, "address_bits": 2, "classes": 3}
    network = replace(random_scan(seed, image=image, **sizes), least_lead=seed % 2)
    build = hwnn.build(network, out=tmp_path, reloadable=True, **options)
    assert build.verify(rows=12, simulator="icarus").reloaded.answers > 12


@pytest.mark.parametrize(("kind", "streams"), [("scan", True), ("distance", False)])
def test_so_does_one_behind_a_front_end(tmp_path, kind, streams):
    network = random_framed(1, kind)
    hop = network.layers[0].frame_steps * streams or None
    build = hwnn.build(network, out=tmp_path, reloadable=True, hop=hop)
    assert build.verify(rows=4, simulator="icarus").reloaded.answers > 4


def test_the_sums_hold_any_entries_and_the_rest_is_fixed(tmp_path):
    network = random_scan(0, image=False, entry_bits=3, classes=2, rams=2, address_bits=2)
    low, high = (network.with_last(entries=np.full_like(network.last.entries, n)) for n in (0, 7))
    build = hwnn.build(low, out=tmp_path, reloadable=True)
    assert build.interface.scores == high.score_fields != low.score_fields
    assert build.words(high) != build.words(low)
    with pytest.raises(hwnn.InputError, match="in its bias"):
        build.words(low.with_last(bias=low.last.bias + 1))


def test_a_board_that_follows_a_stream_is_reloaded(tmp_path):
    sizes = {"steps": 8, "channels": 1, "rams": 2, "address_bits": 2, "classes": 3}
    other = random_scan(0, image=False, entry_bits=3, **sizes)
    built = other.with_last(entries=other.last.entries[..., ::-1] // 4)
    build = hwnn.build(built, "icebreaker", out=tmp_path, reloadable=True, hop=4)
    coder = built.coder
    codes = np.random.default_rng(0).integers(1 << coder.widths, size=(2, 8), dtype=np.uint16)
    with build.simulate("icarus") as board, hwnn.connect(built, board.port, build=build) as device:
        for network in built, other:
            _, scores = device.evaluate(codes, scores=True)
            assert np.array_equal(scores, network.evaluate(codes).scores)
            device.load(other)
        readings = [coder.readings(row) for row in codes]
        answers = list(device.follow([np.ravel(readings)]))
    windows = build.interface.stream_windows(codes.reshape(-1, 1))
    assert answers == other.decode(other.evaluate(windows).outputs).tolist()

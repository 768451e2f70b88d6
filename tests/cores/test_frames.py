from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwnn import InputError
from hwnn.compiler.options import Options
from hwnn.layers.frames.bank import resonator_bank
from hwnn.layers.frames.chains import behind_frames
from tests.framed_networks import oracle_frames, random_framed, random_frames
from tests.scan_networks import simulated


@settings(max_examples=25)
@given(st.integers(0, 1 << 30), st.sampled_from([2, 7, 60]), st.sampled_from([0, 1, 5, 24]))
def test_frames_are_as_defined_and_stay_within_their_bound(seed, frame_steps, bands):
    layer = random_frames(seed, frame_steps=frame_steps, bands=bands)
    rng, top = np.random.default_rng(seed), (1 << layer.code_bits) - 1
    square = (np.sin(rng.uniform(0, 3) * np.arange(layer.steps)) > 0).repeat(layer.channels) * top
    rows = np.array([square, rng.integers(top + 1, size=len(square))])
    for row, frames in zip(rows, layer.apply(rows), strict=True):
        expected, largest = oracle_frames(layer, row)
        assert frames.tolist() == expected and largest <= layer.largest


def test_a_tone_is_loudest_in_its_band_and_an_offset_moves_none():
    layer = resonator_bank((400, 1), 12, 400, 12, means=False)
    f, loss = (layer.signs * 0.5**layer.shifts).sum(axis=1), 0.5**layer.damping
    angles = np.arccos((2 - f**2 - loss) / (2 * np.sqrt(1 - loss)))  # of the poles
    tones = np.rint(1000 + 500 * np.sin(angles[:, None] * np.arange(400))).astype(int)
    assert layer.apply(tones).argmax(axis=0).tolist() == list(range(12))
    assert np.array_equal(layer.apply(tones), layer.apply(tones + 777))


def test_an_unstable_band_is_refused():
    layer = resonator_bank((400, 1), 12, 400, 1, means=False)
    with pytest.raises(InputError, match="could overflow"):
        replace(layer, signs=np.ones((1, 4), int), shifts=np.zeros((1, 4), int))


@pytest.mark.parametrize("seed", range(9))
def test_any_chain_behind_any_front_end_gives_the_golden_scores(seed):
    small = {"frame_steps": 2 + seed % 2, "bands": seed // 3, "channels": 1 + (seed % 4 == 1)}
    network = random_framed(seed, ("scan", "rams", "distance")[seed % 3], frames=2, **small)
    network = replace(network, least_lead=2 * (seed % 4 == 2))
    hop = small["frame_steps"] * (seed // 2) if seed % 2 else None
    options = Options(
        bus_width=[None, 8][seed % 2], scores=seed % 5 > 0, hop=hop or None, packets=seed == 4
    )
    assert len(simulated(network, options, seed, rows=2)) >= 2


@pytest.mark.parametrize("seed", range(4))
def test_weighted_sums_of_the_frames_give_the_golden_scores(seed):
    network = random_framed(seed, "mixed", frames=2, frame_steps=2, bands=seed // 3)
    options = Options(hop=[None, 2, 8, None][seed], arch=["logic", "memory"][seed % 2])
    assert len(simulated(network, options, seed, rows=3)) >= 2


def test_a_model_of_whole_windows_follows_a_stream():
    network = behind_frames(random_framed(0, "rams", bands=0, frames=3, channels=2))
    assert network.steps == 1 and len(simulated(network, Options(hop=1), 0)) == 7


def test_a_hop_is_a_number_of_frames():
    with pytest.raises(InputError, match="multiple of this model's frame of 4 steps"):
        simulated(random_framed(0, "scan", frame_steps=4), Options(hop=6), 0)

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from hwnn.kernels import byte_products
from hwnn.kernels import matmul as products
from hwnn.kernels.matmul import Factor, gram
from hwnn.layers.neurons.activations import Clip, Lookup
from hwnn.layers.neurons.connections import Dense
from hwnn.layers.neurons.layer import Neurons

QUICK = settings(max_examples=40, phases=[Phase.generate])
RANGES = [(0, 255, np.uint8), (-128, 127, np.int8), (-3, 9, np.int64), (0, 65535, np.uint16)]
RANGES += [(0, 63, np.uint8), (-16, 15, np.int8)]


@pytest.fixture(scope="module", params=["0", "1"], autouse=True)
def compiled(request):
    """Even the smallest product takes the compiled road, with byte kernels off and on."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(products, "START_UP_PRODUCTS", 0)
        patch.setattr(products, "SMALL_PRODUCTS", 0)
        patch.setenv("HWNN_VNNI", request.param)
        yield request.param


def matmul(left, right):
    return Factor(right).times(left)


def draw(rng, extent, *shape):
    return rng.integers(extent[0], extent[1] + 1, shape).astype(extent[2])


@QUICK
@given(st.integers(0, 10**6), st.sampled_from(RANGES), st.sampled_from(RANGES))
def test_products_are_exact(seed, left_range, right_range):
    rng = np.random.default_rng(seed)
    rows, terms, columns = rng.integers(1, [1200, 140, 140])
    left, right = draw(rng, left_range, rows, terms), draw(rng, right_range, terms, columns)
    left[rng.random(left.shape) < seed % 3 * 0.48] = 0
    assert (matmul(left, right) == left.astype(np.int64) @ right).all()
    assert (matmul(np.asfortranarray(left), right[:, ::2]) == matmul(left, right)[:, ::2]).all()
    assert (gram(left) == left.T.astype(np.int64) @ left).all()


@pytest.mark.parametrize("terms", [518, 519, 66_311, 66_313])
@pytest.mark.parametrize(("value", "weight"), [(255, 127), (255, -128), (65535, 2**23 - 1)])
def test_full_scale_sums_do_not_round_or_wrap(terms, value, weight):
    left = np.full((2, terms), value, np.min_scalar_type(value))
    assert matmul(left, np.full((terms, 1), weight)).tolist() == [[terms * value * weight]] * 2


@pytest.mark.parametrize(("value", "weight"), [(255, 16), (255, -17), (63, -128), (31, 31), (1, 1)])
def test_sums_of_small_bytes_do_not_wrap_at_16_bits(value, weight):
    left = np.full((70, 4001), value, np.uint8)
    assert (matmul(left, np.full((4001, 2), weight)) == 4001 * value * weight).all()
    assert (gram(left.T) == 4001 * value**2).all()


def test_the_switch_forbids_byte_products(compiled):
    assert products._in_bytes(1) == (compiled == "1")


def test_the_path_of_processors_that_saturate_is_exact(monkeypatch):
    monkeypatch.setattr(byte_products, "_saturates", lambda: True)
    rng = np.random.default_rng(0)
    left, right = draw(rng, RANGES[0], 70, 300), draw(rng, RANGES[1], 300, 50)
    assert (matmul(left, right) == left.astype(np.int64) @ right).all()
    assert (gram(left) == left.T.astype(np.int64) @ left).all()


def test_a_product_leaves_nothing_in_the_home_folder(tmp_path):
    """ONNX Runtime keeps an id there for its telemetry, unless that is off."""
    script = (
        "import numpy as np; from hwnn.kernels.byte_products import product; "
        "product(np.ones((2, 2), np.uint8), np.ones((2, 2), np.int8), False)"
    )
    folders = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path))
    plain = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    subprocess.run([sys.executable, "-c", script], env=plain | folders, check=True)
    assert not list(tmp_path.iterdir())


@QUICK
@given(st.integers(0, 10**6), st.sampled_from([None, 0, 3]), st.booleans())
def test_the_compiled_activation_is_the_plain_one(seed, fraction_bits, wrap):
    rng = np.random.default_rng(seed)
    if fraction_bits is None:
        shape = Clip(int(rng.integers(1, 17)))
    else:
        shape = Lookup(rng.integers(0, 999, 64 + bool(fraction_bits)), fraction_bits, wrap)
    weights, bias = rng.integers(-9, 9, (5, 37)), rng.integers(-999, 999, 37)
    layer = Neurons(Dense(weights), bias, rng.integers(-5, 5, 37), int(rng.integers(9)), shape)
    inputs = draw(rng, RANGES[0], 20, 5)
    assert (layer.apply(inputs) == shape.apply(layer.levels(inputs))).all()

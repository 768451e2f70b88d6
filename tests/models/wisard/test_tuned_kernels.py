from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hwnn
from hwnn.arithmetic import roundest
from hwnn.inputs.coder import Coder
from hwnn.models.budget import LutBudget
from hwnn.models.warps import moved_columns, random_moves
from hwnn.models.wisard.tuned.candidates import find_tests, priced
from hwnn.models.wisard.tuned.classifier import row_weights
from hwnn.models.wisard.tuned.deep_descent import DeepDescent
from hwnn.models.wisard.tuned.descent import Descent
from hwnn.models.wisard.tuned.kernels import best_swap
from hwnn.models.wisard.tuned.losses import CrossEntropy
from hwnn.models.wisard.tuned.rows import joined, pack_rows, whole_blocks
from hwnn.models.wisard.tuned.sets import telling_shifts
from hwnn.models.wisard.tuned.sizing import Sizing
from hwnn.models.wisard.tuned.styles import Style

seeded = settings(max_examples=10)


def unpacked(words):
    return np.unpackbits(words.view(np.uint8), axis=-1, bitorder="little")


@given(st.integers(1, 300), st.integers(0, 300))
def test_roundest_has_the_most_low_zeros(low, span):
    assert roundest(low, low + span) == max(range(low, low + span + 1), key=lambda n: n & -n)


@seeded
@given(st.integers(1, 700), st.integers(1, 600))
def test_both_packings_hold_the_tests(count, bits):
    random = np.random.default_rng(count)
    codes = random.integers(256, size=(count, 6), dtype=np.uint8)
    features, values = random.integers(6, size=bits), random.integers(1, 256, bits)
    tests = list(zip(features.tolist(), values.tolist(), strict=True))
    batches = codes, codes[::-1]
    candidates = priced(Coder.identity([8] * 6), tests, 6)
    rows = pack_rows(candidates, [batch.T for batch in batches], 2 * whole_blocks(count))
    by_bit = unpacked(rows.by_bit)
    assert (joined(batch[:, features] >= values for batch in batches) == by_bit[:bits].T).all()
    assert not by_bit[-1].any()
    assert (np.hstack(list(unpacked(rows.by_row))) == by_bit.T).all()


def test_warps_move_a_spot_a_little_and_keep_channels_apart():
    image = np.zeros((15, 19, 2), np.uint8)
    image[6:9, 4:7, 0], image[:, :, 1] = 200, 77
    moves = random_moves(image.shape, 1024, 0.1, 1.4, np.random.default_rng(0))
    copies = moved_columns(np.tile(image.ravel(), (1024, 1)), image.shape, moves)
    copies = copies.reshape(*image.shape, -1)
    assert (copies[:, :, 1] == 77).all()
    spot = copies[:, :, 0] / copies[:, :, 0].sum(axis=(0, 1))
    centres = np.einsum("dhw,hwn->dn", np.indices((15, 19)), spot)
    assert np.allclose(centres.mean(axis=1), [7, 5], atol=0.4)
    assert ((centres.std(axis=1) > 0.5) & (centres.std(axis=1) < 1.5)).all()


def test_only_particular_values_call_for_sets():
    random = np.random.default_rng(0)
    column, noise = random.integers(256, size=3000), random.normal(size=3000)
    assert not list(telling_shifts(column, (column / 100 + noise)[:, None], []))
    assert 0 in telling_shifts(column, (noise + (column % 16 == 5))[:, None], [])


@seeded
@given(st.integers(0, 1000))
def test_best_swap_is_the_best_of_all_swaps(seed):
    random = np.random.default_rng(seed)
    blocks = random.integers(1 << 64, size=(2, 90, 4), dtype=np.uint64)
    addresses = random.integers(16, size=90, dtype=np.uint8)
    amounts = random.integers(-300, 300, 90, dtype=np.int16)
    refunds, charges = 500 * random.random(4), 500 * random.random(512)
    bits = np.hstack(list(unpacked(blocks))).astype(int)

    def worth(swap):
        place, lane = swap
        moved = addresses & (15 ^ 1 << place) | bits[:, lane] << place
        return np.abs(np.bincount(moved, amounts)).sum() + refunds[place] - charges[lane]

    ones = np.empty((16, 256), np.int16)
    found = best_swap(blocks, addresses, amounts, np.arange(4), refunds, charges, ones)
    assert found == max(product(range(4), range(512)), key=worth)


@seeded
@given(st.integers(0, 1000), st.sampled_from([4, 6]), st.sampled_from([0, 30]))
def test_the_trainers_scores_are_the_networks(seed, size, hidden):
    random = np.random.default_rng(seed)
    codes, labels = random.integers(256, size=(300, 5), dtype=np.uint8), np.arange(300) % 3
    coder = Coder.identity([8] * 5)
    loss = CrossEntropy(joined([labels.astype(np.int16)]), joined([np.ones(300)]))
    tests = find_tests(coder, codes, labels, loss.as_matrix(labels, 3), 200)
    rows = pack_rows(priced(coder, tests, size), [codes.T], 512, hidden)
    sizing = Sizing(LutBudget.for_lut_size(200, size), None, 3, hidden=hidden)
    descent = (DeepDescent if hidden else Descent)(rows, loss, sizing, Style(2, 1, 1), seed)
    descent.run(5, lambda: None, exact=True)
    scores = descent.network().evaluate(codes).scores
    assert scores.any()
    assert len(descent.network().layers) == (3 if hidden else 2)
    assert (scores == descent.scores[:, :300].T).all()


def test_only_rare_classes_weigh_more():
    assert set(row_weights(np.repeat([0, 1], [75, 25]))) == {1}
    assert set(row_weights(np.repeat([0, 1], [99, 1]))) == {1, 5}


@pytest.mark.parametrize("lut_size", [6, 4])
def test_a_texture_is_told_by_edges_between_pixels(lut_size, tmp_path):
    """Every pixel of both classes is drawn alike, but a smooth image repeats one of them."""
    random = np.random.default_rng(0)
    y, X = np.arange(600) % 2, random.integers(256, size=(600, 16), dtype=np.uint8)
    X[y == 1] = X[y == 1, :1]
    settings = {"image_shape": (4, 4), "augment": False, "tuple_size": lut_size, "random_state": 0}
    model = hwnn.TunedWiSARDClassifier(20, **settings).fit(X[:400], y[:400])
    assert model.network_.describe()["hidden_tables"][0] and model.score(X[400:], y[400:]) > 0.98
    board = "arty_a7" if lut_size == 6 else "icebreaker"
    build = hwnn.build(model, board, out=tmp_path, scores=False)
    assert build.report["resources"]["mapped"]["lut"] <= 20 and build.verify(X[400:440]).rows == 40


@pytest.mark.parametrize(("lut_size", "inverted"), [(6, False), (6, True), (4, False)])
def test_a_dot_anywhere_on_a_line_is_told_by_pools(lut_size, inverted, tmp_path):
    """Each class has its dot on a line of its own. Too few LUTs are given to read each pixel."""
    random, y = np.random.default_rng(0), np.arange(900) % 3
    images = random.integers(100, size=(900, 24, 24), dtype=np.uint8)
    images[np.arange(900), 4 + 6 * y, random.integers(3 * lut_size, size=900)] = 255
    images[:2] = np.array([0, 255])[:, None, None]  # so that every pixel spans the same range
    X = (255 - images if inverted else images).reshape(900, -1)
    settings = {"image_shape": (24, 24), "augment": False, "tuple_size": lut_size}
    model = hwnn.TunedWiSARDClassifier(40, random_state=0, **settings).fit(X[:700], y[:700])
    assert model.network_.describe()["hidden_tables"][0] and model.score(X[700:], y[700:]) > 0.95
    board = "arty_a7" if lut_size == 6 else "icebreaker"
    build = hwnn.build(model, board, out=tmp_path, scores=False)
    assert build.report["resources"]["mapped"]["lut"] <= 40
    assert build.verify(X[700:720], rows=20).rows == 20
    build.prove()

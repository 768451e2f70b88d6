import hashlib
import json
import os
import pickle
import struct
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline

from hwnn import WiSARDClassifier
from hwnn.errors import InputError
from hwnn.models.kinds import from_stored, to_stored
from hwnn.store import envelope, payload
from hwnn.store.model_file import fingerprint, read_model, write_model
from tests.random_networks import random_ram_network

X, y = load_iris(return_X_y=True)


@pytest.fixture(scope="module")
def model():
    return WiSARDClassifier(12, (4, 4, 8, 8), feature_ranges={0: (4, 8)}, random_state=0).fit(X, y)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a 'model' $[1].pkl"


def test_payload_keeps_types():
    value = {
        1: (None, True, 2**70, -0.0, float("nan"), float("-inf"), "é\ud800", b"\0", range(3)),
        (2, "a"): [np.float32(1.5), np.uint8(3), np.str_(""), np.bool_(True), {"tuple": []}],
        "arrays": [np.array(["é", "bc"]), np.array([1, "a", (2,)], object), np.zeros((0, 3))],
    }
    assert repr(payload.decode(payload.encode(value))) == repr(value)
    state = payload.decode(payload.encode(np.random.RandomState(5)))
    assert state.rand() == np.random.RandomState(5).rand()
    with pytest.raises(InputError, match=r"cannot hold a builtins\.object"):
        payload.encode(object())


def test_networks_keep_their_fingerprints():
    networks = [random_ram_network(np.random.default_rng(seed)) for seed in range(30)]
    prints = [fingerprint(network) for network in networks]
    assert [fingerprint(payload.decode(payload.encode(n))) for n in networks] == prints
    assert len(set(prints)) == 30


@pytest.mark.parametrize("writer", [2, 3, 4, 5, "joblib", "compressed", "hwnn"])
def test_every_writer_gives_the_same_model(model, path, writer):
    if writer == "hwnn":
        write_model(to_stored(model), path)
    elif isinstance(writer, int):
        path.write_bytes(pickle.dumps(model, writer))
    else:
        joblib.dump(model, path, compress=writer == "compressed")
    for loaded in from_stored(read_model(path)), joblib.load(path):
        assert loaded.get_params() == model.get_params()
        assert (loaded.scores(X) == model.scores(X)).all()
        assert pickle.dumps(loaded) == pickle.dumps(model)


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_foreign_pickle_is_named_and_not_run(path, protocol):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(path.with_name("ran")),)

    path.write_bytes(pickle.dumps(Trap(), protocol))
    with pytest.raises(InputError, match=r"calls '\w+\.mkdir'"):
        read_model(path)
    assert not path.with_name("ran").exists()


def test_a_pipeline_is_refused_with_the_way_out(model, path):
    joblib.dump(make_pipeline(model), path)
    with pytest.raises(InputError, match=r"hwnn\.save\(pipeline\[-1\]"):
        read_model(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[: len(data) // 2], "truncated"),
        (lambda data: b"", "truncated"),
        (lambda data: data + data, "damaged"),
        (lambda data: data[:-1] + b"}b.", "not an hwnn model"),
        (lambda data: b"a,b\n1,2\n", "not an hwnn model"),
        (lambda data: data.replace(b"wisard", b"wizard"), "checksum"),
        (lambda data: data.replace(payload.MAGIC + b"\3", payload.MAGIC + b"\7"), "format 7, new"),
    ],
)
def test_damage_is_named(model, path, change, message):
    write_model(to_stored(model), path)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        read_model(path)


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ({"array": ["<u8", [10**12]]}, "malformed"),
        ({"array": ["|O", [0]]}, "malformed"),
        ({"record": ["os.system", {}]}, "does not know"),
        ({"record": ["bleaching", {"threshold": -1}]}, "Not a valid network"),
        ([1], "not those of a model"),
    ],
)
def test_a_right_checksum_does_not_excuse_wrong_contents(path, tree, message):
    text = json.dumps(tree).encode()
    body = struct.pack("<Q", len(text)) + text
    head = payload.MAGIC + struct.pack("<I", 1) + hashlib.sha256(body).digest()
    path.write_bytes(envelope.wrap(head + body))
    with pytest.raises(InputError, match=message):
        read_model(path)


@pytest.mark.parametrize("protocol", [2, 5])
def test_fuzzed_files_are_refused_or_the_same_model(model, path, protocol):
    original, rng = pickle.dumps(model, protocol), np.random.default_rng(protocol)
    refused = 0
    for trial in range(1500):
        data = bytearray(original)
        for place in rng.integers(*[(0, len(data)), (-20, 90)][trial % 2], rng.integers(1, 4)):
            data[place] = rng.integers(256)
        path.write_bytes(data)
        try:
            assert read_model(path).to_payload() == to_stored(model).to_payload()
        except InputError:
            refused += 1
    assert refused > 1300


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_earlier_file(model, path, monkeypatch, failure):
    def fail(descriptor):
        raise failure

    write_model(to_stored(WiSARDClassifier()), path)
    earlier = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(InputError if isinstance(failure, OSError) else KeyboardInterrupt):
        write_model(to_stored(model), path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [earlier]


@pytest.mark.parametrize("storage", ["dense", "sparse", "bloom"])
def test_format_1_files_still_open(storage):
    """Never regenerate these files: they stand for users' models."""
    model = from_stored(read_model(Path(__file__).with_name(f"format_1_{storage}.model")))
    rows = [[0.5, "x"], [2.5, "y"]]
    assert model.network_.describe()["storage"] == storage
    assert model.predict(rows).tolist() == ["low", "high"]
    assert (
        model.scores(rows).max(axis=1).tolist()
        == [{"dense": 6, "sparse": 1, "bloom": 5}[storage]] * 2
    )


@pytest.mark.parametrize("name", ["elm", "elm_float", "elm_regressor"])
def test_format_1_elm_files_still_open(name):
    """Never regenerate these either."""
    model = from_stored(read_model(Path(__file__).with_name(f"format_1_{name}.model")))
    rows = [[0.5, "x"], [2.5, "y"]]
    answers = model.predict(rows) if name == "elm_regressor" else model.decision_function(rows)
    expected = {
        "elm": [7.0, -7.0],
        "elm_float": [0.49155, -0.66625],
        "elm_regressor": [0.77682, 4.81315],
    }
    assert answers == pytest.approx(expected[name], abs=1e-5)

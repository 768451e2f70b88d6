"""Never regenerate the sample files or these figures: they stand for users' models and boards."""

from pathlib import Path

import numpy as np
import pytest

import hwnn
from hwnn.store.model_file import fingerprint, read_model

# The first digits, as the release that wrote format 1 gave them.
FINGERPRINTS = {
    "bloom": "119fca89bf99864054e03e23",
    "dense": "8a3c0b14f0664e669fd95445",
    "elm": "e12cde47c8ff25fc91af77b1",
    "elm_regressor": "3094af27240bf8047560ca5d",
    "evolved_elm": "4ae0f6c3724185ae0ff94f71",
    "evolved_elm_regressor": "01a52642c39794d00f5cc919",
    "online_elm": "25e9502783841ba1c497892a",
    "online_elm_starting": "b575c6ed0fc2ea19fa4141e3",
    "online_elm_window": "bbfb27fef7986342cfbc0e6d",
    "sparse": "f127b94cece6a71cbbf070fe",
    "sphere_elm": "82ac76dde6d67b6f9aead270",
    "tuned_wisard": "b8cbd944db4dd2a4a10de432",
    "voting_elm": "acc9278d22e8b1029b08e4e7",
}


def sample(name):
    return Path(__file__).with_name(f"format_{name}.model")


@pytest.mark.parametrize("name", FINGERPRINTS)
def test_a_format_1_network_keeps_its_fingerprint_when_saved_again(name, tmp_path):
    network = read_model(sample(f"1_{name}")).network
    assert fingerprint(network).startswith(FINGERPRINTS[name])
    assert not network.coder.edges and not network.coder.signed.any()
    model = hwnn.load(sample(f"1_{name}"))
    assert model.input_type is None
    hwnn.save(model, tmp_path / "again.pkl")
    assert fingerprint(read_model(tmp_path / "again.pkl").network) == fingerprint(network)


@pytest.mark.parametrize(
    ("name", "rows", "rule"),
    [("edges", [[0.02], [0.1]], "edges"), ("signed", [[-30], [-10]], "signed")],
)
def test_format_2_files_still_open(name, rows, rule):
    model = hwnn.load(sample(f"2_{name}"))
    assert model.predict(rows).tolist() == ["low", "high"]
    assert model.network_.coder.describe_features()[0][rule]


# The first digits and the answers, as the release that wrote format 3 gave them.
FORMAT_3 = {
    "tables": ("4d244e0f72ef14a6eae48f98", [1, 1, 1, 0, 0, 1, 0, 0]),
    "elm": ("c7462b6a4b30a5c899c146a6", [1, 1, 1, 0, 1, 1, 0, 0]),
    "front_end": ("46c21104dc0ed995460ea779", [0, 0, 0, 0, 1, 1, 1, 1]),
    "window_detector": ("a7f034ab12119e616dbe490a", [1, 1, 1, 1, -1, -1, -1, -1]),
}


@pytest.mark.parametrize("name", FORMAT_3)
def test_format_3_files_keep_their_answers_and_fingerprints(name):
    model, (digits, answers) = hwnn.load(sample(f"3_{name}")), FORMAT_3[name]
    turns = np.arange(60 * 32).reshape(60, 32) * np.repeat([0.3, 1.1], 30)[:, None]
    rows = np.rint(300 * np.sin(turns))[::8, : model.n_features_in_]
    assert model.predict(rows).astype(int).tolist() == answers
    assert fingerprint(model.network_).startswith(digits)

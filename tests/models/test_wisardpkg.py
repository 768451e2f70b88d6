import base64
import json
import struct

import pytest

import hwnn
from hwnn.errors import InputError
from hwnn.models.wisardpkg import import_wisardpkg


def discriminator(mapping, *rams):
    records = (b"".join(struct.pack("<Qi", *pair) for pair in ram.items()) for ram in rams)
    data = ".".join(base64.b64encode(ram).decode() for ram in records)
    return {"entrySize": 3, "mapping": mapping, "data": data}


def export(**changes):
    classes = {
        "10": discriminator([[0, 1], [2]], {3: 5, 1: 2, 0: 1}, {1: 2}),
        "2": discriminator([[1, 0], [2]], {3: 1, 2: 2}, {1: 2, 0: 9}),
    }
    rule = {"base": 2, "bleachingActivated": True, "confidence": 1, "ignoreZero": False}
    return rule | {"classes": classes} | changes


def imported(folder, content):
    (folder / "model.json").write_text(json.dumps(content))
    return import_wisardpkg(folder / "model.json")


@pytest.mark.parametrize(
    ("changes", "row", "label", "scores"),
    [
        ({}, [1, 1, 1], "10", [1, 2]),  # bleaching breaks the tie
        ({}, [1, 0, 1], "2", [0, 0]),  # an all-zero round stands, and the last label wins
        ({}, [0, 0, 0], "2", [1, 1]),  # a top score of 1 ends it
        ({"ignoreZero": True}, [0, 0, 0], "2", [0, 0]),
        ({"bleachingActivated": False}, [1, 1, 1], "2", [2, 2]),
        ({"classificationMethod": {"params": {"bleachingActivated": 0}}}, [1, 1, 1], "2", [2, 2]),
    ],
)
def test_its_own_bleaching_rule_is_kept(tmp_path, changes, row, label, scores):
    model = imported(tmp_path, export(**changes))
    assert (model.predict([row])[0], model.scores([row])[0].tolist()) == (label, scores)


def test_data_files_are_found_beside_the_json_and_training_goes_on(tmp_path):
    content = export()
    (tmp_path / "ten.wdpkg").write_text(content["classes"]["10"]["data"])
    content["classes"]["10"]["data"] = "elsewhere/ten.wdpkg"
    model = imported(tmp_path, content)
    assert model.scores([[1, 1, 1]]).tolist() == [[1, 2]]
    assert model.partial_fit([[1, 1, 1]] * 9, ["2"] * 9).predict([[1, 1, 1]]).tolist() == ["2"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (export(base=3), "base is 3"),
        (export(confidence=2), "confidence is 2"),
        (export(classes={}), "no classes"),
        (export(classes={"a": discriminator([[7]], {})}), "mapping must lie below"),
        (export(classes={"a": discriminator([[0], [1]], {})}), "not a whole wisardpkg model"),
        ([1, 2], "not a whole wisardpkg model"),
    ],
)
def test_refusals_name_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        imported(tmp_path, content)


def test_balanced_scales_each_class_by_its_share_of_the_rows(tmp_path, caplog):
    content = export(classificationMethod={"params": {"bleachingActivated": True}})
    content["classes"]["10"]["count"], content["classes"]["2"]["count"] = 1, 9
    assert imported(tmp_path, content).scores([[0, 1, 0]]).tolist() == [[1, 0]]
    assert "--balanced" in caplog.text
    # 5 and 2 become 0 at a tenth; 2 becomes 1 and 1 becomes 0 at nine tenths.
    for model in (
        import_wisardpkg(tmp_path / "model.json", balanced=True),
        imported(tmp_path, content | {"balanced": True}),
    ):
        assert model.scores([[1, 1, 1]]).tolist() == [[1, 0]]
        with pytest.raises(InputError, match="balanced"):
            model.partial_fit([[1, 1, 1]], ["2"])


def test_ignore_zero_holds_after_saving_and_more_rows(tmp_path):
    hwnn.save(imported(tmp_path, export(ignoreZero=True)), tmp_path / "m.pkl")
    model = hwnn.load(tmp_path / "m.pkl").partial_fit([[0, 0, 0]] * 3, ["10"] * 3)
    assert model.scores([[0, 0, 0]]).tolist() == [[0, 0]]
    rows = [[0, 0, 0], [1, 1, 1]]
    assert model.fit(rows, ["a", "b"]).partial_fit(rows, ["a", "b"]).scores(rows)[0, 0] > 0

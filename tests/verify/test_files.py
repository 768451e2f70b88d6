"""No edit or deletion of a build's files passes unremarked, whatever the manifest says."""

import json
import shutil
import sys

import pytest
from sklearn.datasets import load_iris

import hwnn
from hwnn import CheckFailed, HwnnError
from hwnn.compiler.folder import read_manifest, update_file
from hwnn.verify.files import check_files

X, y = load_iris(return_X_y=True)
LABELS = load_iris().target_names[y]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    for name, labels in (("own", LABELS), ("other", LABELS[::-1] + "s")):
        model = hwnn.WiSARDClassifier(4, 4, bleaching=1, random_state=0).fit(X, labels)
        hwnn.build(model, "arty_a7", out=folder / name, arch="logic", bus="wishbone")
    hwnn.build(hwnn.ELMRegressor(3, random_state=0).fit(X, y), out=folder / "regressor")
    return folder


@pytest.fixture
def folder(originals, tmp_path):
    return shutil.copytree(originals / "own", tmp_path / "own")


def remarks(folder):
    """The refusal, or else all that a check must pass on."""
    try:
        build = hwnn.Build(folder)
        files = check_files(folder, build.network, build.report, ())
    except HwnnError as error:
        return str(error)
    return " ".join([*files.altered, *files.notes()])


def test_every_edit_and_deletion_is_named(folder):
    assert not remarks(folder)
    for name in [*read_manifest(folder), "manifest.json"]:
        content = (folder / name).read_bytes()
        (folder / name).write_bytes(content + b"\n")
        assert name in remarks(folder)
        (folder / name).unlink()
        assert name in remarks(folder)
        (folder / name).write_bytes(content)


@pytest.mark.parametrize("manifest", ["", "[]", '{"hwnn_files": {}}'])
def test_a_damaged_manifest_fails_both_checks(folder, manifest):
    (folder / "manifest.json").write_text(manifest)
    for check in (hwnn.Build(folder).verify, hwnn.Build(folder).prove):
        with pytest.raises(CheckFailed, match=r"manifest\.json is missing or damaged"):
            check()


@pytest.mark.parametrize("name", ["hwnn_core.h", "README.md"])
def test_another_models_file_fails_even_with_its_hash(originals, folder, name):
    update_file(folder, name, (originals / "other" / name).read_text())
    with pytest.raises(CheckFailed, match=f"{name} does not say what the model"):
        hwnn.Build(folder).verify()


@pytest.mark.parametrize(
    ("build", "key", "edit"),
    [
        ("own", "classes", lambda labels: labels[::-1]),
        ("own", "features", lambda features: [f | {"missing": 0} for f in features]),
        ("regressor", "output_scale", lambda scales: [10 * scale for scale in scales]),
        ("regressor", "outputs", lambda fields: fields | {"signed": not fields["signed"]}),
    ],
)
def test_a_report_that_misreads_the_bits_fails_even_with_its_hash(
    originals, tmp_path, build, key, edit
):
    folder = shutil.copytree(originals / build, tmp_path / "copy")
    report = hwnn.Build(folder).report
    report["interface"][key] = edit(report["interface"][key])
    update_file(folder, "report.json", json.dumps(report))
    with pytest.raises(CheckFailed, match=rf"interface\.{key} in report\.json is not the model's"):
        hwnn.Build(folder).verify()


def test_a_harmless_edit_passes_and_is_named_in_the_junit_file(folder, tmp_path):
    for name in ("README.md", "hwnn_core.v"):
        with (folder / name).open("a") as file:
            file.write("// reviewed\n")
    hwnn.Build(folder).verify(simulator="icarus", rows=2, junit=tmp_path / "junit.xml")
    assert "since the build: README.md, hwnn_core.v." in (tmp_path / "junit.xml").read_text()
    with pytest.raises(CheckFailed, match=r"since the build: hwnn_core\.v"):
        hwnn.Build(folder).verify(simulator="amaranth", rows=2)  # which does not read it


def test_a_proof_names_the_extra_that_it_needs(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "pysat", None)
    with pytest.raises(hwnn.InputError, match=r"hwnn\[prove\]"):
        hwnn.Build(folder).prove()

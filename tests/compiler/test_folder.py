from pathlib import Path

import pytest

from hwnn import InputError
from hwnn.compiler.folder import tool_outputs, written_build


def write_build(folder, files):
    with written_build(folder, files):
        pass


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "manifest.json")
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_foreign_folder_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    (tmp_path / "manifest.json").write_text('{"name": "my app"}')
    with pytest.raises(InputError, match="not an hwnn build"):
        write_build(tmp_path, {"a.v": "new"})
    with pytest.raises(InputError, match="is a file"):
        write_build(tmp_path / "thesis.tex", {"a.v": "new"})
    assert contents(tmp_path) == {"thesis.tex": "mine"}


def test_a_rebuild_drops_its_own_files_and_keeps_the_users(tmp_path):
    write_build(tmp_path, {"a.v": "old", "pins.xdc": "old", "stale.hex": "old"})
    with tool_outputs(tmp_path):
        (tmp_path / "logs").mkdir()
        (tmp_path / "logs" / "yosys.log").write_text("old")
    for name in ("pins.xdc", "notes.txt", "logs/mine.txt", "b.v"):
        (tmp_path / name).write_text("mine")
    write_build(tmp_path, {"a.v": "new", "pins.xdc": "new", "b.v": "new"})
    (tmp_path / "pins.xdc").write_text("mine again")
    write_build(tmp_path, {"a.v": "new", "pins.xdc": "new", "b.v": "new"})
    assert contents(tmp_path) == {
        **dict.fromkeys(("a.v", "pins.xdc", "b.v"), "new"),
        **dict.fromkeys(("pins.xdc.kept1", "b.v.kept1", "notes.txt", "logs/mine.txt"), "mine"),
        "pins.xdc.kept2": "mine again",
    }


@pytest.mark.parametrize(
    ("method", "error", "call"),
    [("write_bytes", OSError(28, "No space left on device"), call) for call in range(3)]
    + [("replace", KeyboardInterrupt(), call) for call in range(5)],
)
def test_a_full_disk_or_ctrl_c_leaves_the_earlier_build(tmp_path, monkeypatch, method, error, call):
    write_build(tmp_path, {"a.v": "old", "b.hex": "old"})
    (tmp_path / "b.hex").write_text("edited")
    manifest, real, calls = (tmp_path / "manifest.json").read_text(), getattr(Path, method), []

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == call + 1:
            raise error
        return real(*arguments)

    monkeypatch.setattr(Path, method, failing)
    with pytest.raises(type(error)):
        write_build(tmp_path, {"a.v": "new", "c.hex": "new"})
    assert contents(tmp_path) == {"a.v": "old", "b.hex": "edited"}
    assert (tmp_path / "manifest.json").read_text() == manifest


def test_what_a_killed_build_left_goes_with_the_next(tmp_path):
    (tmp_path / ".hwnn-staging-abc").mkdir()
    (tmp_path / ".hwnn-staging-abc/a.v").write_text("half")
    write_build(tmp_path, {"a.v": "new"})
    assert contents(tmp_path) == {"a.v": "new"}


def test_a_manifest_cannot_name_files_outside_its_folder(tmp_path):
    (tmp_path / "outside").write_text("x")
    write_build(tmp_path / "build", {"a.v": "x"})
    manifest = tmp_path / "build" / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"a.v"', '"../outside"'))
    with pytest.raises(InputError):
        write_build(tmp_path / "build", {"a.v": "y"})
    assert (tmp_path / "outside").read_text() == "x"

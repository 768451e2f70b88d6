from types import SimpleNamespace

import pytest

from hwnn.cli import main

LABELS = ["[red]", "007", "NA", "日本"]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in a folder that holds rows.csv, whose classes are easy to tell apart."""
    monkeypatch.chdir(tmp_path)
    rows = [f"{n % 4 * 10 + n % 3 / 2},{'uv'[n % 2]},{LABELS[n % 4]}\n" for n in range(48)]
    (tmp_path / "rows.csv").write_text("size,shape,kind\n" + "".join(rows), "utf-8")

    def run(command, *more, status=0):
        ended = main([*command.split(), *more])
        out, err = capsys.readouterr()
        assert ended == status, err
        return SimpleNamespace(out=out, err=err, lines=out.splitlines())

    run.labels = LABELS * 12
    return run


@pytest.fixture
def trained(run):
    run("train wisard --data rows.csv -o m.pkl")
    return run

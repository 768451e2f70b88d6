import json
from pathlib import Path


def test_build_verify_and_a_failed_check(trained):
    folder = Path("rtl_out/m_arty_a7")
    assert "estimate (formula)" in trained("build --model m.pkl --board arty_a7 --arch memory").out
    verify = f"verify {folder} --data rows.csv --rows 9 --simulator icarus --json"
    result = json.loads(trained(verify, "--junit", "junit.xml").out)
    assert (result["passed"], result["rows"]) == (True, 9)
    assert "<testsuite" in Path("junit.xml").read_text()

    init_file = min(folder.glob("*.hex"))
    init_file.unlink()
    failed = trained(verify, status=1)
    assert json.loads(failed.out)["passed"] is False
    assert init_file.name in failed.err


def test_encode_takes_the_columns_that_training_took(run):
    Path("first.csv").write_text("1,200,0\n0,17,1\n1,255,1\n0,0,0\n")
    run("train wisard --data first.csv --label 0 -o m.pkl")
    report = json.loads(run("build --model m.pkl --out core --bus-width 8 --no-scores --json").out)
    assert (report["folder"], report["interface"]["user_bits"]) == ("core", 1)
    assert run("encode core --data first.csv").lines[:4] == ["c8", "00", "11", "01"]


def test_boards(run):
    boards = {board["name"]: board for board in json.loads(run("boards --json").out)["boards"]}
    assert boards["arty_a7"]["capacity"]["lut"] == 20_800
    assert "20,800" in run("boards").out


def test_demo(run):
    table = {line.split("  ")[0]: line.split()[-1] for line in run("demo").lines}
    assert table[""] == "elm"
    assert float(table["test accuracy"].rstrip("%")) > 90
    assert table["test rows verified"] == "40"
    assert Path(table["folder"], "hwnn_core.v").exists()
    assert Path(list(table.values())[-1]).read_text().startswith("<!")

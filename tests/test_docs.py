"""The manual's commands and code run, on small stand-ins for the data files that they name."""

import inspect
import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from scipy.io import wavfile
from sklearn.datasets import load_digits, load_iris

import hwnn
from hwnn.cli import main
from hwnn.cli.app import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMAND = re.compile(r"^ *(?:\$ )?(?:\.venv/bin/)?hwnn ((?:.*\\\n)*.*)$", re.MULTILINE)
# These need a board or a cluster, so only their options are checked.
NOT_RUN = re.compile(r"^(program|simulate|demo)|--port|--scheduler|--protocol|/dev/tty")
# Other tests run the slow tools and the long searches.
SHORTER = {
    r" --synth| --bitstream": "",
    r"^verify \S+(?= |$)(?!.*--prove)": r"\g<0> --rows 4",
    r"^train --data": "train tuned-wisard --data",
    r"lut_budget=100,200[,\d]*": "lut_budget=60,80",
    r"lut_budget=[4-9]00\b": "lut_budget=250",
    r"^train(?=.* mnist\.npz)": "train --no-held-out",
    r"^compare": "compare --runs 2 --workers 1",
    r"--time \S+": "--trials 2 --workers 1",
    r"time=\d+": "trials=2, workers=1",
    r"folds=10": "folds=2, workers=1",
    r"--bits 15 25": "--bits 2 3 --workers 1",
    r"build\.synthesize\(\)\.lut": "build.report",
}


def shortened(text):
    for pattern, replacement in SHORTER.items():
        text = re.sub(pattern, replacement, text)
    return text


def code_of(page):
    """Each block's language and text."""
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    prose = re.sub(r"^```.*?^```", "", page, flags=re.MULTILINE | re.DOTALL)
    indented = re.findall(r"(?:^    .*\n)+", prose, re.MULTILINE)
    blocks = fenced + [("sh", block) for block in indented]
    return sorted(blocks, key=lambda block: page.index(block[1]))


def write_stand_ins(code):
    """Gives the names that a page's Python may take from the text around it."""
    X, y = load_iris(return_X_y=True)
    table = pd.DataFrame(X, columns=list("abcd")).assign(label=y)
    for name in set(re.findall(r"[\w-]+\.(?:csv|data)\b", code)):
        (table[["label", *"abcd"]] if name.startswith("wine") else table).to_csv(name, index=False)
    if "peers.csv" in code:
        Path("peers.csv").write_text("name,accuracy,lut\nA peer,90,300\n")
    if "healthy.csv" in code:
        table[list("abcd")].to_csv("healthy.csv", index=False)
    if "mnist.npz" in code:
        digits, labels = load_digits(return_X_y=True)
        images = np.kron(digits[:200].reshape(-1, 8, 8), np.full((3, 3), 15)).astype(np.uint8)
        pixels = np.pad(images, ((0, 0), (2, 2), (2, 2))).reshape(200, 784)
        pairs = {"train": slice(150), "test": slice(150, 200)}
        arrays = {f"x_{part}": pixels[rows] for part, rows in pairs.items()}
        np.savez(
            "mnist.npz", **arrays, **{f"y_{part}": labels[rows] for part, rows in pairs.items()}
        )
    if "pump.csv" in code:
        turns = np.arange(3000) * np.repeat([0.3, 0.9, 2], 1000)
        steps = {"shake": np.rint(900 * np.sin(turns)), "state": np.repeat(list("abc"), 1000)}
        pd.DataFrame(steps).to_csv("pump.csv", index=False)
    for folder, pitch in ("commands/go", 0.4), ("commands/stop", 1.1), ("healthy", 0.7):
        if f"{folder.partition('/')[0]}/" in code:
            Path(folder).mkdir(parents=True)
            for take in range(4):
                turns = pitch * np.arange(1100 if folder == "healthy" else 24) + take
                wavfile.write(f"{folder}/{take}.wav", 8000, (900 * np.sin(turns)).astype(np.int16))
    model = hwnn.WiSARDClassifier(8, 8, random_state=0).fit(X, y)
    hwnn.save(model, "wisard.pkl")
    hwnn.save(hwnn.ELMClassifier(8, random_state=0).fit(X, y), "elm.pkl")
    build = hwnn.build("wisard.pkl", "arty_a7") if re.search(r"rtl_out|build\.", code) else None
    return {"hwnn": hwnn, "pandas": pd, "X": X, "y": y, "rows": X, "model": model, "build": build}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_works(page, tmp_path, monkeypatch, capsys):
    text = page.read_text("utf-8")
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^):]+)\)", text)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", line).replace(" ", "-") for line in headings]
    for script in re.findall(r"(?:benchmarks|examples)/\w+\.py", text):
        assert (ROOT / script).is_file()

    monkeypatch.chdir(tmp_path)
    # No page depends on these, and they would take half the time. Other tests run them whole.
    monkeypatch.setattr("hwnn.study.trial._peak_memory", lambda work: 1 << 20)
    monkeypatch.setattr("hwnn.models.wisard.tuned.teacher.TREES", 5)
    blocks = code_of(text)
    names = write_stand_ins("".join(block for _, block in blocks)) if blocks else {}
    for language, block in blocks:
        if language == "python":
            program = compile(shortened(block), page.name, "exec")
            if not NOT_RUN.search(block) and "import_wisardpkg" not in block:
                exec(program, names)
        for command in COMMAND.findall(block) if language != "python" else ():
            words = shlex.split(shortened(command.replace("\\\n", " ")), comments=True)
            if NOT_RUN.search(command):
                options = typer.main.get_command(app).commands[words[0]].params
                known = {name for option in options for name in option.opts}
                assert {word for word in words if word.startswith("-")} <= known
            else:
                assert main(words) == 0, f"{command}\n{capsys.readouterr().err}"


@pytest.mark.parametrize(
    "example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name
)
def test_an_example_runs(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(example), run_name="__main__")
    assert list(tmp_path.glob("rtl_out/*/report.json"))


@pytest.mark.parametrize("name", hwnn.__all__)
def test_the_reference_has_words_for_every_public_name(name):
    public = getattr(hwnn, name)
    own = [getattr(each, "fget", each) for key, each in inspect.getmembers(public) if key[0] != "_"]
    own = [each for each in own if inspect.isfunction(each) and each.__module__.startswith("hwnn")]
    assert [each for each in (public, *own) if not inspect.getdoc(each)] == []

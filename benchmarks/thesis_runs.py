"""The commands behind docs/thesis.md, each with the CPU seconds that it took.

    python benchmarks/thesis_runs.py --data DIR [table] [wine] [glass] [search]

table   20 runs on each of the 14 sets
wine    400 runs of the WiSARD on Wine
glass   Glass with the id column of its original file, which is the row's number
search  every thermometer and tuple size on Banana
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from common import run_parts, timed_command

COMPARE = "compare", "--protocol", "thesis", "--data"


def run(*words: Any) -> None:
    with TemporaryDirectory() as scratch:
        printed, seconds = timed_command(Path(scratch), *words)
    print(f"{printed}\nThat took {seconds:.0f} CPU seconds.\n", flush=True)


def table(data: Path) -> None:
    run(*COMPARE, data / "tabular")


def wine(data: Path) -> None:
    run(*COMPARE, data / "tabular/wine.csv", "--models", "wisard", "--runs", 400)


def glass(data: Path) -> None:
    rows = pd.read_csv(data / "tabular/glass.csv")
    with TemporaryDirectory() as scratch:
        rows.to_csv(numbered := Path(scratch, "glass.csv"), index_label="id")
        run(*COMPARE, numbered, "--keep", "id")


def search(data: Path) -> None:
    sizes = "--strategy", "thesis", "--bits", 15, 25, "--board", "arty_a7"
    run("explore", "--data", data / "tabular/banana.csv", *sizes)


if __name__ == "__main__":
    run_parts(__doc__, table, wine, glass, search)

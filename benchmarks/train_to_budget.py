"""Whether `train --board B --max-luts N` prints a command that builds within N, by Yosys's count.

    python benchmarks/train_to_budget.py --data DIR

The exit status is 1 if a command fails, or a core is over its budget.
"""

import argparse
import json
import shlex
import subprocess
import sys
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

CASES = [  # the arguments of `train`, the data, and the budgets
    ("tuned-wisard", "tabular/vehicle.csv", (150, 600)),
    ("tuned-wisard --regression", "tabular/concrete.csv", (200, 500)),
    ("elm", "tabular/segment.csv", (400, 1200)),
    ("wisard-detector", "tabular/wine.csv --normal 1", (150, 400)),
    ("scanning-wisard", "signals/italy.npz", (400, 800, 500, 1000)),
    ("", "tabular/iris.csv", (120, 400)),
]
BOARDS = ("icebreaker", "arty_a7", "tang_nano_9k", "ulx3s_85f", "icebreaker")


def run(command: str, folder: str) -> dict:
    words = [sys.executable, "-m", *shlex.split(command), "--json"]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command}\n{done.stderr}")
    return json.loads(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data, boards, within = parser.parse_args().data.resolve(), cycle(BOARDS), True
    print("| Kind | Board | N | Yosys | Interval, cycles |\n|---|---|---|---|---|")
    for kind, rows, budgets in CASES:
        for luts, board in zip(budgets, boards, strict=False):
            room = f"--board {board} --max-luts {luts} --no-held-out"
            with TemporaryDirectory() as folder:
                trained = run(f"hwnn train {kind} --data {data}/{rows} {room} -o m.pkl", folder)
                run(f"{trained['next']} --synth --out built", folder)
                report = json.loads(Path(folder, "built/report.json").read_text())
            used, pace = (
                report["resources"]["synthesis"]["lut"],
                report["timing"]["interval_cycles"],
            )
            print(f"| {trained['kind']} | {board} | {luts} | {used} | {pace} |", flush=True)
            within &= used <= luts
    sys.exit(not within)


if __name__ == "__main__":
    main()

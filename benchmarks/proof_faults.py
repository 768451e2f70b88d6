"""How many faults `verify --prove` catches, and whether it passes the edits that change nothing.

    python benchmarks/proof_faults.py

Faults go into the emitted files of a small core: a flipped bit of an init file, of a truth table or
of a mapped LUT, or a net that is inverted on one pattern of 40 input bits. Simulation settles each
verdict: a failure must replay, and a pass must match the model on 2,000 rows and on that pattern.
"""

import argparse
import re
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.datasets import load_wine

import hwnn

KINDS = ("init file", "truth table", "mapped LUT", "one input in 2^40")


def seeded(
    kind: str, build: hwnn.Build, rare: int, random: np.random.Generator
) -> tuple[Path, str]:
    """A file and its text with one fault."""
    name, pattern = {
        "init file": (random.choice(build.report["init_files"]), r"(?m)^()(\w+)()$"),
        "truth table": ("hwnn_core.v", r"((?:popcounts|argmax|encoder)_\d+ = \d+'h)(\w+)( >>)"),
        "mapped LUT": ("mapped/hwnn_core.v", r"(INIT\(\d\d'h)(\w+)(\)\s+\) \w+ \([^;]*\.O6?\(tab)"),
        "one input in 2^40": ("hwnn_core.v", r"(assign tables_\d+ = )(.*)(;)"),
    }[kind]
    text = (build.folder / name).read_text()
    places = list(re.finditer(pattern, text))
    found = places[random.integers(len(places))]
    if kind == "one input in 2^40":
        changed = f"(s_axis_tdata[39:0] == 40'd{rare}) ^ ({found[2]})"
    else:
        value = int(found[2], 16)
        changed = f"{value ^ 1 << int(random.integers(max(1, value.bit_length()))):x}"
    return build.folder / name, text[: found.start(2)] + changed + text[found.end(2) :]


def differs(build: hwnn.Build, X: np.ndarray) -> bool:
    try:
        build.verify(X, simulator="icarus", rows=len(X))
    except hwnn.CheckFailed as failure:
        assert "cannot" not in str(failure), failure
        return not str(failure).startswith("Missing or changed")
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200, help="that change the function")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    random, (X, y) = np.random.default_rng(arguments.seed), load_wine(return_X_y=True)
    X = np.rint((X - X.min(axis=0)) / np.ptp(X, axis=0) * 255).astype(int)
    model = hwnn.TunedWiSARDClassifier(rams_per_class=8, random_state=0).fit(X, y)
    tally: Counter[tuple[str, str]] = Counter()
    with TemporaryDirectory() as folder:
        build = hwnn.build(model, out=folder, latency=2)
        while sum(tally[kind, "caught"] for kind in KINDS) < arguments.faults:
            kind, rows = KINDS[tally.total() % len(KINDS)], random.integers(0, 256, (2000, 13))
            rare = int.from_bytes(rows[0, :5].astype(np.uint8).tobytes(), "little")
            path, text = seeded(kind, build, rare, random)
            original = path.read_text()
            path.write_text(text)
            try:
                build.prove()
                outcome = "missed" if differs(build, rows) else "harmless"
            except hwnn.CheckFailed:
                row = np.loadtxt(build.folder / "logs/counterexample.csv", delimiter=",", ndmin=2)
                outcome = "caught" if differs(build, row) else "false alarm"
            path.write_text(original)
            tally[kind, outcome] += 1
            print(tally.total(), kind, outcome, flush=True)
    outcomes = ("caught", "missed", "harmless", "false alarm")
    print("| Fault |", " | ".join(outcomes), "|")
    for kind in KINDS:
        print(f"| {kind} |", *(f"{tally[kind, outcome]} |" for outcome in outcomes))


if __name__ == "__main__":
    main()

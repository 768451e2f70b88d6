"""How many single faults `verify` catches by simulation, with no data from the user.

    python benchmarks/faults.py

A fault is one flipped bit of an init file, a comparator's constant off by one, or a comparison that
gains or loses its "or equal". It counts only if some input changes an answer or a score. The narrow
designs have 16 input bits, so simulating all 65,536 inputs decides that. On the wide ones a fault
counts if the generated vectors or 50,000 other inputs show it, so rarer faults go uncounted.

A failure that only says that an init file changed is not a catch.
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.datasets import load_iris, load_wine

import hwnn
from hwnn import ELMClassifier, SphereELMClassifier, TunedWiSARDClassifier, WiSARDClassifier

DESIGNS = {
    "logic, tuned": (TunedWiSARDClassifier(rams_per_class=12), {}),
    "logic, bleaching": (WiSARDClassifier(10, 10, counter_bits=2), {"arch": "logic"}),
    "memory, direct": (WiSARDClassifier(5, 10, counter_bits=4), {"arch": "memory"}),
    "memory, hashed": (WiSARDClassifier(20, 15, mapping="per_class"), {"arch": "memory"}),
    "mac, dense": (ELMClassifier(24), {"interval": 16}),
    "mac, sparse": (ELMClassifier(24, hidden="sparse"), {"interval": 16}),
    "mac, spheres": (SphereELMClassifier(metric="l1"), {"interval": 16}),
}
COMPARISON = re.compile(r"^(  assign [^=]+= )([^?\n]+?) ([<>]=?) ([^;?\n]+);$", re.MULTILINE)
TRUTH_TABLE = re.compile(r"(?m)^(  assign [^=]+= )(\d+)'([dh])(\w+) >> ([^;?\n]+);$")
SWITCH = '  reg [15:0] fault [0:0];\n  initial $readmemh("fault.hex", fault, 0, 0);\n'
OTHER = {">": ">=", ">=": ">", "<": "<=", "<=": "<"}


def wire_in_faults(core: Path, random: np.random.Generator) -> dict[str, list[int]]:
    """Put every fault of the Verilog behind a switch, fault.hex, so that it compiles once."""
    numbers: dict[str, list[int]] = {"operator": [], "threshold": []}

    def when(kind: str, expression: str) -> str:
        numbers[kind].append(1 + sum(map(len, numbers.values())))
        return f"fault[0] == {numbers[kind][-1]} ? {expression} : "

    def comparison(match: re.Match[str]) -> str:
        head, left, operator, right = match.groups()
        head += when("operator", f"{left} {OTHER[operator]} {right}")
        if "'" in right:
            head += when("threshold", f"{left} {operator} {right} {random.choice(['+ 1', '- 1'])}")
        return f"{head}{left} {operator} {right};"

    def truth_table(match: re.Match[str]) -> str:
        """WiSARD's comparators are tables that step from 0 to 1 at the threshold."""
        head, width, base, digits, address = match.groups()
        table = int(digits, 16 if base == "h" else 10)
        step = table & -table
        if step > 1 and table + step == 1 << int(width):
            moved = table ^ step >> int(random.integers(2))
            head += when("threshold", f"{width}'d{moved} >> {address}")
        return f"{head}{width}'d{table} >> {address};"

    text = TRUTH_TABLE.sub(truth_table, COMPARISON.sub(comparison, core.read_text()))
    core.write_text(re.sub(r"(?m)^module [^;]*;\n", lambda header: header[0] + SWITCH, text))
    core.with_name("fault.hex").write_text("0\n")
    return numbers


@contextmanager
def rewritten(path: Path, text: str) -> Iterator[None]:
    original = path.read_text()
    path.write_text(text)
    yield
    path.write_text(original)


def draw_faults(build: hwnn.Build, random: np.random.Generator) -> Iterator[tuple[str, Path, str]]:
    """Each fault as its kind, a file and that file's new text. Half are in init files."""
    numbers = wire_in_faults(build.folder / "hwnn_core.v", random)
    tables = [build.folder / name for name in build.report["init_files"]]
    sizes = np.array([path.stat().st_size for path in tables])
    while True:
        for kind, left in numbers.items():
            if left:
                yield (
                    kind,
                    build.folder / "fault.hex",
                    f"{left.pop(random.integers(len(left))):x}\n",
                )
            path = tables[random.choice(len(tables), p=sizes / sizes.sum())]
            words = path.read_text().split()
            row, bits = (
                random.integers(len(words)),
                max(int(word, 16) for word in words).bit_length(),
            )
            words[row] = f"{int(words[row], 16) ^ 1 << int(random.integers(max(1, bits))):x}"
            yield "table or weight bit", path, "\n".join(words) + "\n"


def shows(build: hwnn.Build, X: np.ndarray | None = None) -> bool:
    try:
        build.verify(X, simulator="verilator")
    except hwnn.CheckFailed as failure:
        assert "cannot" not in str(failure) and "could not" not in str(failure), failure
        return not str(failure).startswith("Missing or changed")
    return False


def problem(narrow: bool, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Integer rows, their labels, and the inputs that decide whether a fault counts."""
    X, y = (load_iris if narrow else load_wine)(return_X_y=True)
    top = 15 if narrow else 255
    X = np.rint((X - X.min(axis=0)) / np.ptp(X, axis=0) * top).astype(int)
    if narrow:
        return X, y, np.indices((16,) * 4).reshape(4, -1).T
    mothers, fathers = X[random.integers(len(X), size=(2, 40_000))]
    crossed = np.where(random.random(mothers.shape) < random.random((40_000, 1)), mothers, fathers)
    near = np.clip(crossed + random.integers(-8, 9, crossed.shape), 0, top)
    return X, y, np.vstack([X, near, random.integers(0, top + 1, (10_000, X.shape[1]))])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100, help="that count, in each group")
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--groups", nargs="+", default=["narrow", "wide"])
    arguments = parser.parse_args()
    for group in arguments.groups:
        random = np.random.default_rng(arguments.seed)
        X, y, witnesses = problem(group == "narrow", random)
        tally: Counter[tuple[str, str]] = Counter()
        for number, (name, (model, options)) in enumerate(DESIGNS.items()):
            wanted = len(range(number, arguments.faults, len(DESIGNS)))
            with TemporaryDirectory() as folder:
                model.set_params(random_state=arguments.seed).fit(X, y)
                build = hwnn.build(model, out=folder, **options)
                for turn, (kind, path, text) in enumerate(draw_faults(build, random)):
                    assert turn or not shows(build, witnesses), "the design fails with no fault"
                    with rewritten(path, text):
                        caught = shows(build)
                        outcome = (
                            "caught"
                            if caught
                            else "missed"
                            if shows(build, witnesses)
                            else "silent"
                        )
                    tally.update([(name, outcome), (kind, outcome), ("all", outcome)])
                    if outcome == "missed":
                        print(f"missed in {name}: {kind}, {path.name}", flush=True)
                    if tally[name, "caught"] + tally[name, "missed"] == wanted:
                        break
        print(f"| {group.title()} | Caught | Missed | Shown by no input |\n|---|---|---|---|")
        for row in dict.fromkeys(name for name, _ in tally):
            print(
                f"| {row} |",
                *(f"{tally[row, o]} |" for o in ("caught", "missed", "silent")),
                flush=True,
            )


if __name__ == "__main__":
    main()

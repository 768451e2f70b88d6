"""How many single faults `verify` catches by simulation, with no data from the user.

    python benchmarks/faults.py

A fault is a flipped bit of an init file or of a mapped LUT, a comparator's constant off by one, a
comparison that gains or loses its "or equal", or a wrong gate in a bus wrapper. It counts only if
it can be observed. A proof decides that for a mapped LUT, and all 65,536 inputs for the designs
that have only 16 input bits. On the others it counts if the generated vectors or 50,000 other
inputs show it, or for a wrapper, ten more runs of random traffic; rarer faults go uncounted.

A failure that only says that an init file changed is not a catch.
"""

import argparse
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.datasets import load_iris, load_wine

import hwnn
from hwnn import ELMClassifier, SphereELMClassifier, TunedWiSARDClassifier, WiSARDClassifier
from hwnn.compiler.circuit import built_circuit
from hwnn.compiler.report import core_files
from hwnn.protocol.registers import RegisterMap
from hwnn.verify import vectors
from hwnn.verify.bus import check_bus
from hwnn.verify.simulate import Subject

TUNED = TunedWiSARDClassifier(rams_per_class=12)
DESIGNS = {  # each is drawn with 16 input bits and with 104
    "logic, tuned": (TUNED, {}),
    "logic, bleaching": (WiSARDClassifier(10, 10, counter_bits=2), {"arch": "logic"}),
    "memory, direct": (WiSARDClassifier(5, 10, counter_bits=4), {"arch": "memory"}),
    "memory, hashed": (WiSARDClassifier(20, 15, mapping="per_class"), {"arch": "memory"}),
    "mac, dense": (ELMClassifier(24), {"interval": 16}),
    "mac, sparse": (ELMClassifier(24, hidden="sparse"), {"interval": 16}),
    "mac, spheres": (SphereELMClassifier(metric="l1"), {"interval": 16}),
    "scan": (hwnn.ScanningWiSARDClassifier(table_budget=5000), {}),
    "mapped cells": (TUNED, {}),
    "bus wrapper": (TunedWiSARDClassifier(rams_per_class=4), {"bus_width": 40}),
}
GATE = re.compile(r"(?<= )(&|\||==|~)(?= )")
OTHER_GATE = {"&": "|", "|": "&", "==": "!=", "~": ""}
LUT_CONTENTS = re.compile(r"\.INIT\((\d\d+|[48])'h(\w+)\)")
COMPARISON = re.compile(r"^(  assign [^=]+= )([^?\n]+?) ([<>]=?) ([^;?\n]+);$", re.MULTILINE)
TRUTH_TABLE = re.compile(r"(?m)^(  assign [^=]+= )(\d+)'([dh])(\w+) >> ([^;?\n]+);$")
SWITCH = '  reg [15:0] fault [0:0];\n  initial $readmemh("{}", fault, 0, 0);\n'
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
    switch = SWITCH.format(core.with_name("fault.hex"))
    core.write_text(re.sub(r"(?m)^module [^;]*;\n", lambda header: header[0] + switch, text))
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


def draw_edits(build: hwnn.Build, random: np.random.Generator) -> Iterator[tuple[str, Path, str]]:
    """The same for a wrapper or else the mapped core, whose text is compiled anew each time."""
    wrappers = list(build.folder.glob("hwnn_core_*.v"))
    path = wrappers[0] if wrappers else build.folder / "mapped/hwnn_core.v"
    text = path.read_text()
    places = list((GATE if wrappers else LUT_CONTENTS).finditer(text))
    while True:
        found = places[random.integers(len(places))]
        if wrappers:
            kind, new = "gate", OTHER_GATE[found[1]]
        else:
            flipped = int(found[2], 16) ^ 1 << int(random.integers(int(found[1])))
            kind, new = "mapped LUT bit", f".INIT({found[1]}'h{flipped:x})"
        yield kind, path, text[: found.start()] + new + text[found.end() :]


def fails(check: Callable[[], object]) -> bool:
    try:
        check()
    except hwnn.CheckFailed as failure:
        assert "cannot" not in str(failure) and "could not" not in str(failure), failure
        return not str(failure).startswith("Missing or changed")
    return False


def more_traffic(build: hwnn.Build, X: np.ndarray) -> None:
    report, interface, network = build.report, build.interface, build.network
    subject = Subject(build.folder, core_files(report, portable=True), interface)
    circuit = partial(built_circuit, subject.folder, network, report)
    bus = report["options"]["bus"], RegisterMap(interface, network, report["fingerprint"])
    for seed in range(1, 11):
        check_bus("icarus", subject, *bus, circuit, network.coder.encode(X), report["timing"], seed)


def outcomes(name: str, narrow: bool, seed: int) -> Iterator[tuple[str, str]]:
    """The kind of each fault in one design, and whether it is caught, missed or silent."""
    random, (model, options) = np.random.default_rng([seed, narrow]), DESIGNS[name]
    X, y, witnesses = problem(narrow, random)
    if name == "bus wrapper":
        options = options | {"bus": "wishbone" if narrow else "axi-lite"}
    with TemporaryDirectory() as folder:
        build = hwnn.build(model.set_params(random_state=seed).fit(X, y), out=folder, **options)
        judges = {"mapped cells": build.prove, "bus wrapper": partial(more_traffic, build, X)}
        observe = judges.get(name, partial(build.verify, witnesses, simulator="verilator"))
        verify = partial(build.verify, simulator="icarus" if name in judges else "verilator")
        faults = (draw_edits if name in judges else draw_faults)(build, random)
        for turn, (kind, path, text) in enumerate(faults):
            assert turn or not fails(verify), "the design fails with no fault"
            with rewritten(path, text):
                outcome = "caught" if fails(verify) else "missed" if fails(observe) else "silent"
            yield kind, outcome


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
    parser.add_argument("--faults", type=int, default=100, help="that count")
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--only", default="", help="the designs whose names have this")
    arguments = parser.parse_args()
    vectors.generate = cache(vectors.generate)  # the same for every fault of a design
    designs = [(name, narrow) for name in DESIGNS if arguments.only in name for narrow in (1, 0)]
    tally: Counter[tuple[str, str]] = Counter()
    for number, (name, narrow) in enumerate(designs):
        wanted = len(range(number, arguments.faults, len(designs)))
        with closing(outcomes(name, bool(narrow), arguments.seed)) as found:
            while wanted:
                kind, outcome = next(found)
                tally.update([(name, outcome), ("all", outcome)])
                wanted -= outcome != "silent"
                if outcome == "missed":
                    print(f"missed in {name}, {'narrow' if narrow else 'wide'}: {kind}", flush=True)
    print("| Design | Caught | Missed | Not observable |\n|---|---|---|---|")
    for row in [*dict.fromkeys(name for name, _ in designs), "all"]:
        print(f"| {row} |", *(f"{tally[row, each]} |" for each in ("caught", "missed", "silent")))


if __name__ == "__main__":
    main()

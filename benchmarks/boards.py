"""Route trained models for the boards with open tools, and check each top level at its pins.

    python benchmarks/boards.py --data DIR [--only TEXT] [--rows N]

Prints a Markdown table, and exits 1 if any design does not fit, misses timing or answers wrongly.
Settings are fixed here beforehand; the test rows only score them. Needs the `route` and `test`
extras, and Icarus Verilog.
"""

import argparse
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from common import print_head, print_row, split_set
from sklearn.datasets import load_digits

import hwnn
from hwnn.protocol.frames import line_bytes
from hwnn.sim.board_check import check_top_level

OPEN_BOARDS = ("icebreaker", "ulx3s_85f", "tang_nano_9k")


@dataclass(frozen=True)
class Case:
    name: str
    data: str  # images/NAME.npz, or tabular/NAME_train.csv and NAME_test.csv; or digits
    estimator: str  # its name in hwnn
    settings: dict[str, Any]
    boards: tuple[str, ...] = OPEN_BOARDS
    options: dict[str, Any] = field(default_factory=dict)  # for hwnn.build
    harness: bool = False  # route the core alone, between registers


FIXED = {"tuple_size": 6, "bits_per_feature": 6, "mapping": "shared", "bleaching": "auto"}
DYNAMIC = {"tuple_size": 4, "bits_per_feature": 4, "mapping": "shared"}
LOGIC, MEMORY = {"arch": "logic"}, {"arch": "memory"}
TUNED = "TunedWiSARDClassifier"
HEADLINE = {"lut_budget": 1123, "image_shape": (28, 28)}
FOR_LUT4 = {"lut_budget": 2000, "tuple_size": 4, "image_shape": (28, 28)}
BUDGETED = {"lut_budget": 6000, "lut_size": 4, "image_shape": (28, 28)}
BYTE_WIDE, SLOW_AND_NARROW = {"bus_width": 8, "scores": False}, {"bus_width": 8, "interval": 500}
FOR_PLL, CLOCKS = {"lut_budget": 600, "tuple_size": 4}, (36, 100, 54)
CASES = [
    *(
        Case(f"At {mhz} MHz", "digits", TUNED, FOR_PLL, (board,), BYTE_WIDE | {"clock_mhz": mhz})
        for board, mhz in zip(OPEN_BOARDS, CLOCKS, strict=True)
    ),
    Case("WiSARD", "satimage", "WiSARDClassifier", FIXED, OPEN_BOARDS, LOGIC),
    Case("Bleaching WiSARD", "satimage", "WiSARDClassifier", DYNAMIC, OPEN_BOARDS, MEMORY),
    Case("ELM", "satimage", "ELMClassifier", {"n_hidden": 48}, OPEN_BOARDS, SLOW_AND_NARROW),
    Case("Tuned WiSARD", "mnist", TUNED, FOR_LUT4, ("icebreaker",), BYTE_WIDE),
    Case("Tuned WiSARD", "mnist", TUNED, HEADLINE, ("ulx3s_85f",), {"scores": False}, harness=True),
    Case(
        "ELM, a sample a clock",
        "mnist",
        "ELMClassifier",
        BUDGETED,
        ("ulx3s_85f",),
        {"scores": False},
        harness=True,
    ),
]


def load(folder: Path, name: str) -> list[Any]:
    if name != "digits":
        return split_set(folder, name)
    X, y = load_digits(return_X_y=True)
    return [X[::2], X[1::2], y[::2], y[1::2]]


def measure(case: Case, model: Any, board: str, rows: Any, out: Path) -> list[Any]:
    build = hwnn.build(model, board, out=out, **case.options)
    routed = build.route_core() if case.harness else build.bitstream()
    cells = [build.report["architecture"], routed.lut, routed.ff, routed.bram, routed.dsp]
    if case.harness:
        return [*cells, routed.fmax_mhz, "", ""]
    if len(rows):
        # About one frame in three is damaged, whatever its length.
        rate = 0.4 / line_bytes(build.interface.sample_bits // 8)
        check_top_level(out, build.network, build.network.coder.encode(rows), fault_rate=rate)
    speed = build.report["speed"]
    rates = (round(speed[part]["samples_per_second"]) for part in ("core", "link"))
    return [*cells, routed.fmax_mhz, *rates]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", default="", help="run the rows whose model or board has this")
    parser.add_argument("--rows", type=int, default=4, help="test rows to send through each top")
    arguments = parser.parse_args()
    titles = ["Model", "Board", "Test score", "Architecture", "LUT", "FF", "BRAM", "DSP"]
    titles += ["Fmax, MHz", "Core, samples/s", "Link, samples/s"]
    print_head(*titles)
    failed = False
    for case in CASES:
        title = f"{case.name}, {case.data}" + ", in the harness" * case.harness
        if not (boards := [b for b in case.boards if arguments.only in f"{title} {b}"]):
            continue
        X, X_test, y, y_test = load(arguments.data, case.data)
        model = getattr(hwnn, case.estimator)(**case.settings, random_state=0).fit(X, y)
        score = f"{model.score(X_test, y_test):.1%}"
        for board in boards:
            with tempfile.TemporaryDirectory() as out:
                try:
                    cells = measure(case, model, board, X_test[: arguments.rows], Path(out))
                except hwnn.HwnnError as error:
                    cells, failed = [error], True
            print_row(title, board, score, *cells)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

"""Hold hwnn's counts and predicted clocks to nextpnr, on the boards that it routes.

    python -m benchmarks.predictions [--only TEXT] [--pack-only]

Each model is trained on one of scikit-learn's bundled sets and built with the board's defaults.
Exits 1 if a report is under nextpnr's packed count or over 2% above it, or if a design misses the
board's clock. Needs the `route` extra.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from sklearn import datasets

import hwnn
from tests.packed_counts import packed_luts

BOARDS = ("icebreaker", "ulx3s_85f", "tang_nano_9k")
LUT4 = {"tuple_size": 4}
MODELS = {
    "Tuned WiSARD, digits": (hwnn.TunedWiSARDClassifier(600, **LUT4), "digits"),
    "Tuned WiSARD of LUT6s, digits": (hwnn.TunedWiSARDClassifier(250), "digits"),
    "Tuned WiSARD that declines, wine": (
        hwnn.TunedWiSARDClassifier(200, decline=0.1, **LUT4),
        "wine",
    ),
    "Tuned regressor, diabetes": (hwnn.TunedWiSARDRegressor(300, **LUT4), "diabetes"),
    "WiSARD, iris": (hwnn.WiSARDClassifier(4, 8, bleaching=1), "iris"),
    "Detector, breast cancer": (hwnn.WiSARDDetector(lut_budget=200), "breast_cancer"),
    "ELM, wine": (hwnn.ELMClassifier(lut_budget=1000, lut_size=4), "wine"),
    "ELM regressor, diabetes": (hwnn.ELMRegressor(lut_budget=600, lut_size=4), "diabetes"),
    "Bleaching WiSARD, wine": (hwnn.WiSARDClassifier(8, 8), "wine"),
    "Dense ELM, iris": (hwnn.ELMClassifier(16), "iris"),
}


def measure(model: object, board: str, folder: Path, route: bool) -> tuple[list[object], bool]:
    build = hwnn.build(model, board, out=folder)
    report, reported, packed, fmax = build.report, "", "", ""
    right = True
    if mapped := report["resources"]["mapped"]:
        reported, packed = mapped["occupied"], packed_luts(build)
        right = packed <= reported <= 1.02 * packed
    if route:
        try:
            fmax = build.bitstream().fmax_mhz
        except hwnn.HwnnError as error:
            fmax, right = error, False
    design = [report["architecture"], report["timing"]["latency_cycles"], reported, packed]
    return [*design, report["plan"].get("estimated_fmax_mhz", ""), fmax], right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the rows whose model or board has this")
    parser.add_argument("--pack-only", action="store_true", help="leave out the routing")
    arguments, failed = parser.parse_args(), False
    print("| Model | Board | Core | Cycles | Occupied | Packed | Predicted, MHz | Routed, MHz |")
    print("|---" * 8 + "|")
    for title, (model, data) in MODELS.items():
        if not (boards := [board for board in BOARDS if arguments.only in f"{title} {board}"]):
            continue
        X, y = getattr(datasets, f"load_{data}")(return_X_y=True)
        model.set_params(random_state=0)
        model.fit(X) if isinstance(model, hwnn.WiSARDDetector) else model.fit(X, y)
        for board in boards:
            with tempfile.TemporaryDirectory() as out:
                cells, right = measure(model, board, Path(out), not arguments.pack_only)
            print("|", " | ".join(map(str, [title, board, *cells])), "|", flush=True)
            failed |= not right
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

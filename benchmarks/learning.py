"""Bloom WiSARDs that learn on the chip: MNIST on both Artys, and a simulated board that is taught.

    python benchmarks/learning.py --data DIR

Each model is given only its memory, and chooses its settings on held-out training rows.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import hwnn

MEMORY_BITS = {"arty_a7": 1_450_000, "arty_a7_100": 4_200_000}  # most of their block RAM
TAUGHT_ROWS = 1000


def teach(build: hwnn.Build, model: hwnn.WiSARDClassifier, X: np.ndarray, y: np.ndarray) -> None:
    before = model.network_.last.tables.counters
    with build.simulate() as simulated, hwnn.connect(model, simulated.port, build=build) as board:
        from_chip = board.partial_fit(X, y).read_model().network_.last.tables.counters
        answers = board.scores(X[:20])
    software = model.partial_fit(X, y).network_.last.tables.counters
    assert (answers == model.scores(X[:20])).all()
    print(
        f"\nTaught {len(X):,} rows under {simulated.simulator}: {(from_chip != before).sum():,} of "
        f"{before.size:,} counters changed; {(from_chip != software).sum()} differ from software."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--board", choices=MEMORY_BITS, action="append")
    parser.add_argument("--no-synth", action="store_true")
    parser.add_argument("--no-teach", action="store_true")
    arguments = parser.parse_args()
    data = np.load(arguments.data / "images" / "mnist.npz")
    X, X_test = (data[name].reshape(-1, 784) for name in ("x_train", "x_test"))
    print("| Board | Filters | Tuple | Accuracy | LUTs | FFs | BRAM | Estimate | Latency |")
    print("|---" * 9 + "|")
    with TemporaryDirectory() as folder:
        built = []
        for board in arguments.board or MEMORY_BITS:
            model = hwnn.WiSARDClassifier(
                table="bloom", memory_bits=MEMORY_BITS[board], random_state=0
            ).fit(X, data["y_train"])
            build = hwnn.build(model, board, out=Path(folder, board), bus_width=8, learning=True)
            if not arguments.no_synth:
                build.synthesize()
            shape, timing = model.network_.describe(), build.report["timing"]
            estimate = build.report["resources"]["estimate"]
            counted = build.report["resources"]["synthesis"] or {}
            print(
                f"| `{board}` | {shape['tables']} × {shape['filter_size']:,} × "
                f"{shape['counter_bits']} bits | {shape['tuple_size']} "
                f"| {model.score(X_test, data['y_test']):.2%} | "
                + " | ".join(f"{counted.get(name, np.nan):,g}" for name in ("lut", "ff", "bram"))
                + f" | {estimate['lut']:,} LUTs, {estimate['bram']:g} BRAM "
                f"| {timing['latency_cycles']}–{timing['worst_latency_cycles']} |",
                flush=True,
            )
            built.append((build, model))
        if not arguments.no_teach:
            # Rows that the model has not counted yet. No accuracy is measured after this.
            teach(*built[0], X_test[:TAUGHT_ROWS], data["y_test"][:TAUGHT_ROWS])


if __name__ == "__main__":
    main()

"""Import two published DWNs, and count, verify and prove their cores.

    python benchmarks/lut_networks.py --data DIR

The exit status is 1 if an answer differs that rounding the inputs does not explain.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import hwnn

WORD_BITS = {"jets_50": 16, "jets_300_100": 14}
ONE = 1 << 12


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds lut_networks/")
    data, explained = parser.parse_args().data, True
    for name, bits in WORD_BITS.items():
        arrays = dict(np.load(data / "lut_networks" / f"{name}.npz"))
        names = sorted(key for key in arrays if key.startswith("wiring"))
        layers = [(arrays[key], arrays[key.replace("wiring", "tables")]) for key in names]
        thresholds, classes, X = arrays["thresholds"], arrays["classes"], arrays["x"]
        by_ranks = hwnn.from_tables(thresholds, layers, classes)
        by_words = hwnn.from_tables(thresholds * ONE, layers, classes, f"int{bits}")
        words = np.rint(X * ONE).clip(-(1 << bits - 1), (1 << bits - 1) - 1)
        answers, rounded = classes[arrays["answers"]], by_words.predict(words)
        exact = by_ranks.predict(X) == answers
        explained &= exact.all() and (rounded == by_ranks.predict(words / ONE)).all()
        with TemporaryDirectory() as folder:
            build = hwnn.build(by_words, out=folder, scores=False)
            build.verify(words)
            build.prove()
        sizes, same = [len(wiring) for wiring, _ in layers], np.mean(rounded == answers)
        luts = build.report["resources"]["mapped"]["lut"]
        print(f"| {sizes} | {exact.mean():.1%} | int{bits} | {same:.1%} | {luts} |")
    sys.exit(not explained)


if __name__ == "__main__":
    main()

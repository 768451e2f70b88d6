"""One-pass WiSARD on the Arty A7-35T: accuracy, cost, latency, and a bit-for-bit check.

    python benchmarks/wisard_circuits.py --data DIR

Satimage has its official split; the other sets train on a random two thirds.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.model_selection import train_test_split

import hwnn

THESIS = {"tuple_size": 20, "bits_per_feature": 20, "mapping": "per_class"}
DESIGNS = [
    ("satimage", "default", {}, None),
    ("satimage", "`bleaching=auto`", {"bleaching": "auto"}, "logic"),
    *((name, "thesis", THESIS, None) for name in ("iris", "wine", "banana", "segment", "mushroom")),
]


def split(folder: Path, name: str) -> list[pd.DataFrame]:
    if (folder / f"{name}.csv").exists():
        return train_test_split(
            pd.read_csv(folder / f"{name}.csv"), train_size=2 / 3, random_state=0
        )
    return [pd.read_csv(folder / f"{name}_{part}.csv") for part in ("train", "test")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--simulator")
    arguments = parser.parse_args()
    print("| Set | Settings | Circuit | Accuracy | LUTs | FFs | BRAM | Latency | Rows | Bleached |")
    print("|---" * 10 + "|")
    for name, title, settings, arch in DESIGNS:
        train, test = split(arguments.data / "tabular", name)
        model = hwnn.WiSARDClassifier(**settings, random_state=0).fit(train, train.pop("class"))
        accuracy = model.score(test, test.pop("class"))
        with TemporaryDirectory() as folder:
            build = hwnn.build(model, "arty_a7", out=folder, arch=arch)
            cost, checked = build.synthesize(), build.verify(test, simulator=arguments.simulator)
        timing = build.report["timing"]
        latency = sorted({timing["latency_cycles"], timing["worst_latency_cycles"]})
        print(
            f"| {name.title()} | {title} | {build.report['architecture']} | {accuracy:.1%} "
            f"| {cost.lut:,} | {cost.ff:,} | {cost.bram} | {'–'.join(map(str, latency))} "
            f"| {checked.rows:,} + {sum(checked.generated.values()):,} | {checked.bleached:,} |",
            flush=True,
        )


if __name__ == "__main__":
    main()

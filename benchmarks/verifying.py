"""How long `hwnn verify` takes: each run is a whole process, and starts with nothing cached.

    python benchmarks/verifying.py --data DIR [rows] [hop] [proofs]

rows    a tuned WiSARD of Satimage, with and without --rows
hop     a scanning WiSARD of the bearing set that follows a stream, under Icarus
proofs  --prove on tuned WiSARDs and on an ELM, all of Satimage. It needs the `prove` extra
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from common import print_head, print_row, run_parts, split_set, timed_command

import hwnn

STEPS, HOP, STEP_CYCLES = 128, 64, 1000  # as in the example of docs/scanning-wisard.md


def time_check(model: Any, check: str, **options: Any) -> None:
    with TemporaryDirectory() as scratch:
        build = hwnn.build(model, out=Path(scratch, "core"), scores=False, **options)
        _, seconds = timed_command(Path(scratch), "verify", "core", *check.split())
    luts = build.report["resources"]["estimate"]["lut"]
    print_row(type(model).__name__, options or "", luts, check, f"{seconds:.1f}")


def of_satimage(data: Path, model: Any) -> Any:
    X, _, y, _ = split_set(data, "satimage")
    return model.set_params(random_state=0).fit(X, y)


def rows(data: Path) -> None:
    model = of_satimage(data, hwnn.TunedWiSARDClassifier(500))
    for check in ("", "--rows 20"):
        time_check(model, check)


def hop(data: Path) -> None:
    arrays = np.load(data / "signals" / "bearing.npz")
    model = hwnn.ScanningWiSARDClassifier(random_state=0)
    model.fit(arrays["x_train"][::4, :STEPS], arrays["y_train"][::4])
    time_check(model, "--simulator icarus", hop=HOP, interval=STEPS * STEP_CYCLES)


def proofs(data: Path) -> None:
    for model in (
        *map(hwnn.TunedWiSARDClassifier, (500, 3000)),
        hwnn.ELMClassifier(lut_budget=3000),
    ):
        time_check(of_satimage(data, model), "--prove")


if __name__ == "__main__":
    print_head("Model", "Built with", "LUTs", "verify", "CPU s")
    run_parts(__doc__, rows, hop, proofs)

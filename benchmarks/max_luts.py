"""Whether designs built with --max-luts N are within N by Yosys's count.

    python benchmarks/max_luts.py --data DIR

Each case draws a model, a board and an N from the least that hwnn accepts to half as much again.
The exit status is 1 if any design is over.
"""

import argparse
import re
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from amaranth.hdl import UnusedElaboratable
from estimates import draw, rows_for

import hwnn
from hwnn.boards import load_board
from hwnn.cores.target import Target

BOARDS = ("arty_a7", "icebreaker", "arty_a7", "ulx3s_85f", "tang_nano_9k")
KINDS = ("tuned", "memory", "dense", "scan", "logic", "bloom", "sparse", "sphere")
MOST_LUTS = 2500  # larger designs take Yosys long


def case(data: Path, kind: str, board: str, random: np.random.Generator) -> tuple[Any, dict]:
    """A fitted model, and build options that include `max_luts`."""
    while True:
        _, X, y = rows_for(kind, data, random)
        model, options = draw(kind, random, Target(load_board(board)).lut_size)
        options.pop("interval", None)
        model.set_params(random_state=0).fit(X, y)
        least = None
        try:
            hwnn.component(model, board=board, max_luts=1, **options)
        except hwnn.DoesNotFit as refusal:
            least = re.search(r"least --max-luts for this one is (\d+)", str(refusal))
        if least and int(least[1]) <= MOST_LUTS:
            options["max_luts"] = int(int(least[1]) * random.uniform(1, 1.5))
            with suppress(hwnn.DoesNotFit):  # for want of block RAM
                hwnn.component(model, board=board, **options)
                return model, options


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--cases", type=int, default=32)
    parser.add_argument("--seed", type=int, default=500)
    warnings.simplefilter("ignore", UnusedElaboratable)  # components are made only to be priced
    arguments, shares = parser.parse_args(), []
    print("| Kind | Board | Architecture | N | Yosys |\n|---|---|---|---|---|")
    for number in range(arguments.cases):
        kind, board = KINDS[number % len(KINDS)], BOARDS[number % len(BOARDS)]
        model, options = case(
            arguments.data, kind, board, np.random.default_rng([arguments.seed, number])
        )
        with TemporaryDirectory() as folder:
            build = hwnn.build(model, board, out=folder, **options)
            with suppress(hwnn.DoesNotFit):  # the count is in the report all the same
                build.synthesize()
        luts, most = build.report["resources"]["synthesis"]["lut"], options["max_luts"]
        print(
            f"| {kind} | {board} | {build.report['architecture']} | {most} | {luts} |", flush=True
        )
        shares.append(luts / most)
    print(f"\n{sum(share <= 1 for share in shares)} of {len(shares)} are within N.")
    sys.exit(max(shares) > 1)


if __name__ == "__main__":
    main()

"""How far the instant estimate is from Yosys's count, on randomly drawn designs.

    python benchmarks/estimates.py --data DIR
    python benchmarks/estimates.py --data DIR --refit --seed 0 --designs 60

The second prints new values for the fitted factors of the stages. Seeds below 410
are for that. Published errors come from seeds that were not used.
"""

import argparse
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

import hwnn
from hwnn.boards import load_board
from hwnn.compiler.design import Design
from hwnn.compiler.options import Options
from hwnn.gateware.fitted import FAMILIES, STAGE_FACTORS, stage_factor, stage_kind
from hwnn.targets import families

SETS = ("iris", "wine", "glass", "ecoli", "diabetes", "vehicle", "australian", "banana", "segment")
BOARDS = ("arty_a7", "icebreaker", "ulx3s_85f", "tang_nano_9k")
KINDS = ("memory", "dense", "scan", "tuned", "sparse", "fixed memory", "wired scan", "sphere")
KINDS += ("logic", "regressor", "bloom", "crowded", "bleaching logic", "frames", "distance")
WINDOW_KINDS = ("scan", "wired scan", "frames", "distance")
REGRESSION_SETS = ("airfoil", "concrete")
PULL = 0.25  # an error of 25% on one design weighs as much as a factor changed e-fold
STEPS = 64  # of a generated signal


class Estimated(NamedTuple):
    """A design whose LUTs are not counted by hwnn."""

    architecture: str  # of the core behind a front end, where there is one
    family: str
    stages: dict[str, float]
    counted: int  # by Yosys


def draw(kind: str, random: np.random.Generator, lut_size: int) -> tuple[Any, dict[str, Any]]:
    """An estimator and the options to build it with."""

    def pick(*values: Any) -> Any:
        return values[random.integers(len(values))]

    options = {"scores": pick(True, False), "bus_width": pick(None, None, 16)}
    mapping = pick("shared", "per_class")
    if kind in ("scan", "wired scan"):
        cycles = 1 if kind == "wired scan" else pick(20, 60, 1000)
        sizes = {"lut_budget": pick(700, 1000, 1400), "table_budget": pick(6000, 20_000, 60_000)}
        model = hwnn.ScanningWiSARDClassifier(step_cycles=cycles, **sizes)
        return model, {"scores": False, "interval": cycles * STEPS, "hop": pick(None, None, 16)}
    if kind in ("frames", "distance"):
        front = {"bands": pick(4, 8, 12), "frame_steps": pick(16, 32), "input_type": "int12"}
        model = hwnn.WiSARDDetector(1200, **front)
        if kind == "frames":
            tuned = hwnn.TunedWiSARDClassifier(lut_budget=1400, tuple_size=lut_size, **front)
            model = pick(tuned, hwnn.ScanningWiSARDClassifier(table_budget=20_000, **front))
        return model, {"scores": False, "hop": pick(None, 32)}
    if kind == "tuned":
        budget = pick(400, 700, 1200)
        return hwnn.TunedWiSARDClassifier(lut_budget=budget, tuple_size=lut_size), options
    if kind in ("logic", "bleaching logic"):
        rule = {"bleaching": pick(1, 2, 3)} if kind == "logic" else {"counter_bits": 2}
        size = pick(4, 6, 7, 8, 12) if kind == "logic" else pick(4, 6, 8)
        model = hwnn.WiSARDClassifier(size, pick(6, 10, 16), mapping=mapping, **rule)
        return model, options | {"arch": "logic"}
    if kind in ("memory", "fixed memory"):
        rule = {"counter_bits": pick(3, 8)} if kind == "memory" else {"bleaching": 1}
        model = hwnn.WiSARDClassifier(
            pick(10, 14, 20, 28), pick(10, 20, 32), mapping=mapping, **rule
        )
        return model, options | {"arch": "memory"}
    if kind == "bloom":
        sizes = {"filter_size": pick(128, 512, 2048), "counter_bits": pick(2, 4)}
        model = hwnn.WiSARDClassifier(pick(12, 20), pick(10, 20), table="bloom", **sizes)
        return model, options | {"learning": pick(True, False)}
    options["arch"] = "mac"
    if kind == "crowded":
        return hwnn.ELMClassifier(pick(40, 100, 200), pick("sigmoid", "relu")), options
    if kind == "regressor":
        model = hwnn.ELMRegressor(pick(24, 60, 150), pick("sigmoid", "relu"))
        return model, options | {"interval": pick(20, 40, 150)}
    if kind == "sphere":
        model = hwnn.SphereELMClassifier(metric=pick("l1", "l2", "linf"))
    else:
        activation = pick("sigmoid", "relu", "tanh", "sign")
        model = hwnn.ELMClassifier(pick(24, 60, 150, 400), activation, hidden=kind)
    return model, options | {"interval": pick(40, 150, 600, 2500)}


def rows_for(kind: str, data: Path, random: np.random.Generator) -> tuple[str, Any, Any]:
    """A set's name, rows and targets. A model of windows gets noisy tones of a few pitches."""
    if kind in WINDOW_KINDS:
        y, channels = random.integers(random.integers(2, 9), size=240), random.integers(1, 4)
        tones = np.sin(np.outer(1 + y, np.arange(STEPS)) / 8)[:, :, None]
        X = tones + random.normal(size=(len(y), STEPS, channels))
        return "tones", X if "scan" in kind else np.rint(300 * X), None if kind == "distance" else y
    name = random.choice(REGRESSION_SETS if kind == "regressor" else SETS)
    table = pd.read_csv(data / "tabular" / f"{name}.csv")
    return name, table.iloc[:, :-1], table.iloc[:, -1]


def choose(data: Path, board: str, kind: str, seed: list[int], most_luts: int) -> tuple[Any, ...]:
    """Draw until a design fits the board and is small enough to synthesise soon."""
    random, device = np.random.default_rng(seed), load_board(board)
    if kind == "crowded":  # only a part that is short of LUTs gets products in DSP blocks
        device = replace(device, capacity=device.capacity | {"lut": most_luts, "dsp": 8})
    while True:
        name, X, y = rows_for(kind, data, random)
        model, options = draw(kind, random, families()[device.family].fabric.lut_size)
        try:
            model.set_params(random_state=0).fit(X, y)
            design = Design.of(model.network_, Options(device, **options))
        except (hwnn.InputError, hwnn.DoesNotFit):  # such as an interval that none meets
            continue
        if design.fits and design.candidate.cost.lut <= most_luts:
            return name, model, device, options


def measure(data: Path, board: str, kind: str, seed: list[int], most_luts: int) -> dict[str, Any]:
    """The report of a synthesised design."""
    name, model, device, options = choose(data, board, kind, seed, most_luts)
    with TemporaryDirectory() as folder:
        build = hwnn.build(model, device, out=folder, **options)
        with suppress(hwnn.DoesNotFit):  # the count is in the report all the same
            build.synthesize()
    print(board, kind, name, build.report["plan"], options, sep=" | ")
    return build.report


def refit(designs: list[Estimated]) -> None:
    """Least squares on the logarithms, with a pull towards today's factors.

    A factor moves by a term for its stage and LUT size, and one for its architecture and family.
    """

    def terms(architecture: str, stage: str, family: str) -> list[tuple[Any, ...]]:
        if stage not in STAGE_FACTORS[architecture]:
            return []
        return [(architecture, stage, families()[family].fabric.lut_size), (architecture, family)]

    rows = [
        (number, luts, terms(owner, stage_kind(stage), design.family))
        for number, design in enumerate(designs)
        for stage, luts in design.stages.items()
        for owner in ["frames" if stage in STAGE_FACTORS["frames"] else design.architecture]
    ]
    numbers, luts, each = zip(*rows, strict=True)
    names = list(dict.fromkeys(term for own in each for term in own))
    uses = np.array([[name in own for name in names] for own in each], float)
    counts = np.array([design.counted for design in designs])

    def errors(changes: np.ndarray) -> np.ndarray:
        return np.log(np.bincount(numbers, luts * np.exp(uses @ changes)) / counts)

    found = least_squares(lambda x: np.append(errors(x), PULL * x), np.zeros(len(names))).x
    before, after = errors(0 * found).std(), errors(found).std()
    print(f"Spread on these designs: {before:.1%} today, {after:.1%} refitted")
    changes = dict(zip(names, found, strict=True))
    for architecture, stages in STAGE_FACTORS.items():
        for stage in stages:
            factors = (
                stage_factor(architecture, stage, family)
                * np.exp(sum(changes.get(term, 0) for term in terms(architecture, stage, family)))
                for family in FAMILIES
            )
            print(f"{architecture}, {stage}:", ", ".join(f"{factor:.2f}" for factor in factors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=410)
    parser.add_argument("--boards", nargs="+", default=list(BOARDS))
    parser.add_argument("--kinds", nargs="+", default=KINDS)
    parser.add_argument("--designs", type=int, default=10, help="on each board")
    parser.add_argument("--most-luts", type=int, default=1600)
    parser.add_argument("--refit", action="store_true")
    arguments = parser.parse_args()
    lines = [
        "| Board | Designs | LUT, median | LUT, worst | FF, median | BRAM, worst | DSP, worst |",
        "|---" * 7 + "|",
    ]
    estimated, every = [], []
    for turn, board in enumerate(arguments.boards):
        errors: dict[str, list[float]] = {"lut": [], "ff": [], "bram": [], "dsp": []}
        for number in range(turn * arguments.designs, (turn + 1) * arguments.designs):
            kind = arguments.kinds[number % len(arguments.kinds)]
            seed = [arguments.seed, number]
            report = measure(arguments.data, board, kind, seed, arguments.most_luts)
            found = report["resources"]
            pairs = {name: (found["estimate"][name], found["synthesis"][name]) for name in errors}
            stages = {name: cost["lut"] for name, cost in found["estimate"]["stages"].items()}
            if not found["mapped"]:
                family, counted = load_board(board).family, found["synthesis"]["lut"]
                core = report["plan"].get("behind_frames", report["architecture"])
                estimated.append(Estimated(core, family, stages, counted))
            print("    estimate, Yosys:", pairs, stages, flush=True)
            for name, (estimate, count) in pairs.items():
                errors[name].append(abs(estimate - count) / (count if name in ("lut", "ff") else 1))
        every += errors["lut"]
        lines.append(
            f"| `{board}` | {len(errors['lut'])} | {median(errors['lut']):.1%} "
            f"| {max(errors['lut']):.1%} | {median(errors['ff']):.1%} "
            f"| {max(errors['bram']):g} | {max(errors['dsp']):g} |"
        )
    print("\n".join(lines))
    print(f"LUTs of all: {median(every):.1%} at the median, {max(every):.1%} at worst")
    if arguments.refit:
        refit(estimated)


if __name__ == "__main__":
    main()

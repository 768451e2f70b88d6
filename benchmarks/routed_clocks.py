"""The predicted clocks of 7-series cores, beside those that nextpnr routed, as in docs/core.md.

    python benchmarks/routed_clocks.py --data DIR

The routed cores were built by hwnn 0.1.0 from the models in DIR/routed. Each is planned again with
its registers in the same places, which its cycles and flip-flops confirm. Exits 1 if they differ,
or if a prediction is above the routed clock or over 35% below it.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import hwnn
from hwnn.compiler.design import Design
from hwnn.compiler.options import Budget, Options
from hwnn.netlist.cost import total
from hwnn.netlist.pipelining import for_time

ROUTED = [  # the model, its option, and the routed core's cycles, flip-flops and MHz
    ("mnist", {}, 8, 706, 309),
    ("mnist", {"clock_mhz": 200}, 7, 551, 191),
    ("mnist", {"latency": 3}, 3, 127, 162),
    ("mnist", {"clock_mhz": 100}, 3, 95, 130),
    ("mnist", {"latency": 1}, 1, 6, 69),
    ("letter", {"clock_mhz": 320}, 19, 1306, 348),
    ("letter", {}, 8, 617, 216),
    ("letter", {"clock_mhz": 100}, 3, 156, 145),
    ("satimage", {}, 7, 390, 203),
    ("elm", {}, 13, 2711, 252),
    ("elm", {"clock_mhz": 100}, 4, 845, 138),
]
CLOCK_SHARE = 0.8  # of a period, that hwnn 0.1.0 filled with typical delays


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data, failed = parser.parse_args().data, False
    print("| Model | Option | Cycles | FF | Predicted, MHz | Routed, MHz | Ratio |")
    print("|---" * 7 + "|")
    for name, option, cycles, flip_flops, routed in ROUTED:
        model = hwnn.load(data / "routed" / f"{name}.pkl")
        budget = Budget(model.lut_budget, lut_size=6)
        options = Options(scores=False, latency=option.get("latency"), budget=budget)
        plan = Design.of(model.network_, options).candidate.plan()
        if mhz := option.get("clock_mhz"):
            stage_ns = CLOCK_SHARE * 1000 / mhz - plan.fabric.register_ns
            plan = replace(plan, schedule=for_time(plan.logic, plan.fabric, stage_ns))
        cost, ratio = total(plan.stages.values()), plan.fmax_mhz / routed
        built = plan.timing.latency, cost.ff
        cells = name, option or "", *built, int(plan.fmax_mhz), routed, f"{ratio:.3f}"
        print("|", " | ".join(map(str, cells)), "|")
        same_core = built == (cycles, flip_flops) and cost.lut <= model.lut_budget
        failed |= not (same_core and 0.65 <= ratio <= 1)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

"""What a trained model costs as a circuit, with the source of each figure."""

from contextlib import suppress
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any

from hwnn.api import build, planned_options
from hwnn.compiler.design import Design
from hwnn.compiler.options import Options
from hwnn.compiler.report import FORMULA, timing_section
from hwnn.errors import DoesNotFit, InputError
from hwnn.models.kinds import to_stored
from hwnn.netlist.cost import Cost

FIGURES = (
    *("architecture", "lut", "ff", "bram", "dsp", "fits", "cost_source", "part"),
    *("latency_cycles", "worst_latency_cycles", "interval_cycles", "samples_per_second"),
    *("latency_ns", "lut_ns", "clock_mhz", "timing_source"),
)


def circuit(model: Any, options: Options, X: Any, synth: bool) -> dict[str, Any]:
    """`FIGURES`, the `interval` that builds this design, and its `stages` by the formula.

    Bleaching makes the throughput depend on the data, so it is the mean over the rows `X`.
    """
    network, options = model.network_, planned_options(to_stored(model), options)
    try:
        design = Design.of(network, options)
    except InputError:
        if options.interval is None:
            raise
        design = Design.of(network, replace(options, interval=None))  # none is that fast
    candidate, board = design.candidate, options.target.board
    clock = options.clock_mhz or board.clock_mhz
    timing = timing_section(candidate.timing, design.interface.beats)
    cycles = float(timing["interval_cycles"])
    if candidate.timing.per_raise:
        raises = network.evaluate(network.coder.encode(X)).raises
        cycles += candidate.timing.per_raise * float(raises.mean())
    figures: dict[str, Any] = timing | candidate.cost.as_dict()
    figures |= {
        "architecture": candidate.architecture,
        "fits": bool(design.fits),
        "cost_source": _source(FORMULA | {"source": "mapped"} if candidate.counted else FORMULA),
        "part": board.part,
        "samples_per_second": clock * 1e6 / cycles,
        "clock_mhz": clock,
        "timing_source": _source(FORMULA),
    }
    if synth and design.fits:
        figures |= _synthesized(model, design.options)
    figures["latency_ns"] = figures["worst_latency_cycles"] * 1000 / clock
    figures["lut_ns"] = figures["lut"] * figures["latency_ns"]
    return {name: figures[name] for name in FIGURES} | {
        "interval": design.options.interval,
        "stages": {name: cost.as_dict() for name, cost in candidate.stages.items()},
    }


def _source(figures: dict[str, Any]) -> str:
    return f"{figures['source']} ({figures['tool']} {figures['version']})"


def _synthesized(model: Any, options: Options) -> dict[str, Any]:
    with TemporaryDirectory(prefix="hwnn-study-") as folder:
        asked = {name: value for name, value in vars(options).items() if name != "budget"}
        made = build(model, out=folder, **asked)
        with suppress(DoesNotFit):  # the report has the count all the same
            made.synthesize(portable=False)
    counted = made.report["resources"]["synthesis"]
    assert counted is not None
    verdict = {"fits": bool(made.report["fits"]), "cost_source": _source(counted)}
    return Cost.of(counted).as_dict() | verdict

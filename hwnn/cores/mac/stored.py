"""A `mac` plan from what a build folder keeps of it. No price plays a part."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from hwnn.cores.mac.digits import Digit
from hwnn.cores.mac.dot import Dot
from hwnn.cores.mac.engine import MacPlan
from hwnn.cores.mac.folding import Planner
from hwnn.cores.mac.layout import Array, Assignment, LayerFacts, LayerLayout, Window
from hwnn.cores.target import Target
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface


def restore(
    network: Network, target: Target, interface: Interface, stored: dict[str, Any]
) -> MacPlan:
    planner = Planner(network, target)
    return planner.plan(tuple(map(_layout, planner.facts, stored["layers"])))


def _layout(facts: LayerFacts, stored: dict[str, Any]) -> LayerLayout:
    kept, taps = stored["front"], facts.layer.connections
    front: Array | Window
    if "kernels" in kept:
        front = Window(taps, Assignment(**kept["kernels"]), kept["copies"])  # type: ignore[arg-type]
    else:
        front = Array(**kept | {"nodes": Assignment(**kept["nodes"]), "dot": _dot(kept["dot"])})
    scale, slope = (stored[role] and _dot(stored[role]) for role in ("scale", "slope"))
    return LayerLayout(facts, front, scale, slope, stored["block_table"])


def _dot(stored: dict[str, Any]) -> Dot:
    digits = tuple(Digit(tuple(digit["values"]), digit["shift"]) for digit in stored["digits"])
    return replace(Dot(**stored), digits=digits)


def recovered(network: Network, target: Target, report: Any) -> Iterator[MacPlan]:
    """The foldings that have the lanes, steps and products that the report gives."""
    planner, described = Planner(network, target), report["plan"]["layers"]

    def matching(layout: LayerLayout, told: dict[str, int]) -> LayerLayout | None:
        if isinstance(front := layout.front, Array):
            in_dsp = told["dsp_macs"] // max(1, layout.lanes_built)
            front = replace(front, dot=replace(front.dot, dsp_inputs=in_dsp))
        layout = replace(layout, front=front)
        return layout if layout.describe() == told else None

    earlier = [
        next(filter(None, (matching(layout, told) for layout in planner.folded(facts))))
        for facts, told in zip(planner.facts[:-2], described, strict=False)
    ]
    for ending in planner.endings():
        layouts = list(filter(None, map(matching, ending, described[-2:])))
        if len(layouts) == len(ending):
            yield planner.plan((*earlier, *layouts))

"""What every architecture gives the core and the compiler."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from amaranth import Module, ResetInserter, Signal, Value
from amaranth.lib.wiring import Component, In, Out, Signature

from hwnn.gateware.netlists import add_portable
from hwnn.gateware.pipeline import Pipeline
from hwnn.gateware.word_port import WordPort
from hwnn.inputs.coder import Coder
from hwnn.netlist.cells import Netlist
from hwnn.netlist.doubt import LEAD, lead_word
from hwnn.netlist.engine_shell import engine_shell
from hwnn.netlist.fabric import Fabric
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface
from hwnn.protocol.words import Contents

AnyPlan = TypeVar("AnyPlan", bound=Any)


@dataclass(frozen=True)
class Timing:
    """In clock cycles, without back-pressure. Each bleaching raise adds `per_raise` to both."""

    latency: int  # from the edge that takes a sample's last beat to the edge that takes its answer
    interval: int  # from taking one sample to taking the next
    per_raise: int = 0
    most_raises: int = 0
    learning: int = 0  # what a labelled sample adds to the interval

    @property
    def worst_latency(self) -> int:
        return self.latency + self.per_raise * self.most_raises


class Plan(ABC):
    """Every choice that shapes a circuit. It knows its timing without being built."""

    architecture: ClassVar[str]

    @property
    @abstractmethod
    def timing(self) -> Timing: ...

    @abstractmethod
    def build(
        self, m: Module, ports: Mapping[str, Value], interface: Interface, fabric: Fabric
    ) -> None:
        """Add the portable circuit behind the core's ports, which include `rst` and `scores`."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The choices that a reader of the report would want, as plain values."""

    @abstractmethod
    def stored(self) -> dict[str, Any]:
        """All the choices, as plain values from which the architecture restores this plan."""

    def netlist(self) -> Netlist | None:
        """Every cell of the core, where hwnn maps it itself."""
        return None

    def contents(self) -> Contents:
        """What the word port can rewrite."""
        return {}


def _stream(**widths: int) -> Signature:
    """A stream whose fields are separate signals: Icarus is ten times slower on one wide struct."""
    payload = Signature({name: Out(width) for name, width in widths.items()})
    return Signature({"payload": Out(payload), "valid": Out(1), "ready": In(1)})


class Engine(Component):
    """Whole samples in, answers out. A sample's `flags` go with it, and bit 0 means malformed.

    One that is given the `coder` of a step takes steps instead, flagged as `Interface.step`'s are.
    Where the network watches channels, bit 2 of an answer's flags means that one was stuck.
    """

    words: WordPort | None = None  # set for a reloadable core

    def __init__(self, network: Network, coder: Coder | None = None) -> None:
        self.network = network
        widths = (coder or network.coder).widths
        self._codes = {f"x{index}": int(width) for index, width in enumerate(widths)}
        sample = _stream(**self._codes, flags=2)
        outputs, scores = network.readout.output_fields.bits, network.score_fields.bits
        answer = _stream(outputs=outputs, scores=scores, flags=2 + network.watches)
        super().__init__({"sample": In(sample), "answer": Out(answer)})

    def feature_codes(self) -> list[Value]:
        return [getattr(self.sample.payload, name) for name in self._codes]

    def pipeline(self, m: Module) -> Pipeline:
        """Registers that stand still while an answer waits to be taken."""
        advance = Signal()
        m.d.comb += advance.eq(self.answer.ready | ~self.answer.valid)
        return Pipeline(m, advance)


class StepEngine(Engine, Generic[AnyPlan]):
    """The engine of a plan whose `network` takes a sample a step at a time."""

    def __init__(self, plan: AnyPlan) -> None:
        self.plan = plan
        super().__init__(plan.network, plan.network.step_coder)


class EnginePlan(Plan):
    """The plan of a core whose engine is written in Amaranth, and left to synthesis to map."""

    @abstractmethod
    def engine(self) -> Engine: ...

    def build(
        self, m: Module, ports: Mapping[str, Value], interface: Interface, fabric: Fabric
    ) -> None:
        engine = self.engine()
        wrapped: Any = engine
        sample, answer = engine.sample, engine.answer
        inner = {
            f"{path[0]}_{path[-1]}": value for path, _, value in engine.signature.flatten(engine)
        }
        if interface.words:
            engine.words = port = WordPort(interface.words)
            if interface.hop:  # a stream's sums hold old entries, so each word begins it anew
                wrapped = ResetInserter(port.writing)(engine)
            entering, leaving = sample.valid & sample.ready, answer.valid & answer.ready
            held = port.serve(m, ports, entering, leaving, self.timing.latency)
            inner["sample_valid"], inner["sample_ready"] = (
                Signal(name="offered"),
                Signal(name="room"),
            )
            m.d.comb += [
                sample.valid.eq(inner["sample_valid"] & ~held),
                inner["sample_ready"].eq(sample.ready & ~held),
            ]
            if lead := engine.network.least_lead:
                bits = np.array([lead_word(lead, interface.scores.width)], np.uint8)
                inner[LEAD] = port.register(m, LEAD, bits)
        m.submodules.engine = wrapped
        shell = engine_shell(engine.network, interface, fabric, bool(interface.words))
        add_portable(m, shell.netlist, {**ports, **inner})

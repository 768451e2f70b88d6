"""What every architecture gives the core's shell and the compiler."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from amaranth import Module, Signal, Value
from amaranth.lib.wiring import Component, In, Out, Signature

from hwnn.gateware.pipeline import Pipeline
from hwnn.gateware.word_port import WordPort
from hwnn.network.base import Network
from hwnn.protocol.words import Contents


@dataclass(frozen=True)
class Timing:
    """In clock cycles, without back-pressure. Each bleaching raise adds `per_raise` to both."""

    latency: int  # from the edge that takes a sample's last beat to the edge that takes its answer
    interval: int  # from taking one sample to taking the next
    per_raise: int = 0
    most_raises: int = 0
    learning: int = 0  # what a labelled sample adds to the interval


def _stream(**widths: int) -> Signature:
    """A stream whose fields are separate signals: Icarus is ten times slower on one wide struct."""
    payload = Signature({name: Out(width) for name, width in widths.items()})
    return Signature({"payload": Out(payload), "valid": Out(1), "ready": In(1)})


class Engine(Component):
    """Whole samples in, answers out. The shell turns these streams into the AXI4-Stream ports."""

    words: WordPort | None = None  # the shell of a reloadable core sets it

    def __init__(self, network: Network) -> None:
        self.network = network
        self._codes = {f"x{index}": int(width) for index, width in enumerate(network.coder.widths)}
        sample = _stream(**self._codes, malformed=1)
        answer = _stream(
            outputs=network.output_fields.bits, scores=network.score_fields.bits, malformed=1
        )
        super().__init__({"sample": In(sample), "answer": Out(answer)})

    def feature_codes(self) -> list[Value]:
        return [getattr(self.sample.payload, name) for name in self._codes]

    def pipeline(self, m: Module) -> Pipeline:
        """Registers that stand still while an answer waits to be taken."""
        advance = Signal()
        m.d.comb += advance.eq(self.answer.ready | ~self.answer.valid)
        return Pipeline(m, advance)


class Plan(ABC):
    """Every choice that shapes a circuit. It knows its timing without being built."""

    architecture: ClassVar[str]

    @property
    @abstractmethod
    def timing(self) -> Timing: ...

    @abstractmethod
    def engine(self) -> Engine: ...

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The choices, as plain values for the report."""

    def contents(self) -> Contents:
        """What the word port can rewrite."""
        return {}

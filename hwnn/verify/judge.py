"""Compare a simulator's trace with the golden model and with the planned timing."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from hwnn.errors import CheckFailed
from hwnn.network.base import Answers
from hwnn.network.heads import Fields
from hwnn.protocol.beats import Interface, answer_words, unpack
from hwnn.verify.script import Script, Sent


@dataclass
class Run:
    """What happened between two resets."""

    sent_at: list[int] = field(default_factory=list)
    answered_at: list[int] = field(default_factory=list)
    answers: list[tuple[int, ...]] = field(default_factory=list)  # tlast, tdata, tuser, scores


class Judge:
    """Holds a trace to the golden answers. A mapped core has no `inner_scores` to read."""

    def __init__(
        self,
        interface: Interface,
        timing: dict[str, int],
        golden: Answers,
        name_of: Callable[[int], str],
        inner_scores: bool = True,
    ) -> None:
        self.interface, self.timing, self.golden, self.name_of = interface, timing, golden, name_of
        self.outputs, self.scores = answer_words(golden, interface)
        self.inner_scores = inner_scores

    def judge(self, script: Script, trace: str, learning: np.ndarray | int = 0) -> np.ndarray:
        """Raise CheckFailed at the first fault; otherwise give each vector's measured latency.

        `learning` is the cycles that each vector adds to its interval by being learned.
        """
        runs, fault = _parse(trace)
        if not runs:
            raise CheckFailed("The simulator stopped before its first reset.")
        for number, (sent, run) in enumerate(zip(script.runs, runs, strict=False)):
            manner = " under idle cycles, back-pressure and resets" if number else ""
            for sample, answer in zip(sent, run.answers, strict=False):
                if wrong := self._wrong_signal(sample, *answer):
                    raise CheckFailed(
                        f"Mismatch on {self.name_of(sample.vector)}{manner}: {wrong}."
                    )
            if len(run.answers) > len(run.sent_at):
                raise CheckFailed(f"The core gave an answer that no sample asked for{manner}.")
        pending = script.runs[len(runs) - 1][len(runs[-1].answers) :]
        if fault or pending or len(runs) < len(script.runs):
            waiting = f", while waiting for {self.name_of(pending[0].vector)}" if pending else ""
            raise CheckFailed(f"{fault or 'The simulation ended early'}{waiting}.")
        return self._check_timing(runs[0], learning)

    def _wrong_signal(
        self, sample: Sent, last: int, data: int, user: int, inside: int
    ) -> str | None:
        interface = self.interface
        if last != sample.last:
            return f"m_axis_tlast is {last}, expected {sample.last:d}"
        if user & 1 != sample.malformed:
            return (
                f"the malformed flag m_axis_tuser[0] is {user & 1}, expected {sample.malformed:d}"
            )
        if not sample.complete:
            return None
        name, scores = (
            ("m_axis_tuser", user >> 1) if interface.scores_on_port else ("scores", inside)
        )
        signals = (
            ("m_axis_tdata", data, self.outputs[sample.vector], interface.outputs),
            (name, scores, self.scores[sample.vector], interface.scores),
        )
        wrong = [
            f"{name} is {seen:#x} {_values(seen, fields)}, expected {_values(expected, fields)}"
            for name, seen, expected, fields in signals[
                : 1 + (interface.scores_on_port or self.inner_scores)
            ]
            if seen != expected
        ]
        return "; ".join(wrong)

    def _check_timing(self, run: Run, learning: np.ndarray | int) -> np.ndarray:
        timing = self.timing
        bleaching = timing["cycles_per_raise"] * self.golden.raises.astype(np.int64)
        latencies, intervals = np.subtract(run.answered_at, run.sent_at), np.diff(run.sent_at)
        busy = np.minimum(timing["busy_cycles"] + bleaching, timing["worst_interval_cycles"])
        planned_intervals = np.maximum(timing["interval_cycles"], busy + learning)
        if hop := self.interface.hop:
            planned_intervals = planned_intervals // self.interface.steps * hop
        planned = np.minimum(timing["latency_cycles"] + bleaching, timing["worst_latency_cycles"])
        checks = (
            ("latency", latencies, planned[: len(latencies)]),
            ("interval", intervals, planned_intervals[: len(intervals)]),
        )
        for name, measured, planned in checks:
            for vector in np.flatnonzero(measured != planned)[:1]:
                raise CheckFailed(
                    f"Timing mismatch on {self.name_of(vector)}: the {name} is {measured[vector]} "
                    f"cycles, the plan says {planned[vector]}."
                )
        return latencies


def _parse(trace: str) -> tuple[list[Run], str | None]:
    """The runs, up to the first breach of the protocol, and that breach."""
    runs: list[Run] = []
    stalled = None  # the cycle in which a stalled answer must still be on offer, and that answer
    for line in trace.splitlines():
        kind, when, *words = line.split()
        cycle = int(when)
        if kind == "X":
            return runs, f"{words[0]} has an unknown (X) bit in cycle {cycle}"
        if kind == "T":
            return runs, f"Time-out in cycle {cycle}"
        if kind == "W":
            continue
        if kind == "S":
            runs[-1].sent_at.append(cycle)
            continue
        if stalled and (cycle != stalled[0] or (kind == "A" and words[1:] != stalled[1])):
            return runs, f"An answer changed or left under back-pressure in cycle {stalled[0]}"
        stalled = None
        if kind == "E":
            return runs, None
        if kind == "R":
            runs.append(Run())
        elif words[0] == "1":
            runs[-1].answered_at.append(cycle)
            runs[-1].answers.append(tuple(int(word, 16) for word in words[1:]))
        else:
            stalled = (cycle + 1, words[1:])
    return runs, "The simulation ended early"


def _values(word: int, fields: Fields) -> list[int]:
    raw = word.to_bytes(max(word.bit_length(), fields.bits) // 8 + 1, "little")
    return unpack(np.frombuffer(raw, np.uint8)[None], fields)[0].tolist()

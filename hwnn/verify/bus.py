"""Simulate a core through its bus wrapper, as a processor would use it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib import resources
from itertools import product
from typing import NamedTuple

import jinja2
import numpy as np

from hwnn.compiler.circuit import Circuit, load_writes
from hwnn.errors import CheckFailed
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface, answer_words
from hwnn.protocol.image import runs
from hwnn.protocol.registers import WORD_BITS, RegisterMap, wrapper_name
from hwnn.store.model_file import fingerprint
from hwnn.toolchain import simulators
from hwnn.verify.simulate import Subject, staged

WRITE, READ, POLL, LOAD = range(4)
SAMPLES = (4, 64)  # the fewest and the most
BUS_WORDS = 100  # at each end of a load
CYCLES = 20_000  # that they may take together


class Step(NamedTuple):
    """One access. POLL reads until it gets `word`, and LOAD writes words until `word` have gone."""

    operation: int
    register: str
    offset: int
    word: int = 0  # to write, or to expect


def check_bus(
    simulator: str,
    subject: Subject,
    bus: str,
    registers: RegisterMap,
    circuit: Callable[[], Circuit],
    codes: np.ndarray,
    timing: dict[str, int],
    seed: int = 0,
) -> int:
    """Raises CheckFailed at the first wrong reply. Gives the number of accesses."""
    random, interface = np.random.default_rng(seed), registers.interface
    cycles = timing["worst_interval_cycles"] + timing["worst_latency_cycles"]
    count = np.clip(CYCLES // (cycles + 2 * interface.sample_bytes), *SAMPLES)
    codes = codes[random.integers(len(codes), size=count)]
    steps, writes = list(_steps(registers, codes, random)), []
    if words := interface.words:
        network = _other_model(registers.network, random)
        other = replace(registers, network=network, fingerprint=fingerprint(network))
        if not registers.loads_id or other.identity == registers.identity:
            raise CheckFailed(
                "The bus wrapper gives the same ID after a model with other labels or units is "
                "loaded, so the driver would give wrong answers. Build the model again."
            )
        # The ports are far quicker to simulate, so only the ends of the load go through the bus.
        every, last = load_writes(circuit(), network), BUS_WORDS + len(other.id_writes())
        first = min(BUS_WORDS, len(every) // 4)
        last = min(last, len(every) - first - 1)
        writes = every[first:-last]
        steps += [
            Step(LOAD, "the word port", 0, 1),
            Step(READ, "ID", registers.registers["ID"].offset, 0),  # a load that was cut short
            Step(READ, "STATUS", registers.registers["STATUS"].offset, 0),
            *_loading(other, every[:first]),
            Step(LOAD, "the word port", 0, len(writes)),
            *_loading(other, every[-last:]),
            Step(WRITE, "RESTART", registers.registers["RESTART"].offset),
            *_steps(other, codes[: SAMPLES[0]], random),
        ]
    name = wrapper_name(subject.core.module, bus)
    loading = ("mem_valid", "mem_ready", "mem_address", "mem_wdata")
    idle = (
        f".{port}({port}), " if port in loading else f".{port}({bits}'d0), "
        for port, (is_input, bits) in interface.ports.items()
        if port in loading or (is_input and port in ("mem_read", "s_axis_tuser"))
    )
    template = (resources.files("hwnn.sim") / "bus_bench.v.jinja").read_text("utf-8")
    values = {"bus": bus, "wrapper": name, "address_bits": registers.address_bits, "seed": seed}
    bench = jinja2.Template(template, trim_blocks=True).render(
        values,
        words=words,
        writes=len(writes),
        steps=len(steps),
        irq=bool(interface.hop),
        tied="".join(idle) + (".irq(irq), " if interface.hop else ""),
        patience=2 * cycles + 200,
    )
    if not (wrapper := subject.folder / f"{name}.v").is_file():
        raise CheckFailed(
            f"{wrapper.name} is missing from {subject.folder}. Build the model again."
        )
    with staged(subject) as work:
        (work / wrapper.name).write_bytes(wrapper.read_bytes())
        (work / "hwnn_player.v").write_text(bench)
        lines = (f"{step.operation:x}{step.offset:07x}{step.word:08x}\n" for step in steps)
        (work / "bus_script.hex").write_text("".join(lines) + "0\n")
        if words:
            lines = (f"{address << words.word_bits | word:x}\n" for address, word in writes)
            (work / "bus_words.hex").write_text("".join(lines) + "0\n")
        printed = simulators.run_verilog_bench(simulator, work, "hwnn_player")
    if failed := re.search(r"FAIL (\d+) (\w+) (.*)", printed):
        step = steps[min(int(failed[1]), len(steps) - 1)]
        access = "read of" if step.operation in (READ, POLL) else "write to"
        wrong = f"it gave 0x{failed[2]}, expected {step.word:#010x}"
        raise CheckFailed(
            f"In {wrapper.name}, on a {access} {step.register}: "
            f"{wrong if failed[3] == 'word' else failed[3]}."
        )
    if "PASS" not in printed:
        raise CheckFailed(f"The simulation of {wrapper.name} stopped early:\n{printed[-2000:]}")
    return len(steps)


def _loading(registers: RegisterMap, writes: list[tuple[int, int]]) -> Iterator[Step]:
    """As the C driver writes words, after a word that someone left half written."""
    places, parts = registers.registers, registers.parts_a_word
    yield Step(READ, "CIRCUIT", places["CIRCUIT"].offset, registers.circuit)
    yield from ([Step(WRITE, "WORD", places["WORD"].offset)] if parts > 1 else [])
    for address, words in runs(writes):
        yield Step(WRITE, "ADDRESS", places["ADDRESS"].offset, address)
        for word, part in product(words, range(parts)):
            value = (word >> WORD_BITS * part) % (1 << WORD_BITS)
            yield Step(WRITE, "WORD", places["WORD"].offset, value)


def _other_model(network: Network, random: np.random.Generator) -> Network:
    """One that the circuit holds, whose answers a driver for `network` would misread."""
    other = network.last.module("vectors").redrawn(network, random)
    if other.classes:
        return replace(other, classes=tuple(f"not {label}" for label in other.classes))
    return replace(other, output_scale=np.where(other.output_scale, other.output_scale / 2, 1))


def _access(registers: RegisterMap, operation: int, name: str, value: int = 0) -> Iterator[Step]:
    place = registers.registers[name]
    for word in range(place.words):
        part = (value >> WORD_BITS * word) % (1 << WORD_BITS)
        yield Step(operation, name, place.offset + 4 * word, part)


def _data_words(interface: Interface, codes: np.ndarray) -> list[list[int]]:
    """What each sample writes to DATA."""
    beats = interface.pack(codes)
    padded = np.pad(beats, ((0, 0), (0, 0), (0, -beats.shape[2] % 4)), constant_values=0xA5)
    return padded.view("<u4").reshape(len(codes), -1).tolist()


def _answer_reads(registers: RegisterMap, output: int, scores: int) -> Iterator[Step]:
    interface = registers.interface
    negative = interface.outputs.signed and output >> interface.output_bits - 1
    yield from _access(registers, READ, "OUTPUT", output - (negative << interface.output_bits))
    if "SCORES" in registers.registers:
        yield from _access(registers, READ, "SCORES", scores)
    yield from _access(registers, READ, "ID", registers.identity)


def _stream_steps(registers: RegisterMap, codes: np.ndarray) -> Iterator[Step]:
    """A restart in mid-window, and then a stream in which every third answer is lost."""
    interface, access = registers.interface, partial(_access, registers)
    window, hop = interface.steps, interface.hop or 1
    stream = np.resize(codes, (window + len(codes) * hop, len(interface.step.feature_bits)))
    steps = _data_words(interface.step, stream)
    answers = registers.network.evaluate(interface.stream_windows(stream))

    def writes(first: int, end: int) -> Iterator[Step]:
        return (s for words in steps[first:end] for w in words for s in access(WRITE, "DATA", w))

    yield from writes(1, min(window, hop + 2))
    yield from access(WRITE, "RESTART")
    yield from writes(0, window - 1)
    yield from access(READ, "STATUS", 0)
    sent = window - 1
    for number, (output, scores) in enumerate(zip(*answer_words(answers, interface), strict=True)):
        if number % 3 == 2:
            continue
        yield from writes(sent, sent := window + number * hop)
        yield from access(POLL, "STATUS", 1)
        if number % 3 == 1 and sent < len(steps):
            yield from writes(sent, sent := sent + hop)
            yield from access(POLL, "STATUS", 3)
        yield from _answer_reads(registers, output, scores)
        yield from access(WRITE, "NEXT")
        yield from access(READ, "STATUS", 0)


def _steps(
    registers: RegisterMap, codes: np.ndarray, random: np.random.Generator
) -> Iterator[Step]:
    """Some samples are cut off by a restart, and some are followed at once by the next."""
    interface, places, network = registers.interface, registers.registers, registers.network
    if interface.hop:
        yield from _stream_steps(registers, codes)
        return
    samples, access = _data_words(interface, codes), partial(_access, registers)
    answers = zip(samples, *answer_words(network.evaluate(codes), interface), strict=True)
    for number, (words, output, scores) in enumerate(answers):
        if number % 2:
            cut = words if number % 4 == 3 else words[: random.integers(len(words))]
            yield from (step for word in cut for step in access(WRITE, "DATA", ~word))
            if len(cut) < len(words) or number % 8 == 7:
                yield from access(WRITE, "RESTART")
                yield from access(READ, "STATUS", 0)
        for place, word in enumerate(words):
            yield from access(WRITE, "DATA", word)
            if place == 0 and len(words) > 1:
                yield from access(READ, "STATUS", 0)
        yield from access(POLL, "STATUS", 1)
        yield from access(WRITE, ("STATUS", "ID", "OUTPUT")[number % 3], -1)  # which is ignored
        yield from _answer_reads(registers, output, scores)
        yield from access(READ, "MODEL", registers.model_id) if "MODEL" in places else ()
        yield from access(READ, "STATUS", 1)

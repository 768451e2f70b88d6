"""Reading the memories that init files fill."""

from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from amaranth import Module, Mux, Value

from hwnn.gateware.file_memory import FileMemory
from hwnn.gateware.pipeline import Pipeline
from hwnn.gateware.word_port import WordPort
from hwnn.protocol.bits import field_widths, to_bits
from hwnn.targets.store import Store

WORDS_A_FILE = 64  # Yosys's time grows with the square of a memory's read ports


class Reading(NamedTuple):
    """A word on its way out of a memory."""

    word: Value
    address: Value  # a cycle ahead of the word
    write_port: Any  # None unless the memory is reloadable


def _add(m: Module, name: str, bits: np.ndarray, store: Store) -> FileMemory:
    memory = FileMemory(name, bits, block=store.block, ram_style=store.ram_style)
    m.submodules[name] = memory
    return memory


def read(
    pipe: Pipeline,
    name: str,
    bits: np.ndarray,
    store: Store,
    address: Value,
    words: WordPort | None,
) -> Reading:
    """A memory's word at `address`, a cycle later. With `words`, the memory is on that port."""
    m = pipe.m
    memory = _add(m, name, bits, store)
    port = memory.read_port()
    address = asked = address[: len(port.addr)]
    if words and words.words.learns:
        asked = Mux(words.reading, words.place, address)
        m.d.comb += words.found[name].eq(port.data)
    m.d.comb += [port.addr.eq(asked), port.en.eq(pipe.advance)]
    return Reading(port.data, address, words.write_port(m, name, memory) if words else None)


def program_bits(program: np.ndarray) -> np.ndarray:
    return to_bits(program, field_widths(program))


def program_store(program: np.ndarray, ram_style: str | None = None) -> Store:
    return Store(len(program), int(field_widths(program).sum()), False, ram_style)


def instructions(
    pipe: Pipeline,
    name: str,
    program: np.ndarray,
    store: Store,
    counter: Value,
    words: WordPort | None = None,
) -> list[Value]:
    """The fields of a row of `program`, a cycle later, each as wide as its column needs."""
    widths = field_widths(program).tolist()
    word = read(pipe, name, program_bits(program), store, counter, words).word
    return [word[end - width : end] for width, end in zip(widths, accumulate(widths), strict=True)]


def scratch(
    m: Module, name: str, store: Store, address: Value, reads: Value | int = 1
) -> tuple[Any, Value]:
    """A memory that starts blank. Gives its write port, and its word at `address` a cycle later."""
    memory = _add(m, name, np.zeros((store.depth, store.width), np.uint8), store)
    writing, reading = memory.write_port(), memory.read_port()
    m.d.comb += [reading.addr.eq(address), reading.en.eq(reads)]
    return writing, reading.data


def constant_words(m: Module, name: str, bits: np.ndarray) -> list[Value]:
    """Each row of `bits` as a wire that init files set, and that synthesis folds into logic."""
    words: list[Value] = []
    for start in range(0, len(bits), WORDS_A_FILE):
        file = f"{name}_{start // WORDS_A_FILE}"
        m.submodules[file] = memory = FileMemory(
            file, bits[start : start + WORDS_A_FILE], block=False
        )
        for address in range(memory.depth):
            port = memory.read_port(domain="comb")
            m.d.comb += port.addr.eq(address)
            words.append(port.data)
    return words

"""Turn vectors into a script of beats: once at full speed, then in part under stress."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from hwnn.protocol.beats import Interface
from hwnn.protocol.bits import to_bytes
from hwnn.sim.player import DRAIN, ENDS, HEADER, LAST, PATTERN, RESET, STALL

STRESSED_SAMPLES = 96
LONGEST_IDLE = 255


class Sent(NamedTuple):
    """A sample that a script sends, and the flags that its answer must have."""

    vector: int
    malformed: bool = False
    complete: bool = True  # a sample cut short has a flag but no defined answer
    last: bool = True

    @classmethod
    def without_tlast(cls, vector: int, interface: Interface) -> "Sent":
        return cls(vector, last=False) if interface.packets else cls(vector, malformed=True)


@dataclass(frozen=True)
class Script:
    """What a player reads, and the samples that are in it."""

    content: bytes
    # What is sent after each reset. The first run is every vector in order, back to back.
    runs: list[list[Sent]]


def stressed_count(vectors: int) -> int:
    return min(max(16, vectors // 4), STRESSED_SAMPLES)


def write_script(
    interface: Interface, codes: np.ndarray, latency: int, worst_latency: int
) -> Script:
    random = np.random.default_rng(0)
    samples, beats = interface.pack(codes), interface.beats

    rows = partial(_rows, latency=latency, random=random)
    nothing = np.zeros_like(samples[:1, :1])
    parts = [
        rows(nothing, RESET, 0),
        rows(samples, 0, LAST | ENDS),
        rows(nothing, RESET | DRAIN, 0),
    ]
    runs: list[list[Sent]] = [[Sent(vector) for vector in range(len(codes))], []]

    count = stressed_count(len(codes))
    for number, vector in enumerate(random.integers(len(codes), size=count).tolist()):
        sample = _with_noise(samples[vector : vector + 1], interface, random)
        if number % 8 == 3 or (interface.packets and number % 4 < 1):
            parts.append(rows(sample, STALL, ENDS))
            runs[-1].append(Sent.without_tlast(vector, interface))
        elif number % 8 == 5 and beats > 1:
            parts.append(rows(sample[:, : random.integers(1, beats)], STALL, LAST | ENDS))
            runs[-1].append(Sent(vector, malformed=True, complete=False))
        else:
            parts.append(rows(sample, STALL, LAST | ENDS))
            runs[-1].append(Sent(vector))
        if number in (count // 2, count // 2 + 4):
            # A reset with one sample in the pipeline and, where there are beats, half of another.
            if beats > 1:
                parts.append(rows(sample[:, : beats // 2], 0, 0))
            parts.append(rows(nothing, RESET, 0))
            runs.append([])

    return Script(_beats_only(interface, parts, (latency, worst_latency), random), runs)


def write_stream_script(interface: Interface, stream: np.ndarray, latency: int) -> Script:
    """For a core with a hop, and codes [steps, channels]. Its vectors are the stream's windows."""
    random, hop = np.random.default_rng(0), interface.hop or 1
    steps, windows = interface.step.pack(stream), len(interface.stream_windows(stream))
    rows = partial(_rows, latency=latency, random=random)
    nothing = np.zeros_like(steps[:1, :1])

    def stretch(first: int, answers: int, flags: int) -> np.ndarray:
        data = steps[first * hop :][: interface.steps + (answers - 1) * hop]
        data = _with_noise(data, interface.step, random) if flags else data
        beats = rows(data, flags, 0).reshape(len(data), interface.step.beats, -1)
        beats[interface.steps - 1 :: hop, -1, 1] |= ENDS
        if flags:  # tlast means nothing here
            beats[:, :, 1] |= random.integers(2, size=beats.shape[:2], dtype=np.uint8) * LAST
        runs.append([Sent(first + answer) for answer in range(answers)])
        return beats.reshape(-1, beats.shape[2])

    runs: list[list[Sent]] = []
    parts = [rows(nothing, RESET, 0), stretch(0, windows, 0), rows(nothing, RESET | DRAIN, 0)]
    # Each stretch renews the window twice. The rest is in proportion, since a slow core gets few.
    more = min(windows // 8, STRESSED_SAMPLES // 2)
    answers = min(windows, 2 * interface.steps // hop + max(2, more))
    for first in random.integers(windows - answers + 1, size=2).tolist():
        parts += [stretch(first, answers, STALL), rows(nothing, RESET, 0)]
    return Script(_beats_only(interface, parts[:-1], (latency, latency), random), runs)


def _beats_only(
    interface: Interface,
    parts: list[np.ndarray],
    latencies: tuple[int, int],
    random: np.random.Generator,
) -> bytes:
    """A script that leaves any word port alone."""
    rows = np.pad(np.vstack(parts), ((0, 0), (0, 4 if interface.words else 0)))
    return script_bytes(interface, rows, *latencies, None, random)


def _rows(
    data: np.ndarray, flags: int, end_flags: int, latency: int, random: np.random.Generator
) -> np.ndarray:
    """Script rows for samples [count, beats, bytes]."""
    controls = np.zeros((*data.shape[:2], 2), np.uint8)
    controls[:, :, 1] = flags
    controls[:, -1, 1] |= end_flags
    if flags & STALL:
        gaps = random.integers(1, 4, data.shape[:2])
        gaps[:, 0] = np.where(
            random.random(len(data)) < 0.3, min(latency + 2, LONGEST_IDLE), gaps[:, 0]
        )
        controls[:, :, 0] = gaps * (random.random(data.shape[:2]) < 0.3)
    return np.concatenate([controls, data], axis=2).reshape(-1, 2 + data.shape[2])


def _with_noise(
    samples: np.ndarray, interface: Interface, random: np.random.Generator
) -> np.ndarray:
    """Bits that belong to no feature carry noise, which the core must ignore."""
    spare = np.ones((1, 8 * interface.sample_bytes), np.uint8)
    spare[0, interface.places] = 0
    unused = to_bytes(spare).reshape(samples[:1].shape)
    return samples | random.integers(256, size=samples.shape, dtype=np.uint8) & unused


def script_bytes(
    interface: Interface,
    rows: np.ndarray,
    latency: int,
    worst_latency: int,
    records: np.ndarray | None,
    random: np.random.Generator,
) -> bytes:
    """The file that the player reads. `records` are the words that the rows write or read."""
    # Back-pressure comes in bursts, so that some stalls outlast the pipeline.
    bursts = random.choice([1, 1, 1, 2, 3, 24], PATTERN)
    pattern = np.repeat(np.arange(PATTERN) % 2, bursts)[:PATTERN].astype(np.uint8)
    patience = 2 * worst_latency + 2 * LONGEST_IDLE
    records, words = rows[:0] if records is None else records, interface.words
    port = (words.word_bytes, len(records), words.learns) if words else (0, 0, 0)
    header = HEADER.pack(interface.bus_bits // 8, patience, latency + 2, *port)
    return b"".join([header, pattern.tobytes(), records.tobytes(), rows.tobytes()])

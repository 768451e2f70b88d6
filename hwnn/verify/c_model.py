"""Compile a folder's NAME_model.h, and hold its answers and scores to the model's."""

from collections.abc import Callable, Sequence
from importlib import resources
from pathlib import Path

import jinja2
import numpy as np

from hwnn.errors import CheckFailed
from hwnn.network.base import Answers, Network
from hwnn.protocol.beats import Interface, answer_words
from hwnn.toolchain.c_compiler import run_c

STREAMED_ANSWERS = 16


def check_c_model(
    command: Sequence[str],
    folder: Path,
    name: str,
    network: Network,
    interface: Interface,
    codes: np.ndarray,
    name_of: Callable[[int], str] = "row {}".format,
) -> None:
    """Raises CheckFailed at the first wrong row. `command` is a C compiler with its options."""
    header, due = f"{name}_model.h", network.evaluate(codes)
    expected = np.hstack([_answer_bytes(due, interface), due.scores.view(np.uint8)])
    streamed, steps = expected[:0], 0
    if interface.steps > 1:
        stream = codes.reshape(len(codes) * interface.steps, -1)
        stream = stream[: interface.steps + STREAMED_ANSWERS * (interface.hop or interface.steps)]
        windows, steps = interface.stream_windows(stream), len(stream)
        streamed = _answer_bytes(network.evaluate(windows), interface)
    template = (resources.files("hwnn.sim") / "c_bench.c.jinja").read_text("utf-8")
    bench = jinja2.Template(template, trim_blocks=True).render(
        name=name, rows=len(codes), classes=network.classes, steps=steps
    )
    files = {file: (folder / file).read_bytes() for file in (header, f"{name}.h")}
    try:
        output = run_c(command, files | {"main.c": bench.encode()}, interface.pack(codes).tobytes())
    except CheckFailed as failure:
        raise CheckFailed(f"{header} {failure}") from None
    given = np.frombuffer(output, np.uint8)[: expected.size].reshape(expected.shape)
    if len(wrong := np.flatnonzero((given != expected).any(axis=1))):
        raise CheckFailed(f"{header} does not answer {name_of(wrong[0])} as the model does.")
    if output[expected.size :] != streamed.tobytes():
        raise CheckFailed(f"{name}_step in {header} does not answer a stream as the model does.")


def _answer_bytes(answers: Answers, interface: Interface) -> np.ndarray:
    size = interface.output_bits // 8
    words = (word.to_bytes(size, "little") for word in answer_words(answers, interface)[0])
    return np.frombuffer(b"".join(words), np.uint8).reshape(-1, size)

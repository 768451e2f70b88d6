"""The files that go with a core into someone's project: its README, C header, bench and recipe."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from hwnn.compiler.circuit import Circuit
from hwnn.compiler.report import Report
from hwnn.inputs.windows import channel_names
from hwnn.kernels.jit import interpreted
from hwnn.protocol.beats import answer_words
from hwnn.protocol.bits import hex_lines
from hwnn.protocol.names import TOP
from hwnn.protocol.registers import RegisterMap, wrapper_name

EXAMPLES = 8


def companion_files(
    circuit: Circuit, report: Report, registers: RegisterMap, others: Sequence[str]
) -> dict[str, str]:
    """`others` names the folder's other files."""
    templates = Environment(
        loader=PackageLoader("hwnn.compiler", "templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"c_text": c_text, "quoted": quoted}
    name, bus = circuit.options.name, circuit.options.bus
    step = circuit.interface.step
    values = {
        **report,
        "ports": circuit.interface.ports,
        "step_features": _step_features(report["interface"]["features"], len(step.feature_bits)),
        "step_bytes": step.sample_bytes,
        "files": others,
        "top": TOP,
        "wrapper_name": bus and wrapper_name(name, bus),
        "map": registers if bus else None,
        "examples": _examples(circuit),
    }
    files = {
        "README.md": "readme.md",
        f"{name}.h": "header.h",
        f"{name}.vlt": "waivers.vlt",
        f"{name}.core": "recipe.core",
        f"example/{name}_tb.v": "bench.v",
    }
    return {file: templates.get_template(f"{t}.jinja").render(values) for file, t in files.items()}


def _step_features(features: list[dict[str, Any]], channels: int) -> list[dict[str, Any]]:
    """Those of one step, which for most models is the whole sample."""
    if channels == len(features):
        return features
    names = channel_names(tuple(feature["name"] for feature in features), channels) or ()
    return [feature | {"name": name} for feature, name in zip(features, names, strict=False)]


def _examples(circuit: Circuit) -> list[dict[str, Any]]:
    """The training medians, then samples that stray further and further from them."""
    network, interface, random = circuit.network, circuit.interface, np.random.default_rng(0)
    coder = network.coder
    shape = EXAMPLES, len(coder.widths)
    strays = random.random(shape) < np.linspace(0, 1, EXAMPLES)[:, None]
    codes = np.where(strays, random.integers(0, 1 << coder.widths, shape), coder.fill)
    codes = codes.astype(coder.code_type)
    beats = list(interface.pack(codes))
    if interface.hop:  # one stream, in which each window after the first adds a hop
        steps = interface.steps + (EXAMPLES - 1) * interface.hop
        stream = np.resize(codes[-1], (steps, len(interface.step.feature_bits)))
        codes, packed = interface.stream_windows(stream), interface.step.pack(stream)
        parts = np.split(packed, range(interface.steps, steps, interface.hop))
        beats = [part.reshape(-1, part.shape[2]) for part in parts]
    with interpreted():
        golden = network.evaluate(codes)
    outputs, scores = answer_words(golden, interface)
    return [
        {
            "readings": coder.readings(row),
            "words": (row.astype(np.int64) + coder.lowest_words).tolist(),
            "beats": hex_lines(own, interface.bus_bits),
            "data": f"{data:x}",
            "user": f"{score << 1 if interface.scores_on_port else 0:x}",
        }
        for row, own, data, score in zip(codes, beats, outputs, scores, strict=True)
    ]


def c_text(text: str) -> str:
    """A C string literal of the text's UTF-8, in which nothing can be taken for anything else."""
    plain = b" !#%&'()+,-.:;<=>[]^_{|}~"
    letters = (
        chr(byte) if bytes([byte]).isalnum() or byte in plain else f"\\{byte:03o}"
        for byte in text.encode(errors="backslashreplace")
    )
    return f'"{"".join(letters)}"'


def quoted(text: str | float) -> str:
    """A JSON value, as code in a cell of a Markdown table."""
    spelt = json.dumps(text, ensure_ascii=False).replace("`", r"\u0060").replace("|", r"\u007c")
    return f"`{spelt}`"

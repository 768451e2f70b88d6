"""The files that go with a core into someone's project: its README, headers, bench and recipe."""

import json
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader

from hwnn import __version__
from hwnn.compiler import vhdl
from hwnn.compiler.c_model import CModel
from hwnn.compiler.folder import digest
from hwnn.compiler.page import environment_of
from hwnn.compiler.report import Report, interface_of
from hwnn.inputs.windows import channel_names
from hwnn.kernels.jit import interpreted
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface, answer_words
from hwnn.protocol.bits import hex_lines
from hwnn.protocol.image import MAGIC
from hwnn.protocol.names import TOP
from hwnn.protocol.registers import RegisterMap, wrapper_name

EXAMPLES = 8


@cache
def templates() -> Environment:
    """Those of the compiler, and each layer's under the name of its folder."""
    folders = PackageLoader("hwnn.compiler", "templates"), PackageLoader("hwnn", "layers")
    environment = environment_of(folders, autoescape=False)
    environment.filters |= {"c_text": c_text, "quoted": quoted, "capitals": capitals}
    environment.filters["vhdl"] = vhdl.identifier
    return environment


@cache
def edition() -> str:
    """Tells the templates of one hwnn from another's, whose files would differ for that alone."""
    loader = templates().loader
    assert loader is not None
    names = templates().list_templates(["jinja"])
    texts = "".join(loader.get_source(templates(), name)[0] for name in names)
    return digest(f"{__version__}{texts}".encode())[:16]


def companion_files(network: Network, report: Report) -> dict[str, str]:
    """By name. `verify` makes them again from a folder's model, to check the folder's own."""
    name, interface = report["name"], interface_of(report)
    files = {
        "README.md": "readme.md",
        f"{name}.vlt": "waivers.vlt",
        f"{name}_pkg.vhd": "package.vhd",
        f"{name}.core": "recipe.core",
        f"example/{name}_tb.v": "bench.v",
    }
    registers = RegisterMap(interface, network, report["fingerprint"])
    more = {
        "examples": _examples(network, interface),
        "components": vhdl.components(name, report["options"].get("bus"), registers),
    }
    return _rendered(files, network, report, **more) | headers(network, report)


def headers(network: Network, report: Report) -> dict[str, str]:
    """NAME.h and NAME_model.h, by name."""
    name = report["name"]
    files = {f"{name}.h": "header.h", f"{name}_model.h": "model.h"}
    return _rendered(files, network, report, c=CModel(name, network, interface_of(report)))


def _rendered(
    files: dict[str, str], network: Network, report: Report, **more: Any
) -> dict[str, str]:
    name, bus, interface = report["name"], report["options"].get("bus"), interface_of(report)
    step, registers = interface.step, RegisterMap(interface, network, report["fingerprint"])
    values = {
        **report,
        "ports": interface.ports,
        "step_features": _step_features(report["interface"]["features"], len(step.feature_bits)),
        "step_bytes": step.sample_bytes,
        "files": report.get("files", ()),
        "top": TOP,
        "magic": int.from_bytes(MAGIC, "little"),
        "wrapper_name": bus and wrapper_name(name, bus),
        "map": registers if bus else None,
        **more,
    }
    return {
        file: templates().get_template(f"{template}.jinja").render(values)
        for file, template in files.items()
    }


def _step_features(features: list[dict[str, Any]], channels: int) -> list[dict[str, Any]]:
    """Those of one step, which for most models is the whole sample."""
    if channels == len(features):
        return features
    names = channel_names(tuple(feature["name"] for feature in features), channels) or ()
    return [feature | {"name": name} for feature, name in zip(features, names, strict=False)]


def _examples(network: Network, interface: Interface) -> list[dict[str, Any]]:
    """The training medians, then samples that stray further and further from them."""
    coder, random = network.coder, np.random.default_rng(0)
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


def capitals(texts: Iterable[str]) -> list[tuple[int, int]]:
    """Each other case of the texts' letters beyond ASCII, and its folded one, as UTF-8 numbers."""
    letters = {letter for text in texts for letter in text if not letter.isascii()}
    cases = {case for one in letters for case in (one, one.upper(), one.lower(), one.title())}
    pairs = [(case, case.casefold()) for case in sorted(cases) if len(case.casefold()) == 1]
    return [
        (int.from_bytes(case.encode()), int.from_bytes(folded.encode()))
        for case, folded in pairs
        if case != folded
    ]


def quoted(text: str | float) -> str:
    """A JSON value, as code in a cell of a Markdown table."""
    spelt = json.dumps(text, ensure_ascii=False).replace("`", r"\u0060").replace("|", r"\u007c")
    return f"`{spelt}`"

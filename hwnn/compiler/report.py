"""report.json: what a build is, how fast it answers and what it costs."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hwnn import __version__
from hwnn.compiler.folder import update_file
from hwnn.compiler.page import PAGE, design_page
from hwnn.errors import InputError
from hwnn.gateware.plan import Timing
from hwnn.netlist.cost import Cost
from hwnn.network.base import Fields, Network
from hwnn.network.layered.network import LayeredNetwork
from hwnn.protocol.beats import Interface
from hwnn.protocol.words import WordMap
from hwnn.store.model_file import read_model

REPORT = "report.json"
NETWORK = "network.pkl"
FORMAT = 1
FORMULA = {"source": "formula", "tool": "hwnn", "version": __version__}

Report = dict[str, Any]
_NEEDED = {  # by section: what later commands read
    "": {"fingerprint", "init_files", "wrapper", "to_make_smaller"},
    "options": {"board", "arch", "bus_width", "interval", "scores"},
    "timing": {"busy_cycles", "cycles_per_raise"}
    | {f"{worst}{name}_cycles" for worst in ("", "worst_") for name in ("latency", "interval")},
}


def interface_section(network: Network, interface: Interface) -> dict[str, Any]:
    return {
        "bus_bits": interface.bus_bits,
        "beats": interface.beats,
        "sample_bits": interface.sample_bits,
        "output_bits": interface.output_bits,
        "user_bits": interface.user_bits,
        "scores_on_port": interface.scores_on_port,
        "outputs": asdict(interface.outputs),
        "scores": asdict(interface.scores),
        "classes": list(network.classes),
        "feature_bits": list(interface.feature_bits),
        **_units_section(network),
    } | (_words_section(interface.words) if interface.words else {})


def _units_section(network: Network) -> dict[str, Any]:
    """A regression output is worth output * output_scale + output_offset."""
    names = ("output_scale", "output_offset")
    regression = isinstance(network, LayeredNetwork) and not network.classes
    return {name: getattr(network, name).tolist() for name in names if regression}


def _words_section(words: WordMap) -> dict[str, Any]:
    widths = {name: getattr(words, name) for name in ("address_bits", "place_bits", "word_bits")}
    return {"words": asdict(words) | widths}


def interface_of(report: Report) -> Interface:
    section = report["interface"]
    return Interface(
        tuple(section["feature_bits"]),
        section["bus_bits"],
        Fields(**section["outputs"]),
        Fields(**section["scores"]),
        section["scores_on_port"],
        WordMap.from_dict(section["words"]) if "words" in section else None,
    )


def timing_section(timing: Timing, beats: int) -> dict[str, int]:
    bleaching = timing.per_raise * timing.most_raises
    return {
        "interval_cycles": max(beats, timing.interval),
        "worst_interval_cycles": max(beats, timing.interval + bleaching),
        "latency_cycles": timing.latency,
        "worst_latency_cycles": timing.latency + bleaching,
        "busy_cycles": timing.interval,
        "cycles_per_raise": timing.per_raise,
    } | ({"learning_cycles": timing.learning} if timing.learning else {})


def report_text(report: Report) -> str:
    return json.dumps(report, indent=1, ensure_ascii=False) + "\n"


def write_report(folder: Path, report: Report) -> None:
    update_file(folder, REPORT, report_text(report))
    network = None
    with suppress(InputError):  # the page then has no pictures; `verify` names the damage
        network = read_model(folder / NETWORK).network
    update_file(folder, PAGE, design_page(report, network))


def read_report(folder: Path) -> Report:
    path = folder / REPORT
    if not path.is_file():
        raise InputError(f"{folder} is not a build folder: it has no {REPORT}. Run `hwnn build`.")
    try:
        report = json.loads(path.read_text("utf-8"))
        if report["format"] > FORMAT:
            raise InputError(
                f"{path} has format {report['format']}, from a newer hwnn. Upgrade it."
            )
        interface_of(report)
        for part, keys in _NEEDED.items():
            if missing := keys - set(report[part] if part else report):
                raise KeyError(min(missing))
        Cost.of(report["resources"]["estimate"])
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error!r}). Build the model again.") from error
    return report

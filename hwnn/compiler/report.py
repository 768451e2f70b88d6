"""report.json: what a build is, how fast it answers and what it costs."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from hwnn import __version__
from hwnn.compiler.folder import locked, update_file
from hwnn.compiler.page import PAGE, design_page
from hwnn.errors import InputError
from hwnn.gateware.plan import Timing
from hwnn.netlist.cost import Cost
from hwnn.network.base import Network
from hwnn.network.heads import Fields
from hwnn.protocol.beats import Interface
from hwnn.protocol.names import DEFAULT_NAME, CoreFiles, Names
from hwnn.protocol.words import WordMap
from hwnn.store.model_file import read_model

REPORT = "report.json"
NETWORK = "network.pkl"
FORMAT = 2
FORMULA: dict[str, Any] = {"source": "formula", "tool": "hwnn", "version": __version__}

Figures = dict[str, Any]  # `lut`, `ff`, `bram` and `dsp`, with the source and tool that gave them


class Resources(TypedDict):
    """The core's cost, from each source that has given one."""

    estimate: Figures
    """hwnn's own figures: a count for a `logic` core, and a formula for the others."""
    mapped: Figures | None
    """The cells of the core as hwnn maps it, for a `logic` core."""
    synthesis: Figures | None
    """Yosys's count, after `--synth`."""
    portable_synthesis: NotRequired[Figures]
    """Yosys's count of the portable Verilog, where `synthesis` is of the mapped core."""
    routed: Figures | None
    """The router's count and Fmax, after `--bitstream`."""


class Report(TypedDict):
    """The contents of report.json."""

    format: int
    """The version of this layout."""
    name: str
    """The name of the module and of its files."""
    board: str | None
    """The board, or null for a core alone."""
    architecture: str
    """The kind of core, such as `logic` or `mac`."""
    fits: bool
    """Whether the core and its serial link fit the part, by the best figures so far."""
    part: str
    """The device that the figures are for."""
    family: str
    """That device's family."""
    clock_mhz: float
    """The core's clock."""
    capacity: dict[str, int]
    """The LUTs, flip-flops, block RAMs and DSPs that the part has."""
    timing: dict[str, int]
    """The latency and the interval between samples, in cycles."""
    predicted: NotRequired[dict[str, Any]]
    """The same as `speed`, predicted before any routing."""
    resources: Resources
    """The core's cost."""
    wrapper: dict[str, Figures] | None
    """The serial link's cost."""
    other_choices: NotRequired[list[Figures]]
    """Designs at other paces, by formula."""
    to_make_smaller: str
    """Advice, as a sentence."""
    notes: list[str]
    """What else the build has to say."""
    model: dict[str, Any]
    """The network's shape."""
    fingerprint: str
    """The hash by which a board knows its model."""
    options: dict[str, Any]
    """What the build was asked for."""
    interface: dict[str, Any]
    """How samples, answers and words are laid out on the ports."""
    plan: dict[str, Any]
    """The choices that the architecture made."""
    init_files: list[str]
    """The files that fill the core's memories."""
    c_model: NotRequired[dict[str, Any]]
    """The bytes of flash and RAM that NAME_model.h takes."""
    edition: NotRequired[str]
    """The edition of the templates that the header and the README came from."""
    files: NotRequired[list[str]]
    """The files of the circuit, its tables, its plan and its board."""
    file_layout: NotRequired[object]
    """Where the training file had its label and its ignored columns."""
    speed: NotRequired[dict[str, dict[str, float]] | None]
    """The latency in ns and the samples a second, after routing."""
    harness: NotRequired[Figures]
    """The routed figures of the core alone."""


_NEEDED = {  # by section: what later commands read
    "": {"fingerprint", "init_files", "wrapper", "to_make_smaller", "architecture"},
    "options": {"board", "arch", "bus_width", "interval", "scores"},
    "timing": {"busy_cycles", "cycles_per_raise"}
    | {f"{worst}{name}_cycles" for worst in ("", "worst_") for name in ("latency", "interval")},
}


def interface_section(network: Network, interface: Interface) -> dict[str, Any]:
    return {
        "bus_bits": interface.bus_bits,
        "beats": interface.beats,
        "sample_bits": interface.sample_bits,
        "sample_bytes": interface.sample_bytes,
        "field_bits": interface.field_bits,
        "packets": interface.packets,
        "steps": interface.steps,
        "hop": interface.hop,
        "output_bits": interface.output_bits,
        "user_bits": interface.user_bits,
        "scores_on_port": interface.scores_on_port,
        "outputs": asdict(interface.outputs),
        "scores": asdict(interface.scores),
        "classes": list(network.classes),
        "feature_bits": list(interface.feature_bits),
        "features": [
            {"name": feature["name"], "lsb": lsb} | feature
            for feature, lsb in zip(
                network.coder.describe_features(), interface.lowest_places, strict=False
            )
        ],
        "unread_features": [
            feature
            for feature, lowest in enumerate(network.lowest_read_bits())
            if lowest >= interface.feature_bits[feature]
        ],
        **_units_section(network),
    } | (_words_section(interface.words) if interface.words else {})


def _units_section(network: Network) -> dict[str, Any]:
    """A regression output is worth output * output_scale + output_offset."""
    names = ("output_scale", "output_offset")
    units = {} if network.classes else {name: getattr(network, name, None) for name in names}
    return {name: list(map(float, values)) for name, values in units.items() if values is not None}


def _words_section(words: WordMap) -> dict[str, Any]:
    widths = {name: getattr(words, name) for name in ("address_bits", "place_bits", "word_bits")}
    return {"words": asdict(words) | widths}


def interface_of(report: Report) -> Interface:
    section = report["interface"]
    widths, features = tuple(section["feature_bits"]), section.get("features")
    return Interface(
        widths,
        tuple(feature["signed"] for feature in features) if features else (False,) * len(widths),
        section["bus_bits"],
        Fields(**section["outputs"]),
        Fields(**section["scores"]),
        section["scores_on_port"],
        WordMap.from_dict(section["words"]) if "words" in section else None,
        section.get("field_bits"),
        section.get("packets", False),
        extends_sign=report.get("format") != 1,
        steps=section.get("steps", 1),
        hop=section.get("hop"),
    )


def core_files(report: Report, *, portable: bool = False) -> CoreFiles:
    """The files that a flow should read: the mapped core, where there is one."""
    names = Names(report["name"])
    if report["resources"]["mapped"] and not portable:
        return CoreFiles(names.core, names.mapped)
    return CoreFiles(names.core, names.portable, tuple(report["init_files"]))


def core_forms(report: Report) -> dict[CoreFiles, str | None]:
    """The portable core and any mapped one, each with the family whose cells it is made of."""
    mapped = {core_files(report): report["family"]} if report["resources"]["mapped"] else {}
    return {core_files(report, portable=True): None, **mapped}


def timing_section(timing: Timing, beats: int) -> dict[str, int]:
    bleaching = timing.per_raise * timing.most_raises
    return {
        "interval_cycles": max(beats, timing.interval),
        "worst_interval_cycles": max(beats, timing.interval + bleaching),
        "latency_cycles": timing.latency,
        "worst_latency_cycles": timing.worst_latency,
        "busy_cycles": timing.interval,
        "cycles_per_raise": timing.per_raise,
    } | ({"learning_cycles": timing.learning} if timing.learning else {})


def report_text(report: Report) -> str:
    return json.dumps(report, indent=1, ensure_ascii=False) + "\n"


def write_report(folder: Path, report: Report) -> None:
    """Add a tool's findings, unless another build has taken the folder while the tool ran."""
    with locked(folder):
        require_same_build(folder, report)
        update_file(folder, REPORT, report_text(report))
        network = None
        with suppress(InputError):  # the page then has no pictures; `verify` names the damage
            network = read_model(folder / NETWORK).network
        update_file(folder, PAGE, design_page(report, network))


def require_same_build(folder: Path, report: Report) -> None:
    now = read_report(folder)
    if (now["fingerprint"], now["options"]) != (report["fingerprint"], report["options"]):
        raise InputError(f"{folder} has been built again meanwhile. Open it anew, and repeat this.")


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
        if report["format"] == 1:
            report |= {"name": DEFAULT_NAME, "notes": []}
            report["resources"]["mapped"] = None
        interface_of(report)
        core_files(report)
        for part, keys in _NEEDED.items():
            if missing := keys - set(report[part] if part else report):
                raise KeyError(min(missing))
        Cost.of(report["resources"]["estimate"])
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error!r}). Build the model again.") from error
    return report

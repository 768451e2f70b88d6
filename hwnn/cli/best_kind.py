"""hwnn train's --board and --max-luts, and its table of the kinds that it tried."""

import shlex
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from hwnn.cli.output import print_table
from hwnn.errors import HwnnError, InputError


def check_max_luts(kind: str, max_luts: int | None, given: dict[str, Any]) -> None:
    from hwnn.study.room import Room

    if max_luts and not Room(max_luts=max_luts).settings(kind):
        raise InputError(f"{kind} cannot train to --max-luts. Give that to `hwnn build`.")
    if max_luts and "lut_budget" in given:
        raise InputError("--max-luts and lut_budget both set the size. Give only one.")


def with_sensor(given: dict[str, Any], layout: Any) -> dict[str, Any]:
    """A sound's words go to the circuit as they are, unless the user says how to code them."""
    if "input_type" not in layout or given.keys() & {"input_bits", "feature_ranges"}:
        return given
    return {"input_type": layout["input_type"]} | given


def build_command(
    model: Any, path: Path, board: str | None, max_luts: int | None, hop: int | None
) -> str:
    """The command that builds a model for the room that it was trained for."""
    words = ["hwnn", "build", "--model", str(path), "--board", board or "arty_a7"]
    if max_luts:
        words += ["--max-luts", str(max_luts)]
    if hop:
        words += ["--hop", str(hop)]
    elif board and _needs_narrow_link(model, board, max_luts):
        words += ["--bus-width", "8"]
    return shlex.join([*words, "--no-scores"])


def _needs_narrow_link(model: Any, board: str, max_luts: int | None) -> bool:
    """A serial link holds a whole beat in flip-flops, which a small board may lack."""
    from hwnn.api import planned_options
    from hwnn.compiler.design import Design
    from hwnn.models.kinds import to_stored
    from hwnn.study.room import Room

    options = planned_options(to_stored(model), Room(board, max_luts).hardware)
    with suppress(HwnnError):  # `build` will say what else is wrong
        wide, narrow = (replace(options, bus_width=width) for width in (None, 8))
        return not Design.of(model.network_, wide).fits and Design.of(model.network_, narrow).fits
    return False


def print_candidates(candidates: list[dict[str, Any]]) -> None:
    def line(each: dict[str, Any]) -> tuple[Any, ...]:
        accuracy, rmse = each.get("validation_accuracy"), each.get("validation_rmse")
        if accuracy is None and rmse is None:
            return each["name"], "", "", "", "", each["dropped"]
        score = f"{accuracy:.2%}" if rmse is None else f"{rmse:.6g}"
        return (
            each["name"],
            score,
            round(each["lut"]),
            each["cost_source"].split()[0],
            each["latency_cycles"],
            each["dropped"] or "",
        )

    titles = "tried", "validation", "LUTs", "counted by", "latency, cycles", ""
    print_table([titles, *map(line, candidates)])

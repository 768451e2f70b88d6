"""Hold a build folder's files to its manifest, and what they say of the model to the model."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from hwnn.compiler.circuit import PLAN
from hwnn.compiler.companions import companion_files, edition
from hwnn.compiler.folder import MANIFEST, altered_files, edited_files, read_manifest
from hwnn.compiler.page import PAGE
from hwnn.compiler.report import (
    NETWORK,
    REPORT,
    Report,
    core_forms,
    interface_of,
    interface_section,
)
from hwnn.errors import CheckFailed
from hwnn.network.base import Network

README = "README.md"
# What a report of format 1 says of the model in today's words.
FIRST_FORMAT_KEYS = {"classes", "outputs", "scores", "output_scale", "output_offset"}


@dataclass(frozen=True)
class FileCheck:
    """How a folder differs from its build."""

    altered: list[str]  # sources that the check will not read, so that it cannot pass
    edited: list[str]  # every file that differs at all
    same_edition: bool  # this hwnn could write the header and the README again, and compare

    def notes(self) -> list[str]:
        """What a check that passes must still say."""
        edited = f"Edited or deleted since the build: {', '.join(self.edited)}."
        older = "The header and README are another release's, so only their hashes were checked."
        return ([edited] if self.edited else []) + ([older] if not self.same_edition else [])


def check_files(folder: Path, network: Network, report: Report, read: Collection[str]) -> FileCheck:
    """Raises where a file contradicts the model. `read` are those that the check itself judges."""
    _check_report(network, report)
    same_edition = report.get("edition") == edition()
    companions = companion_files(network, report) if same_edition else {}
    cores = (name for core in core_forms(report) for name in core.all)
    written = {REPORT, NETWORK, PAGE, README, *cores, *report.get("files", ()), *companions}
    if report["format"] > 1:
        written |= {f"{report['name']}.h", PLAN}
    if unlisted := sorted(written - read_manifest(folder).keys()):
        raise CheckFailed(
            f"{folder / MANIFEST} is missing or damaged, so {unlisted[0]} cannot be checked. "
            "Restore it, or build the model into a new folder."
        )
    edited = edited_files(folder)
    altered = [name for name in altered_files(folder) if name not in read]
    for name, text in companions.items():
        if not (path := folder / name).is_file() or REPORT in altered:
            continue
        lines = path.read_text("utf-8", "replace").split("\n")
        if lines == (due := text.split("\n")):
            continue
        # Notes may be added to the README, and the bench and recipes are the user's to change.
        rest = iter(lines)
        if name.endswith((".h", ".vhd")) or (
            name == README and not all(line in rest for line in due)
        ):
            raise CheckFailed(
                f"{name} does not say what the model and {REPORT} do. Build the model again."
            )
        edited = sorted({*edited, name})
    return FileCheck(altered, edited, same_edition)


def _check_report(network: Network, report: Report) -> None:
    """Simulation checks its widths and timing, but not what the bits stand for."""
    said, interface = report["interface"], interface_of(report)
    due = json.loads(json.dumps(interface_section(network, interface)))
    for name, fields in ("outputs", network.output_fields), ("scores", network.score_fields):
        due[name] |= {"count": fields.count, "signed": fields.signed}
    due["feature_bits"] = network.coder.widths.tolist()
    keys = due.keys() - {"words", "unread_features"} if report["format"] > 1 else FIRST_FORMAT_KEYS
    for key in sorted(keys if report.get("edition") == edition() else keys & said.keys()):
        if said.get(key) != due.get(key):
            raise CheckFailed(
                f"interface.{key} in {REPORT} is not the model's. Build the model again."
            )

"""A verification's outcome as JUnit XML, for CI systems."""

import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Protocol, TypeVar
from xml.etree.ElementTree import Element, ElementTree, SubElement

from hwnn import outputs
from hwnn.errors import CheckFailed


class Outcome(Protocol):
    """What a check that passed covered."""

    def summary(self) -> str: ...


Passed = TypeVar("Passed", bound=Outcome)


def with_junit(check: Callable[[], Passed], name: str, path: Path) -> Passed:
    """Run `check` and write the file whatever happens, so that no earlier pass is left standing."""
    withdraw_report(path, name, "The check did not finish.")  # a killed process writes no more
    started = time.monotonic()
    try:
        verification = check()
    except BaseException as error:
        outcome = "failure" if isinstance(error, CheckFailed) else "error"
        _write(path, name, outcome, str(error) or type(error).__name__, time.monotonic() - started)
        raise
    _write(path, name, "system-out", verification.summary(), time.monotonic() - started)
    return verification


def withdraw_report(path: Path, name: str, reason: str) -> None:
    """Turn an earlier report into an error. Any other kind of file there is refused."""
    outputs.check_replaceable(path, outputs.JUNIT, "a JUnit report")
    if path.is_file() and path.stat().st_size:
        _write(path, name, "error", reason, 0)


def _write(path: Path, name: str, outcome: str, text: str, seconds: float) -> None:
    suites = Element("testsuites")
    suite = SubElement(suites, "testsuite", name="hwnn verify", tests="1", failures="0", errors="0")
    case = SubElement(suite, "testcase", classname="hwnn.verify", name=_printable(name))
    case.set("time", f"{seconds:.3f}")
    if outcome == "system-out":
        SubElement(case, outcome).text = _printable(text)
    else:
        suite.set(f"{outcome}s", "1")
        SubElement(case, outcome, message=_printable(text))
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree(suites).write(path, encoding="utf-8", xml_declaration=True)


def _printable(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return re.sub(r"[\x00-\x08\x0b-\x1f]", " ", text)

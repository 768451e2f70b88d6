"""A verification's outcome as JUnit XML, for CI systems."""

import re
import time
from collections.abc import Callable
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

from hwnn.errors import CheckFailed
from hwnn.verify.check import Verification


def with_junit(check: Callable[[], Verification], name: str, path: Path) -> Verification:
    """Run `check` and write the file whatever happens, so that no earlier pass is left standing."""
    suites, started = Element("testsuites"), time.monotonic()
    suite = SubElement(suites, "testsuite", name="hwnn verify", tests="1", failures="0", errors="0")
    case = SubElement(suite, "testcase", classname="hwnn.verify", name=_printable(name))
    try:
        verification = check()
        SubElement(case, "system-out").text = verification.summary()
        return verification
    except BaseException as error:
        kind = "failure" if isinstance(error, CheckFailed) else "error"
        suite.set(f"{kind}s", "1")
        SubElement(case, kind, message=_printable(str(error) or type(error).__name__))
        raise
    finally:
        case.set("time", f"{time.monotonic() - started:.3f}")
        path.parent.mkdir(parents=True, exist_ok=True)
        ElementTree(suites).write(path, encoding="utf-8", xml_declaration=True)


def _printable(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return re.sub(r"[\x00-\x08\x0b-\x1f]", " ", text)

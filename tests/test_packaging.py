"""A wheel holds only the packages that pyproject.toml lists."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_every_package_is_listed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {".".join(path.parent.relative_to(ROOT).parts) for path in ROOT.glob("hwnn/**/*.py")}
    assert found | {"hwnn.boards", "hwnn.sim"} == set(listed)

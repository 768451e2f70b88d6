"""The FPGA families. Each is one module here that defines `FAMILY`, and is found by that."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from hwnn.targets.family import Family


@cache
def families() -> dict[str, Family]:
    modules = (import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__))
    return {module.FAMILY.name: module.FAMILY for module in modules if hasattr(module, "FAMILY")}

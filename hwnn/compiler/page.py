"""HTML pages that need no other file, no script and no plotting library."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined

from hwnn.compiler.pictures import mental_pictures
from hwnn.network.base import Network

PAGE = "report.html"
RESOURCES = {"lut": "LUTs", "ff": "Flip-flops", "bram": "Block RAMs", "dsp": "DSPs"}


def environment_of(loaders: Sequence[BaseLoader], *, autoescape: bool) -> Environment:
    """Templates in which a block's own line leaves no trace, and a missing name is an error."""
    return Environment(
        loader=ChoiceLoader(loaders),
        autoescape=autoescape,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(template: str, values: dict[str, Any], package: str = "hwnn.compiler") -> str:
    """A template of `package`, which may use this package's frame and parts. Text is escaped."""
    loaders = [PackageLoader(name, ".") for name in (package, "hwnn.compiler")]
    templates = environment_of(loaders, autoescape=True)
    templates.filters |= {"number": number, "strokes": _strokes}
    templates.globals["RESOURCES"] = RESOURCES
    return templates.get_template(template).render(values)


def design_page(report: Mapping[str, Any], network: Network | None) -> str:
    pictures = network and mental_pictures(network)
    return render("design.html.jinja", {"report": report, "pictures": pictures})


def number(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    return f"{value:,.2f}".rstrip("0").removesuffix(".")


def _strokes(shades: str, width: int) -> list[tuple[str, str]]:
    """A picture as one SVG path for each shade, of lines one pixel thick."""
    paths: dict[str, list[str]] = defaultdict(list)
    place = 0
    for (y, shade), run in groupby(enumerate(shades), lambda cell: (cell[0] // width, cell[1])):
        length = len(list(run))
        paths[shade].append(f"M{place % width} {y}.5h{length}")
        place += length
    return [(shade, "".join(moves)) for shade, moves in sorted(paths.items())]

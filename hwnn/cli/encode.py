"""hwnn encode"""

import hwnn
from hwnn.cli import options as shared
from hwnn.cli.output import print_lines
from hwnn.cli.rows import rows_for_build


def encode(
    folder: shared.Folder,
    data: shared.Data,
    label: shared.Label = None,
    ignore: shared.Ignore = None,
    header: shared.Header = None,
    decimal: shared.Decimal = None,
    stride: shared.Stride = None,
) -> None:
    """Print rows as a core's input, one hex beat a line."""
    from hwnn.data import Options

    build = hwnn.Build(folder)
    layout = build.report.get("file_layout")
    if build.interface.hop and isinstance(layout, dict) and "recording" in layout:
        stride = stride or build.interface.steps  # a stream has each step once
    options = Options(label or (), ignore or (), header=header, decimal=decimal, stride=stride)
    print_lines(build.encode(rows_for_build(data, build, options).X))

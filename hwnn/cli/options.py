"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

DATA_HELP = "A data file, a folder, sklearn:NAME or openml:NAME."

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Model = Annotated[Path, Option("--model", metavar="MODEL", help="A model file.")]
ModelOut = Annotated[Path, Option("-o", "--out", metavar="MODEL", help="The model file to write.")]
Folder = Annotated[Path, Argument(metavar="DIR", help="A build folder.")]
Data = Annotated[list[str], Option("--data", metavar="FILE", help=f"{DATA_HELP} Repeatable.")]
Label = Annotated[
    list[str] | None,
    Option(
        "--label", metavar="COLUMN", help="The label's name or 0-based position; else the last."
    ),
]
Ignore = Annotated[
    list[str] | None, Option("--ignore", metavar="COLUMN", help="Leave a column out. Repeatable.")
]
Keep = Annotated[
    list[str] | None,
    Option("--keep", metavar="COLUMN", help="Use a column that looks like an id. Repeatable."),
]
Regression = Annotated[bool, Option("--regression", help="Predict a number.")]
Header = Annotated[
    bool | None,
    Option("--header/--no-header", help="Whether the first row is names; else it is detected."),
]
Window = Annotated[
    int | None,
    Option("--window", metavar="STEPS", help="Cut a recording, one row a step, into windows."),
]
Stride = Annotated[
    int | None,
    Option("--stride", metavar="STEPS", help="From window to window; else --window, as trained."),
]
StepsLast = Annotated[
    bool | None,
    Option(
        "--steps-last/--channels-last",
        help="Whether an array is [rows, channels, steps]; else it is detected.",
    ),
]
Decimal = Annotated[
    str | None, Option("--decimal", metavar="MARK", help="The decimal mark; else it is detected.")
]
Group = Annotated[
    str | None, Option("--group", metavar="COLUMN", help="Hold out whole groups, such as patients.")
]
Arch = Annotated[
    str | None, Option("--arch", metavar="A", help="The architecture; else the one that fits best.")
]
BusWidth = Annotated[
    int | None,
    Option("--bus-width", metavar="BITS", help="Split a sample into beats of this width."),
]
Interval = Annotated[
    int | None,
    Option("--interval", metavar="CYCLES", min=1, help="The most cycles between samples."),
]
Latency = Annotated[
    int | None, Option("--latency", metavar="CYCLES", min=1, help="The most cycles to an answer.")
]
ClockMhz = Annotated[
    float | None,
    Option("--clock-mhz", metavar="F", help="Pipeline for this clock, made by the board's PLL."),
]
MaxLuts = Annotated[
    int | None, Option("--max-luts", metavar="N", min=1, help="The fastest design within N LUTs.")
]
Hop = Annotated[
    int | None,
    Option("--hop", metavar="STEPS", min=1, help="Scan an endless stream, and answer this often."),
]
Reloadable = Annotated[
    bool, Option("--reloadable", help="Take new counters or a new β without a new bitstream.")
]
Normal = Annotated[
    str | None, Option(metavar="LABEL", help="For a detector: the label of normal rows.")
]

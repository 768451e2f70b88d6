"""hwnn boards"""

from dataclasses import asdict

from hwnn.cli import options as shared
from hwnn.cli.build import RESOURCES
from hwnn.cli.output import print_json, print_table


def boards(as_json: shared.Json = False) -> None:
    """List the boards and what each holds."""
    from hwnn.boards import all_boards

    known = all_boards()
    if as_json:
        print_json({"boards": [asdict(board) for board in known]})
        return
    rows = [
        (b.name, b.title, b.part, f"{b.clock_mhz:g}", *(b.capacity[key] for key in RESOURCES))
        for b in known
    ]
    print_table([("name", "board", "part", "MHz", *RESOURCES.values()), *rows])

"""Route a tuned WiSARD at a PLL's clock on each open board, and check its top level at the pins.

    python benchmarks/boards.py

It fails if a design does not fit, misses timing or answers wrongly. It needs the `route` and `test`
extras, and Icarus Verilog.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from common import print_head, print_row
from sklearn.datasets import load_digits

import hwnn
from hwnn.protocol.frames import line_bytes
from hwnn.sim.board_check import check_top_level

CLOCKS_MHZ = {"icebreaker": 36, "ulx3s_85f": 100, "tang_nano_9k": 54}
SENT_ROWS = 4
DAMAGED_FRAMES = 0.4  # about this share, whatever their length


def main() -> None:
    X, y = load_digits(return_X_y=True)
    model = hwnn.TunedWiSARDClassifier(600, tuple_size=4, random_state=0).fit(X[::2], y[::2])
    codes = model.network_.coder.encode(X[1::2][:SENT_ROWS])
    print_head("Board", "Clock", "LUT", "FF", "BRAM", "Latency", "Predicted, MHz", "Fmax, MHz")
    for board, mhz in CLOCKS_MHZ.items():
        with TemporaryDirectory() as out:
            build = hwnn.build(model, board, out=out, bus_width=8, scores=False, clock_mhz=mhz)
            routed, report = build.bitstream(), build.report
            rate = DAMAGED_FRAMES / line_bytes(build.interface.sample_bits // 8)
            check_top_level(Path(out), build.network, codes, fault_rate=rate)
        planned = report["timing"]["latency_cycles"], report["plan"]["estimated_fmax_mhz"]
        print_row(f"`{board}`", mhz, routed.lut, routed.ff, routed.bram, *planned, routed.fmax_mhz)


if __name__ == "__main__":
    main()

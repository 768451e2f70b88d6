"""A core in a LiteX SoC, as a Wishbone peripheral. Needs `pip install litex`.

The SoC here has no processor, so that it elaborates with no compiler. In yours, the C driver
reaches the core with `iris_predict(IRIS_BASE, readings)`.
"""

from litex.build.generic_platform import Pins
from litex.build.io import CRG
from litex.build.lattice import LatticeiCE40Platform
from litex.soc.integration.builder import Builder
from litex.soc.integration.soc import SoCRegion
from litex.soc.integration.soc_core import SoCMini
from litex.soc.interconnect import wishbone
from migen import ClockSignal, Instance, ResetSignal
from sklearn.datasets import load_iris

import hwnn


def add_core(soc, build, origin):
    """Put a build made with `bus="wishbone"` and `inline=True` on the SoC's bus."""
    name, bus = build.report["name"], wishbone.Interface(data_width=32, addressing="word")
    soc.specials += Instance(
        f"{name}_wb",
        i_clk=ClockSignal(),
        i_rst=ResetSignal(),
        **{f"i_wb_{pin}": getattr(bus, pin) for pin in ("cyc", "stb", "we", "sel", "adr", "dat_w")},
        o_wb_dat_r=bus.dat_r,
        o_wb_ack=bus.ack,
    )
    soc.bus.add_slave(name, bus, SoCRegion(origin=origin, size=0x1000, cached=False))
    for file in (f"{name}.v", f"{name}_wb.v"):
        soc.platform.add_source(build.folder / file)


model = hwnn.TunedWiSARDClassifier(lut_budget=60, random_state=0).fit(*load_iris(return_X_y=True))
build = hwnn.build(model, name="iris", bus="wishbone", inline=True)

platform = LatticeiCE40Platform("ice40-up5k-sg48", [("clk12", 0, Pins("35"))], toolchain="icestorm")
soc = SoCMini(platform, clk_freq=12e6)
soc.crg = CRG(platform.request("clk12"))
soc.bus.add_master("host", wishbone.Interface(data_width=32, addressing="word"))
add_core(soc, build, origin=0x8000_0000)

Builder(soc, output_dir="rtl_out/soc", compile_software=False).build(run=False)
print("The SoC is in rtl_out/soc/gateware.")

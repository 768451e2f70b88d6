"""Gowin's GW1N and GW2A."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from hwnn.arithmetic import ceil_div
from hwnn.netlist.cells import Chain, Register, Table
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.functions import Bit
from hwnn.targets.family import BLOCKS_OF_18_KBIT, NARROW_LUTS, Arithmetic, Family, Flow, Pll
from hwnn.targets.primitives import Join, Library, NewNets, Primitive, Sized, addends, joined_luts

ADD_OR_SUBTRACT = 2  # the ALU's mode; it adds while I3 is high


def _lut(inputs: Sequence[Bit], truth: int, output: Bit) -> Primitive:
    pins = {f"I{pin}": net for pin, net in enumerate(inputs)}
    init = Sized(truth, 1 << len(inputs))
    return Primitive(f"LUT{len(inputs)}", {"INIT": init}, {**pins}, {"F": output})


def _table(table: Table, new_nets: NewNets) -> Iterator[Primitive]:
    joins = [Join(kind, "I0", "I1", "S0", "O") for kind in ("MUX2_LUT5", "MUX2_LUT6")]
    return joined_luts(table, new_nets, _lut, joins, 4)


def _chain(chain: Chain, new_nets: NewNets) -> Iterator[Primitive]:
    carry = chain.carry_in
    for (a, b), output in zip(addends(chain), chain.outputs, strict=True):
        pins, (carry,) = {"I0": a, "I1": b, "I3": 1, "CIN": carry}, new_nets(1)
        mode = ADD_OR_SUBTRACT
        yield Primitive("ALU", {"ALU_MODE": mode}, {**pins}, {"SUM": output, "COUT": carry})


def _register(register: Register) -> Primitive:
    pins = {"CE": register.enable, "D": register.input}
    if register.reset:
        pins["RESET"] = register.reset
    kind = "DFFRE" if register.reset else "DFFE"
    return Primitive(kind, {}, {**pins}, {"Q": register.output}, "CLK")


def _dsp_blocks(wide: int, narrow: int) -> float:
    """Its multipliers take 9, 18 or 36 bits, and no operand below 4."""
    if narrow < 4 or wide + narrow - 1 < 9:
        return 0
    return 4 if narrow > 18 else 0.5 if wide <= 9 else 1 if wide <= 20 else 1.5 if wide <= 26 else 2


def _route(platform: Any, stock: list[str], top: str) -> list[str]:
    """Amaranth still calls nextpnr-gowin, which nextpnr-himbaechel has replaced."""
    family = stock[stock.index("--family") + 1]
    options = ["--device", platform.part, "--vopt", f"family={family}", "--vopt", f"cst={top}.cst"]
    return ["nextpnr-himbaechel", *options, "--json", f"{top}.json", "--write", f"{top}.pnr.json"]


def _plls(oscillator: float, platform: Any) -> Iterator[Pll]:
    """The rPLL, with its VCO in a range that every part of both series allows."""
    outputs = (2, 4, 8, 16, 32, 48, 64, 80, 96, 112, 128)
    for divider, factor, output in product(range(1, 65), range(1, 65), outputs):
        mhz = oscillator / divider * factor
        if oscillator / divider >= 3 and 500 <= mhz * output <= 900:
            yield Pll(
                mhz,
                f'rPLL #(.FCLKIN("{oscillator:g}"), .IDIV_SEL({divider - 1}), '
                f'.FBDIV_SEL({factor - 1}), .ODIV_SEL({output}), .DEVICE("{platform.family}")) '
                "pll (\n  .CLKIN(oscillator), .CLKOUT(clock), .LOCK(locked), .RESET(1'b0), "
                ".RESET_P(1'b0), .CLKFB(1'b0),\n  .FBDSEL(6'b0), .IDSEL(6'b0), .ODSEL(6'b0), "
                ".PSDA(4'b0), .DUTYDA(4'b0), .FDLY(4'b0));",
            )


FAMILY = Family(
    name="gowin",
    title="Gowin",
    fabric=Fabric(
        lut_size=4,
        widest_table=6,
        dual_output=False,
        # nextpnr puts a cell at the head of a chain, and pads it to whole pairs.
        chain_luts=lambda places: 2 * ceil_div(places + 1, 2),
        carry_cells=lambda places: places,
        lut_ns=1.1,
        join_ns=0.2,
        chain_ns=1.5,
        place_ns=0.06,
        register_ns=1.2,
        spread=0.6,
        enable_ns=0.08,
        stage_ns=4.4,
    ),
    library=Library(_table, _chain, _register, ("gowin/cells_sim.v",)),
    arithmetic=Arithmetic(_dsp_blocks, shared_luts=False, mux4=2, counter=2),
    flow=Flow(
        platform="GowinPlatform",
        platform_family=None,
        constraints="cst",
        bitstream="fs",
        synth=lambda part, dsp: (
            f"synth_gowin -family {'gw2a' if 'GW2A' in part.upper() else 'gw1n'} {NARROW_LUTS}"
        ),
        core_only=" -noiopads",
        cells={  # a carry cell is a LUT in another mode
            "lut": {"LUT[1-4]|INV|ALU": 1, r"RAM16S(DP)?[124]": 6},
            "ff": {r"DFF\w*": 1},
            "bram": {r"(SP|DP|SDP|pROM)(X9)?B?": 1},
            "dsp": {"MULT9X9": 0.5, "MULT18X18": 1, "MULT36X36": 4},
            "carry": {"ALU": 1},
            "muxf": {"MUX2_LUT[5-8]": 1},
        },
        sites={
            "lut": {"LUT4": 1},
            "ff": {"DFF": 1},
            "bram": {"BSRAM": 1},
            "dsp": {"MULT9X9": 0.5, "MULT18X18": 1, "MULT36X36": 4},
        },
        route=_route,
        reads_flash=False,
    ),
    plls=_plls,
    max_clock_mhz=600,  # of the rPLL's output
    block_shapes=BLOCKS_OF_18_KBIT,
    block_size=1,
    lut_rams=((16, 1.5),),
    free_join=1,
    join_cost=1.4,
    link_luts=(365, 1.33),
)

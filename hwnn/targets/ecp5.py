"""Lattice's ECP5."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from hwnn.arithmetic import ceil_div
from hwnn.netlist.cells import Chain, Register, Table
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.functions import Bit
from hwnn.targets.family import (
    BLOCKS_OF_18_KBIT,
    NARROW_LUTS,
    Arithmetic,
    Family,
    Flow,
    Pll,
    multipliers,
)
from hwnn.targets.primitives import (
    Join,
    Library,
    NewNets,
    Primitive,
    Sized,
    addends,
    joined_luts,
    repeated,
)

ADD = Sized(0x66AA, 16)  # A ^ B while C and D are high; the carry logic reads A from the low bits


def _lut(inputs: Sequence[Bit], truth: int, output: Bit) -> Primitive:
    pins = dict(zip("ABCD", [*inputs, 0, 0, 0], strict=False))
    init = Sized(repeated(truth, len(inputs), 4), 16)
    return Primitive("LUT4", {"INIT": init}, {**pins}, {"Z": output})


def _table(table: Table, new_nets: NewNets) -> Iterator[Primitive]:
    joins = Join("PFUMX", "BLUT", "ALUT", "C0", "Z"), Join("L6MUX21", "D0", "D1", "SD", "Z")
    return joined_luts(table, new_nets, _lut, joins, 4)


def _chain(chain: Chain, new_nets: NewNets) -> Iterator[Primitive]:
    places, sums, carry = [*addends(chain), (0, 0)], [*chain.outputs, *new_nets(1)], chain.carry_in
    for low in range(0, len(chain.places), 2):
        pins: dict[str, Any] = {"CIN": carry}
        for half in (0, 1):
            names = (f"{pin}{half}" for pin in "ABCD")
            pins |= zip(names, (*places[low + half], 1, 1), strict=True)
        (carry,) = new_nets(1)
        yield Primitive(
            "CCU2C",
            {"INIT0": ADD, "INIT1": ADD, "INJECT1_0": "NO", "INJECT1_1": "NO"},
            pins,
            {"S0": sums[low], "S1": sums[low + 1], "COUT": carry},
        )


def _register(register: Register) -> Primitive:
    pins = {"CE": register.enable, "DI": register.input, "LSR": register.reset}
    parameters: dict[str, Any] = {"CEMUX": "CE", "GSR": "DISABLED", "REGSET": "RESET"}
    return Primitive("TRELLIS_FF", parameters, {**pins}, {"Q": register.output}, "CLK")


def _plls(oscillator: float, platform: Any) -> Iterator[Pll]:
    """CLKOP closes the loop, so that CLKOS may divide the VCO by any number."""
    for divider, factor, output in product(range(1, 129), range(1, 129), range(2, 129)):
        if oscillator / divider < 10:
            return
        if 400 <= (vco := oscillator / divider * factor) <= 800:
            yield Pll(
                vco / output,
                "wire feedback;\n"
                '(* ICP_CURRENT = "12", LPF_RESISTOR = "8", MFG_ENABLE_FILTEROPAMP = "1", '
                'MFG_GMCREF_SEL = "2" *)\n'
                f'EHXPLLL #(.CLKI_DIV({divider}), .CLKFB_DIV(1), .FEEDBK_PATH("CLKOP"),\n'
                f'  .CLKOP_ENABLE("ENABLED"), .CLKOP_DIV({factor}), .CLKOP_CPHASE({factor - 1}),\n'
                f'  .CLKOS_ENABLE("ENABLED"), .CLKOS_DIV({output}), .CLKOS_CPHASE({output - 1})) '
                "pll (\n  .CLKI(oscillator), .CLKFB(feedback), .CLKOP(feedback), .CLKOS(clock), "
                ".LOCK(locked), .RST(1'b0), .STDBY(1'b0));",
            )


FAMILY = Family(
    name="ecp5",
    title="ECP5",
    fabric=Fabric(
        lut_size=4,
        widest_table=6,
        dual_output=False,
        # nextpnr adds a cell of two LUTs at each end of a chain.
        chain_luts=lambda places: 2 * ceil_div(places, 2) + 4,
        carry_cells=lambda places: ceil_div(places, 2),
        constant_luts=2,
        lut_ns=1.1,
        join_ns=0.25,
        chain_ns=1.7,
        place_ns=0.04,
        register_ns=1.2,
        spread=0.6,
        enable_ns=0.08,
        stage_ns=4.4,
    ),
    library=Library(_table, _chain, _register, ("ecp5/common_sim.vh", "ecp5/ccu2c_sim.vh")),
    arithmetic=Arithmetic(multipliers((18, 18), 9), shared_luts=False, mux4=2, counter=2),
    flow=Flow(
        platform="LatticePlatform",
        platform_family="ecp5",
        constraints="lpf",
        bitstream="bit",
        synth=lambda part, dsp: f"synth_ecp5 {NARROW_LUTS}",
        cells={  # a carry cell is two LUTs in another mode
            "lut": {"LUT4|INV": 1, "CCU2C": 2, "TRELLIS_DPR16X4": 6},
            "ff": {"TRELLIS_FF": 1},
            "bram": {"DP16KD|PDPW16KD": 1},
            "dsp": {"MULT18X18D": 1},
            "carry": {"CCU2C": 1},
            "muxf": {"PFUMX|L6MUX21": 1},
        },
        sites={
            "lut": {"TRELLIS_COMB": 1},
            "ff": {"TRELLIS_FF": 1},
            "bram": {"DP16KD": 1},
            "dsp": {"MULT18X18D": 1},
        },
    ),
    plls=_plls,
    max_clock_mhz=400,  # of the PLL's output
    block_shapes=BLOCKS_OF_18_KBIT,
    block_size=1,
    lut_rams=((16, 1.5),),
    free_join=1,
    join_cost=1.4,
    link_luts=(362, 1.0),
)

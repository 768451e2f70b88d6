"""Lattice's iCE40."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from hwnn.netlist.cells import Chain, Register, Table
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.functions import Bit
from hwnn.targets.family import Arithmetic, Family, Flow, Pll, multipliers
from hwnn.targets.primitives import Library, NewNets, Primitive, Sized, addends, repeated


def _lut(inputs: Sequence[Bit], truth: int, output: Bit) -> Primitive:
    pins = {f"I{pin}": net for pin, net in enumerate([*inputs, 0, 0, 0][:4])}
    init = Sized(repeated(truth, len(inputs), 4), 16)
    return Primitive("SB_LUT4", {"LUT_INIT": init}, {**pins}, {"O": output})


def _table(table: Table, new_nets: NewNets) -> Iterator[Primitive]:
    yield _lut(table.inputs, table.truths[0], table.outputs[0])


def _chain(chain: Chain, new_nets: NewNets) -> Iterator[Primitive]:
    """A cell's carry logic reads I1 and I2 of its LUT, whose I3 takes the carry."""
    carry = chain.carry_in
    for (a, b), output in zip(addends(chain), chain.outputs, strict=True):
        yield _lut([0, a, b, carry], 0xC33C, output)
        if output != chain.outputs[-1]:
            pins, (carry,) = {"I0": a, "I1": b, "CI": carry}, new_nets(1)
            # Folding a constant would break the chain, and mending that takes another cell.
            yield Primitive("SB_CARRY", {}, {**pins}, {"CO": carry}, keep=True)


def _register(register: Register) -> Primitive:
    pins = {"E": register.enable, "D": register.input}
    if register.reset:
        return Primitive(
            "SB_DFFESR", {}, {**pins, "R": register.reset}, {"Q": register.output}, "C"
        )
    return Primitive("SB_DFFE", {}, {**pins}, {"Q": register.output}, "C")


def _plls(oscillator: float, platform: Any) -> Iterator[Pll]:
    """The limits and the filter's ranges are those of IceStorm's icepll."""
    # The PLL takes over the input buffer of this pin, so an oscillator there must feed it directly.
    pins = platform.lookup(platform.default_clk).ios[0].names
    on_pad = platform.package == "SG48" and pins == ["35"]
    kind, source = ("PAD", "PACKAGEPIN") if on_pad else ("CORE", "REFERENCECLK")
    for divider, factor, halvings in product(range(1, 17), range(1, 129), range(1, 7)):
        compared = oscillator / divider
        mhz = compared * factor / (1 << halvings)
        if 10 <= compared <= 133 and 533 <= compared * factor <= 1066 and 16 <= mhz <= 275:
            yield Pll(
                mhz,
                f'SB_PLL40_{kind} #(.FEEDBACK_PATH("SIMPLE"), .DIVR({divider - 1}), '
                f".DIVF({factor - 1}), .DIVQ({halvings}), "
                f".FILTER_RANGE({1 + bisect_right((17, 26, 44, 66, 101), compared)})) pll (\n"
                f"  .{source}(oscillator), .PLLOUTGLOBAL(clock), .LOCK(locked), .RESETB(1'b1), "
                ".BYPASS(1'b0));",
            )


FAMILY = Family(
    name="ice40",
    title="iCE40",
    fabric=Fabric(
        lut_size=4,
        widest_table=4,
        dual_output=False,
        chain_luts=lambda places: places,
        carry_cells=lambda places: places - 1,
        shared_cells=True,
        lut_ns=3.4,
        join_ns=0,
        chain_ns=4.4,
        place_ns=0.3,
        register_ns=4.5,
        spread=1.2,
        enable_ns=0.2,
        stage_ns=13.6,
    ),
    library=Library(_table, _chain, _register, ("ice40/cells_sim.v",)),
    arithmetic=Arithmetic(multipliers((16, 16), 11), shared_luts=False, mux4=2, subtractor=2),
    flow=Flow(
        platform="SiliconBluePlatform",
        platform_family=None,
        constraints="pcf",
        bitstream="bin",
        synth=lambda part, dsp: "synth_ice40" + " -dsp" * dsp,
        cells={
            "lut": {"SB_LUT4": 1},
            "ff": {r"SB_DFF\w*": 1},
            "bram": {r"SB_RAM40_4K\w*": 1},
            "dsp": {"SB_MAC16": 1},
            "carry": {"SB_CARRY": 1},
            "muxf": {},
        },
        sites={
            "lut": {"ICESTORM_LC": 1},
            "bram": {"ICESTORM_RAM": 1},
            "dsp": {"ICESTORM_DSP": 1},
        },
        flash_only=True,
        flip_flops_in_log=r"(\d+) LCs used as (?:LUT4 and )?DFF",
    ),
    plls=_plls,
    max_clock_mhz=185,  # of an UltraPlus's global buffer
    block_shapes=((2048, 2), (1024, 4), (512, 8), (256, 16)),
    block_size=1,
    # Yosys 0.71 reorders a block's contents with XORs, so an undefined bit wipes out a real one.
    fills_blocks=True,
    lut_rams=((1, 0),),
    free_join=1,
    join_cost=1.4,
    luts_a_flip_flop=0.45,
    link_luts=(315, 0.98),
)

"""AMD's 7-series."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from hwnn.arithmetic import ceil_div
from hwnn.netlist.cells import Chain, Ram, Register, Table
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.functions import Bit, Function
from hwnn.targets.family import BLOCKS_OF_18_KBIT, Arithmetic, Family, Flow, Pll, multipliers
from hwnn.targets.primitives import Join, Library, NewNets, Primitive, Sized, joined_luts, repeated


def _lut(inputs: Sequence[Bit], truth: int, output: Bit) -> Primitive:
    pins = {f"I{pin}": net for pin, net in enumerate(inputs)}
    init = Sized(truth, 1 << len(inputs))
    return Primitive(f"LUT{len(inputs)}", {"INIT": init}, {**pins}, {"O": output})


def _dual_lut(inputs: Sequence[Bit], truths: Sequence[int], outputs: Sequence[Bit]) -> Primitive:
    """O5 gives the lower half of INIT. With I5 high, O6 gives the upper."""
    if len(inputs) < 6:
        upper, lower = (repeated(truth, len(inputs), 5) for truth in truths)
        truths, inputs = [upper << 32 | lower], [*inputs, 1, 1, 1, 1, 1, 1][:6]
    pins = {f"I{pin}": net for pin, net in enumerate(inputs)}
    init = Sized(truths[0], 64)
    return Primitive("LUT6_2", {"INIT": init}, {**pins}, {"O6": outputs[0], "O5": outputs[1]})


def _table(table: Table, new_nets: NewNets) -> Iterator[Primitive]:
    joins = [Join(kind, "I0", "I1", "S", "O") for kind in ("MUXF7", "MUXF8")]
    if len(table.outputs) == 2:
        yield _dual_lut(table.inputs, table.truths, table.outputs)
    else:
        yield from joined_luts(table, new_nets, _lut, joins, 6)


def _chain(chain: Chain, new_nets: NewNets) -> Iterator[Primitive]:
    """A place passes the carry on where its addends differ, and else takes the first as carry."""
    differing, carried = new_nets(len(chain.places)), []
    for (first, second), differs in zip(chain.places, differing, strict=True):
        # With six inputs the second addend is on I5, so the lower half of INIT is the first.
        inputs = list(dict.fromkeys(first.inputs + second.inputs))
        truth = first.over(inputs) ^ second.over(inputs)
        if not (first.inputs and second.inputs):
            carried.append((second if first.inputs else first).truth)
            function = Function(tuple(inputs), truth) if inputs else Function((0,), 3 * truth)
            yield _lut(*function, differs)
        else:
            carried += new_nets(1)
            yield _dual_lut(inputs, [truth, first.over(inputs)], [differs, carried[-1]])
    differing, carried = differing + [0] * chain.exit_place, carried + [0] * chain.exit_place
    places = len(differing)
    spare = -places % 4
    sums, carries = [*chain.outputs[:places], *new_nets(spare)], new_nets(places + spare)
    carries[places - 1 : places] = chain.outputs[places:] or carries[places - 1 : places]
    for start in range(0, places, 4):
        four = slice(start, start + 4)
        inputs_of_cell: dict[str, Any] = {
            "CI": carries[start - 1] if start else 0,
            "CYINIT": 0 if start else chain.carry_in,
            "DI": (carried + [0] * spare)[four],
            "S": (differing + [0] * spare)[four],
        }
        yield Primitive("CARRY4", {}, inputs_of_cell, {"O": sums[four], "CO": carries[four]})


def _register(register: Register) -> Primitive:
    pins = {"CE": register.enable, "D": register.input, "R": register.reset}
    return Primitive("FDRE", {"INIT": Sized(0, 1)}, {**pins}, {"Q": register.output}, "C")


def _ram(ram: Ram) -> Primitive:
    *address, entry, enable = ram.write
    pins = {f"A{pin}": net for pin, net in enumerate(address)} | {"D": entry, "WE": enable}
    pins |= {f"DPRA{pin}": net for pin, net in enumerate(ram.address)}
    init = Sized(ram.truth, 64)
    return Primitive("RAM64X1D", {"INIT": init}, {**pins}, {"DPO": ram.output}, "WCLK")


def _plls(oscillator: float, platform: Any) -> Iterator[Pll]:
    """PLLE2's limits at the slowest speed grade (DS181)."""
    for divider, factor, output in product(range(1, 57), range(2, 65), range(2, 129)):
        if oscillator / divider < 19:
            return
        if 800 <= (vco := oscillator / divider * factor) <= 1600:
            yield Pll(
                vco / output,
                "wire feedback, unbuffered;\n"
                f"PLLE2_BASE #(.CLKIN1_PERIOD({1000 / oscillator:.3f}), .DIVCLK_DIVIDE({divider}), "
                f".CLKFBOUT_MULT({factor}), .CLKOUT0_DIVIDE({output})) pll (\n"
                "  .CLKIN1(oscillator), .CLKFBIN(feedback), .CLKFBOUT(feedback),\n"
                "  .CLKOUT0(unbuffered), .LOCKED(locked), .PWRDWN(1'b0), .RST(1'b0));\n"
                "BUFG buffer (.I(unbuffered), .O(clock));",
            )


FAMILY = Family(
    name="xc7",
    title="7-series",
    fabric=Fabric(
        lut_size=6,
        widest_table=8,
        dual_output=True,
        chain_luts=lambda places: places,
        carry_cells=lambda places: ceil_div(places, 4),
        ram_luts=2,
        lut_ns=0.9,
        join_ns=0.3,
        chain_ns=1.35,
        place_ns=0.04,
        register_ns=0.9,
        spread=0.85,
        enable_ns=0.042,
        stage_ns=2.7,
    ),
    library=Library(_table, _chain, _register, ("xilinx/cells_sim.v",), _ram),
    arithmetic=Arithmetic(multipliers((25, 18), 9), shared_luts=True, mux4=1),
    flow=Flow(
        platform="XilinxPlatform",
        platform_family="series7",
        constraints="xdc",
        bitstream="bit",
        synth=lambda part, dsp: "synth_xilinx -family xc7 -flatten",
        core_only=" -noiopad",
        cells={
            "lut": {
                r"LUT[1-6]|LUT6_2|INV|SRL16E|SRLC16E|SRLC32E|RAM(32|64)X1S": 1,
                r"RAM(32|64)X1D|RAM128X1S": 2,
                r"RAM(32|64)M|RAM128X1D|RAM256X1S": 4,
            },
            "ff": {r"FD[RSCP]E(_1)?|LD[CP]E": 1},
            "bram": {"RAMB36E1": 1, "RAMB18E1": 0.5},
            "dsp": {"DSP48E1": 1},
            "carry": {"CARRY4": 1},
            "muxf": {"MUXF[78]": 1},
        },
        sites=None,
    ),
    plls=_plls,
    max_clock_mhz=464,  # of a BUFG (DS181)
    block_shapes=BLOCKS_OF_18_KBIT,
    block_size=0.5,
    lut_rams=((32, 4 / 6), (64, 4 / 3)),
    free_join=4,
    join_cost=0.55,
    link_luts=(235, 0.57),
)

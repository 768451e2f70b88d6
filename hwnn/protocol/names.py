"""What a core and the files of its build folder are called."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from hwnn.errors import InputError

DEFAULT_NAME = "hwnn_core"
TOP = "hwnn_top"
PLL = "hwnn_pll"
MAX_NAME_LENGTH = 64

# Of Verilog and SystemVerilog, then of C and C++.
_KEYWORDS = frozenset(
    """accept_on alias always always_comb always_ff always_latch and assert assign assume automatic
    before begin bind bins binsof bit break buf bufif0 bufif1 byte case casex casez cell chandle
    checker class clocking cmos config const constraint context continue cover covergroup coverpoint
    cross deassign default defparam design disable dist do edge else end endcase endchecker endclass
    endclocking endconfig endfunction endgenerate endgroup endinterface endmodule endpackage
    endprimitive endprogram endproperty endsequence endspecify endtable endtask enum event
    eventually expect export extends extern final first_match for force foreach forever fork
    forkjoin function generate genvar global highz0 highz1 if iff ifnone ignore_bins illegal_bins
    implements implies import incdir include initial inout input inside instance int integer
    interconnect interface intersect join join_any join_none large let liblist library local
    localparam logic longint macromodule matches medium modport module nand negedge nettype new
    nexttime nmos nor noshowcancelled not notif0 notif1 null or output package packed parameter pmos
    posedge primitive priority program property protected pull0 pull1 pulldown pullup
    pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase randsequence rcmos real realtime
    ref reg reject_on release repeat restrict return rnmos rpmos rtran rtranif0 rtranif1 s_always
    s_eventually s_nexttime s_until s_until_with scalared sequence shortint shortreal showcancelled
    signed small soft solve specify specparam static string strong strong0 strong1 struct super
    supply0 supply1 sync_accept_on sync_reject_on table tagged task this throughout time
    timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1 triand trior trireg type typedef union
    unique unique0 unsigned until until_with untyped use uwire var vectored virtual void wait
    wait_order wand weak weak0 weak1 while wildcard wire with within wor xnor xor bool wone wreal
    mailbox process semaphore std
    auto char double float goto inline long register short sizeof switch volatile asm catch delete
    explicit false friend mutable namespace operator private public template throw true try typename
    using""".split()  # noqa: SIM905
)
# NAME.h would hide these from a compiler that is given the folder with -I.
_C_HEADERS = frozenset(
    "ctype errno features limits math signal stdbool stddef stdint stdio stdlib".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Names:
    """The files that are named after a core."""

    core: str = DEFAULT_NAME

    def __post_init__(self) -> None:
        name = self.core
        if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name)):
            reason = "is not an identifier. Use letters, digits and _, starting with a letter"
        elif len(name) > MAX_NAME_LENGTH:
            reason = f"is longer than {MAX_NAME_LENGTH} characters"
        elif name in _KEYWORDS:
            reason = "is a keyword of Verilog, SystemVerilog, C or C++. Choose another"
        elif name.lower() in _C_HEADERS:
            reason = "is that of a standard C header. Choose another"
        elif re.fullmatch(r"hwnn_(top|pll|link|player|pump|pins|waves)", name.lower()):
            reason = "is one of hwnn's own modules. Choose another"
        else:
            return
        raise InputError(f"The name {name!r} {reason}.")

    @property
    def portable(self) -> str:
        return f"{self.core}.v"

    @property
    def mapped(self) -> str:
        return f"mapped/{self.core}.v"


class CoreFiles(NamedTuple):
    """One form of a core in its folder."""

    module: str = DEFAULT_NAME
    verilog: str = Names().portable
    init_files: tuple[str, ...] = ()

    @property
    def all(self) -> list[str]:
        return [self.verilog, *sorted(self.init_files)]

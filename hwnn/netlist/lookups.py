"""Tables of any number of inputs, given by the addresses at which they hold 1."""

from collections import defaultdict
from collections.abc import Sequence

from hwnn.arithmetic import ceil_div
from hwnn.netlist.builder import Builder
from hwnn.netlist.functions import Bit

WIDEST_TRUTH_TABLE = 10


def one_of(builder: Builder, bits: Sequence[Bit], addresses: Sequence[int]) -> Bit:
    """Whether the bits spell one of the addresses."""
    size = builder.fabric.lut_size
    # A whole table doubles with each input, while a match takes about a LUT for each address.
    if len(bits) <= size or (
        len(bits) <= WIDEST_TRUTH_TABLE and len(addresses) >= 1 << len(bits) - size
    ):
        return builder.table(sum(1 << address for address in addresses), bits)
    # The lowest bits go through a table of the addresses that agree above them. The others are
    # decoded in narrow groups, which have few values, so that many addresses share each decoder.
    tails: dict[int, int] = defaultdict(int)
    for address in addresses:
        tails[address >> size] |= 1 << address % (1 << size)
    heads: dict[int, list[int]] = defaultdict(list)
    for head, truth in tails.items():
        heads[truth].append(head)
    rest = bits[size:]
    if len(rest) <= size:
        products = [
            [builder.table(truth, bits[:size]), one_of(builder, rest, some)]
            for truth, some in heads.items()
        ]
        return builder.any_product(products)
    step = ceil_div(len(rest), ceil_div(len(rest), size))
    groups = [(start, rest[start : start + step]) for start in range(0, len(rest), step)]
    return builder.any_product(
        [
            [builder.table(truth, bits[:size])]
            + [builder.table(1 << (head >> at) % (1 << len(group)), group) for at, group in groups]
            for head, truth in tails.items()
        ]
    )

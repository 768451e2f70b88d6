"""The flag of a network that is not sure, from the scores and the winner's index."""

from hwnn.netlist.builder import Builder, Word, split
from hwnn.netlist.cells import Netlist
from hwnn.netlist.comparators import equal_to, greater
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.heads import in_order
from hwnn.netlist.packing import packed
from hwnn.netlist.shell import SCORES
from hwnn.network.base import Network

DOUBT = "not sure"
LEAD = "lead"  # the port and the region that hold a reloadable core's `lead_word`


def lead_word(least_lead: int, width: int) -> Word:
    """What the flag's logic adds to the best score, to take the lead off it."""
    negated = max(0, (1 << width) - int(least_lead))
    return [negated >> place & 1 for place in range(width)]


def flagged(
    builder: Builder, network: Network, index: Word, scores: Word, lead: Word | None = None
) -> Word:
    """The outputs with their flag. Its LUTs do not depend on the size of `least_lead`.

    A reloadable core gives the `lead_word` that it holds.
    """
    if not network.least_lead:
        return index
    builder.part, fields, labels = DOUBT, network.score_fields, network.classes
    width = fields.width
    words = in_order(split(scores, width), fields.signed)
    wins = [equal_to(builder, index, place) for place in range(fields.count)]
    best = [
        builder.any_product([pair for pair in zip(wins, bits, strict=True) if pair[1]])
        for bits in zip(*words, strict=True)
    ]
    places = list(zip(best, lead or lead_word(network.least_lead, width), strict=True))
    *bar, reachable = builder.chain(places, 0, width + 1)  # the best score less the lead
    rivals = {
        label: builder.any_of([w for w, own in zip(wins, labels, strict=True) if own == label]) ^ 1
        for label in dict.fromkeys(labels)
    }
    close = [
        [rivals[c], greater(builder, word, bar)] for c, word in zip(labels, words, strict=True)
    ]
    return [*index, builder.any_product([*close, [reachable ^ 1]]), *[0] * (len(index) - 1)]


def doubt_logic(network: Network, fabric: Fabric, reloadable: bool) -> Netlist:
    """From an engine's answer to the same with its flag, with no registers."""
    builder = Builder(fabric)
    index = builder.input("outputs", network.output_fields.width)
    scores = builder.input(SCORES, network.score_fields.bits)
    lead = builder.input(LEAD, network.score_fields.width) if reloadable else None
    builder.output("outputs", flagged(builder, network, index, scores, lead))
    builder.output(SCORES, scores)
    return packed(builder.netlist, fabric)

"""The flag of a network that is not sure, from the scores and the winner's index."""

from hwnn.netlist.builder import Builder, Word
from hwnn.netlist.cells import Netlist
from hwnn.netlist.comparators import equal_to, greater
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.packing import packed
from hwnn.netlist.shell import SCORES
from hwnn.network.base import Network

DOUBT = "not sure"


def flagged(builder: Builder, network: Network, index: Word, scores: Word) -> Word:
    """The outputs with their flag. Its LUTs do not depend on the size of `least_lead`."""
    if not network.least_lead:
        return index
    builder.part, fields, labels = DOUBT, network.score_fields, network.classes
    width = fields.width
    words = [scores[start : start + width] for start in range(0, fields.bits, width)]
    words = [[*word[:-1], word[-1] ^ fields.signed] for word in words]
    wins = [equal_to(builder, index, place) for place in range(fields.count)]
    best = [
        builder.any_product([pair for pair in zip(wins, bits, strict=True) if pair[1]])
        for bits in zip(*words, strict=True)
    ]
    less = max(0, (1 << width) - int(network.least_lead))
    places = [(bit, less >> place & 1) for place, bit in enumerate(best)]
    *bar, reachable = builder.chain(places, 0, width + 1)  # the best score less the lead
    rivals = {
        label: builder.any_of([w for w, own in zip(wins, labels, strict=True) if own == label]) ^ 1
        for label in dict.fromkeys(labels)
    }
    close = [
        [rivals[c], greater(builder, word, bar)] for c, word in zip(labels, words, strict=True)
    ]
    return [*index, builder.any_product([*close, [reachable ^ 1]]), *[0] * (len(index) - 1)]


def doubt_logic(network: Network, fabric: Fabric) -> Netlist:
    """From an engine's answer to the same with its flag, with no registers."""
    builder = Builder(fabric)
    index = builder.input("outputs", network.output_fields.width)
    scores = builder.input(SCORES, network.score_fields.bits)
    builder.output("outputs", flagged(builder, network, index, scores))
    builder.output(SCORES, scores)
    return packed(builder.netlist, fabric)

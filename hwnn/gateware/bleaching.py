"""The bleaching rule's test for a finished round, shared by both WiSARD architectures."""

from amaranth import Value

from hwnn.gateware.argmax import Winner
from hwnn.layers.rams.layer import Bleaching


def is_decided(rule: Bleaching, winner: Winner) -> Value:
    return ~winner.tied | (winner.score <= rule.stop_score)

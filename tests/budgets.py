"""The LUTs of a model's one-clock core, as its trainer counts them."""

from hwnn.models.budget import LutBudget


def exact_luts(network, lut_size=None):
    """On the dearest family with LUTs of that size, by default that of the network's tuples."""
    return LutBudget.for_lut_size(None, lut_size or network.last.tuple_size).count(network)

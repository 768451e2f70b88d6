"""Put a front end before a network, and take it off again."""

from dataclasses import replace

import numpy as np

from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.layers.frames.layer import Frames
from hwnn.network.base import Network


def frame_coder(layer: Frames) -> Coder:
    """For a network that reads the layer's outputs as its codes."""
    widths = np.full(np.prod(layer.output_shape), layer.output_bits)
    return replace(Coder.identity(widths), row_shape=layer.output_shape)


def with_frames(coder: Coder, layer: Frames | None, rest: Network) -> Network:
    """`rest` reads the layer's outputs, or with no layer the coder's codes."""
    return replace(rest, coder=coder, layers=(layer, *rest.layers) if layer else rest.layers)


def behind_frames(network: Network) -> Network:
    """The rest of a chain that starts with frames. Its "not sure" flag stays with the whole."""
    first, *rest = network.layers
    return replace(network, coder=frame_coder(first), layers=tuple(rest), least_lead=0, watched=())


def for_hop(network: Network, hop: int | None) -> Network:
    """The same function, as a chain whose core can answer every `hop` steps of a stream.

    A network that takes a window whole gets frames of one step, which change no value.
    """
    if not hop:
        return network
    coder, first = network.coder, network.layers[0]
    if len(coder.row_shape) != 2 or coder.row_shape[0] < 2:
        raise InputError("--hop is for a model that was trained on a signal's windows.")
    if isinstance(first, Frames) and hop % first.frame_steps:
        raise InputError(
            f"--hop must be a multiple of this model's frame of {first.frame_steps:,} steps, and "
            f"{hop:,} is not. Choose such a hop, or train with frame_steps set to a divisor of it."
        )
    if network.steps > 1:
        return network
    if not coder.is_uniform(coder.row_shape[0]):
        raise InputError(
            "--hop needs one code for all steps of a channel, and this model has one for each "
            "step. Train it with an input_type, or as a scanning-wisard."
        )
    return with_frames(coder, Frames.of_means(coder.row_shape, int(coder.widths.max()), 1), network)

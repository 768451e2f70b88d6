"""Put a front end before a network, and take it off again."""

from dataclasses import replace

import numpy as np

from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.layers.frames.layer import Frames
from hwnn.layers.neurons.activations import Clip
from hwnn.layers.neurons.connections import Dense
from hwnn.layers.neurons.layer import Neurons
from hwnn.network.base import Network


def mix_of(network: Network) -> Neurons | None:
    """The clipped, weighted sums of a window's frames that belong to a front end, if it has any."""
    mix = network.layers[1] if len(network.layers) > 2 else None
    if not (isinstance(mix, Neurons) and isinstance(mix.connections, Dense)):
        return None
    plain = mix.multiplier is None and mix.connections.groups == 1
    return mix if plain and isinstance(mix.activation, Clip) else None


def frame_coder(layer: Frames, mix: Neurons | None = None) -> Coder:
    """For a network that reads the front end's outputs as its codes."""
    if mix and mix.activation:
        return Coder.identity(np.full(mix.nodes, mix.activation.level_bits))
    widths = np.full(np.prod(layer.output_shape), layer.output_bits)
    return replace(Coder.identity(widths), row_shape=layer.output_shape)


def with_frames(
    coder: Coder, layer: Frames | None, rest: Network, mix: Neurons | None = None
) -> Network:
    """`rest` reads the front end's outputs, or with no layer the coder's codes."""
    return replace(rest, coder=coder, layers=(*filter(None, (layer, mix)), *rest.layers))


def behind_frames(network: Network) -> Network:
    """The rest of a chain that starts with frames. Its "not sure" flag stays with the whole."""
    mix = mix_of(network)
    coder, rest = frame_coder(network.layers[0], mix), network.layers[2 if mix else 1 :]
    return replace(network, coder=coder, layers=rest, least_lead=0, watched=())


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

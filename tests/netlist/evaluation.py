"""What a netlist's cells mean, in plain Python."""

from hwnn.netlist.cells import Table


def evaluate(netlist, **inputs):
    """The output ports of a netlist with no registers, as integers."""
    values = {0: 0, 1: 1}
    for name, nets in netlist.inputs.items():
        values |= {net: inputs[name] >> place & 1 for place, net in enumerate(nets)}

    def number(nets):
        return sum(values[net] << place for place, net in enumerate(nets))

    for cell in netlist.cells:
        if isinstance(cell, Table):
            result = [truth >> number(cell.inputs) & 1 for truth in cell.truths]
        else:
            total = values[cell.carry_in] + sum(
                (addend.truth >> number(addend.inputs) & 1) << place
                for place, addends in enumerate(cell.places)
                for addend in addends
            )
            result = [total >> place & 1 for place in range(len(cell.outputs))]
        values |= zip(cell.outputs, result, strict=True)
    return {name: number(nets) for name, nets in netlist.outputs.items()}

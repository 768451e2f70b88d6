"""Fit a netlist's tables into fewer LUTs."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import chain, islice

from hwnn.netlist.cells import Cell, Chain, Netlist, Register, Table
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.functions import Bit, Function, combine

NEIGHBOURS = 24  # the tables on one net that are tried as a partner


def packed(netlist: Netlist, fabric: Fabric, *probes: str) -> Netlist:
    """`probes` are outputs that only simulations read. Their logic shares no LUT with the rest."""
    netlist = _merged(_trimmed(netlist.swept()), fabric)
    return _paired(netlist, fabric, netlist.swept(*probes)) if fabric.dual_output else netlist


def _trimmed(netlist: Netlist) -> Netlist:
    """Without the top places of chains, where nothing reads them."""
    live, cells = netlist.live_nets(), []
    for cell in netlist.cells:
        if isinstance(cell, Chain):
            width = 1 + max(place for place, net in enumerate(cell.outputs) if net in live)
            cell = cell._replace(places=cell.places[:width], outputs=cell.outputs[:width])
        cells.append(cell)
    return replace(netlist, cells=cells).swept()


def _merged(netlist: Netlist, fabric: Fabric) -> Netlist:
    """Each table takes in those that only it reads, while it still fits in one LUT."""
    readers = Counter(chain(*netlist.outputs.values(), *(cell.inputs for cell in netlist.cells)))
    small: dict[Bit, Function] = {}
    cells: list[Cell] = []
    for cell in netlist.cells:
        if isinstance(cell, Table) and len(cell.inputs) <= fabric.lut_size:
            function = Function(cell.inputs, cell.truths[0])
            sources = [net for net in cell.inputs if net in small and readers[net] == 1]
            for source in sorted(sources, key=lambda net: len(small[net].inputs)):
                if len({*function.inputs, *small[source].inputs}) - 1 <= fabric.lut_size:
                    operands = [small[net] if net == source else net for net in function.inputs]
                    merged = combine(function.truth, operands)
                    function = merged if merged.inputs else function  # a LUT needs an input
            small[cell.outputs[0]] = function
            cell = cell._replace(inputs=function.inputs, truths=(function.truth,))
        cells.append(cell)
    return replace(netlist, cells=cells).swept()


def _paired(netlist: Netlist, fabric: Fabric, built: Netlist) -> Netlist:
    """Two tables of one depth share a LUT where their inputs allow. That can close no loop."""
    wanted, room = {cell.outputs for cell in built.cells}, fabric.lut_size - 1
    depths: dict[Bit, int] = {}
    levels: dict[int, list[Cell]] = defaultdict(list)
    small: dict[int, list[Table]] = defaultdict(list)
    for cell in netlist.cells:
        depth = 0
        if not isinstance(cell, Register):
            depth = 1 + max((depths.get(net, 0) for net in cell.inputs), default=0)
            depths |= dict.fromkeys(cell.outputs, depth)
        level = levels[depth]
        if isinstance(cell, Table) and len(cell.inputs) <= room and cell.outputs in wanted:
            small[depth].append(cell)
        else:
            level.append(cell)
    cells = [
        cell for depth in sorted(levels) for cell in levels[depth] + _pairs(small[depth], room)
    ]
    return replace(netlist, cells=cells)


def _pairs(tables: list[Table], room: int) -> list[Cell]:
    """Widest first, each table takes the widest partner that it can."""
    tables = sorted(tables, key=lambda table: -len(table.inputs))
    on_net: dict[Bit, dict[int, None]] = defaultdict(dict)  # each dict is an ordered set
    of_size: dict[int, dict[int, None]] = defaultdict(dict)

    def groups(index: int) -> list[dict[int, None]]:
        return [of_size[len(tables[index].inputs)], *(on_net[net] for net in tables[index].inputs)]

    def take(index: int) -> Table:
        for group in groups(index):
            del group[index]
        return tables[index]

    for index in range(len(tables)):
        for group in groups(index):
            group[index] = None
    cells: list[Cell] = []
    for index, table in enumerate(tables):
        if index not in of_size[len(table.inputs)]:
            continue
        nets = set(take(index).inputs)
        near = [islice(on_net[net], NEIGHBOURS) for net in table.inputs]
        near += [islice(of_size[size], 1) for size in range(room - len(nets) + 1)]
        fitting = [other for other in chain(*near) if len(nets.union(tables[other].inputs)) <= room]
        if fitting:
            both = table, take(min(fitting))
            inputs = tuple(sorted(nets.union(both[1].inputs)))
            truths = tuple(Function(each.inputs, each.truths[0]).over(inputs) for each in both)
            table = Table(inputs, truths, table.outputs + both[1].outputs, table.part)
        cells.append(table)
    return cells

from hwnn.toolchain.paths import longest_paths


def cell(kind, **connections):
    return {"type": kind, "connections": connections}


def test_a_chain_of_two_cells_counts_once_and_a_register_ends_a_path():
    cells = [
        cell("LUT2", I0=[1], I1=["0"], O=[2]),
        cell("CARRY4", CI=["0"], S=[2], CO=[3], O=[4]),
        cell("CARRY4", CI=[3], S=[1], CO=[5], O=[6]),
        cell("INV", I=[6], O=[7]),
        cell("FDRE", D=[7], Q=[8]),
        cell("LUT6", I0=[8], O=[9]),
        cell("MUXF7", I0=[9], O=[10]),
        cell("LUT3", I0=[10], O=[11]),
        cell("LUT3", I0=[11], O=[12]),
    ]
    expected = [{"carry_chains": 0, "luts": 3}, {"carry_chains": 1, "luts": 2}]
    assert longest_paths({f"c{index}": one for index, one in enumerate(cells)}) == expected

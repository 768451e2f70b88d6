"""The VHDL package declares just the ports that the Verilog has. A benchmark gives it to GHDL."""

import re

import pytest

import hwnn


@pytest.mark.parametrize(
    ("name", "spelt", "options"),
    [
        ("pump", "pump", {"bus": "axi-lite", "learning": True, "packets": True}),
        ("entity", r"\entity\ ", {"bus": "wishbone", "scores": False}),
    ],
)
def test_each_module_has_a_component_with_its_ports(readings, tmp_path, name, spelt, options):
    hwnn.build(hwnn.WiSARDClassifier(3, 2).fit(*readings), out=tmp_path, name=name, **options)
    package = (tmp_path / f"{name}_pkg.vhd").read_text()
    components = re.findall(r"(?s)component (\S+) is(.*?)end component", package)
    assert len(components) == 2 and components[0][0] == spelt.strip()
    for module, body in components:
        verilog = (tmp_path / f"{module.strip(chr(92))}.v").read_text().partition("endmodule")[0]
        due = re.findall(r"(?m)^  (in|out)put (?:\[(\d+):0\] )?(\w+);", verilog)
        said = re.findall(r"(\w+) +: (in|out) +std_logic(?:_vector\((\d+) downto 0\))?", body)
        assert sorted((port, way, top) for way, top, port in due) == sorted(said) != []

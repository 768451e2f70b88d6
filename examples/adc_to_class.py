"""From a 12-bit ADC's words to a class, with no processor: a bench that knows only the readings.

Needs Icarus Verilog.
"""

import subprocess

import numpy as np

import hwnn

# Three channels of signed words: pressure, flow and motor current.
random = np.random.default_rng(0)
states = np.array(["blocked", "dry", "pumping"])
state = random.integers(3, size=1200)
typical = np.array([[1500, -900, 1100], [-1200, -700, -400], [400, 800, 500]])
words = (typical[state] + random.normal(0, 350, (1200, 3))).round().clip(-2048, 2047).astype(int)

model = hwnn.TunedWiSARDClassifier(lut_budget=100, input_type="int12", random_state=0)
model.fit(words[:1000], states[state[:1000]])
build = hwnn.build(model, name="pump", inline=True, field_bits=16, bus_width=16, scores=False)

readings = words[1000:1020]
sends = "".join(f"    send({a}, 0); send({b}, 0); send({c}, 1);\n" for a, b, c in readings)
(build.folder / "adc.v").write_text(f"""`timescale 1ns / 1ps
module adc;
  reg clk = 0, rst = 1, valid = 0, last = 0;
  reg signed [15:0] word;
  wire ready, answered;
  wire [7:0] answer;
  always #5 clk = ~clk;
  pump core (.clk(clk), .rst(rst),
    .s_axis_tdata(word), .s_axis_tvalid(valid), .s_axis_tready(ready), .s_axis_tlast(last),
    .m_axis_tdata(answer), .m_axis_tvalid(answered), .m_axis_tready(1'b1));
  always @(posedge clk) if (answered) $display("%0d", answer);

  task send(input signed [15:0] reading, input ends);
    begin
      {{word, last, valid}} <= {{reading, ends, 1'b1}};
      @(posedge clk) while (!ready) @(posedge clk);
    end
  endtask

  initial begin
    @(posedge clk) rst <= 0;
{sends}    valid <= 0;
    #500 $finish(0);
  end
endmodule
""")
subprocess.run(["iverilog", "-o", "adc", "adc.v", "pump.v"], cwd=build.folder, check=True)
printed = subprocess.check_output(["vvp", "adc"], cwd=build.folder, text=True)
answers = model.classes_[[int(index) for index in printed.split()]]
print(f"{build.report['resources']['mapped']['lut']} LUTs answer:", *answers)
assert list(answers) == list(model.predict(readings))

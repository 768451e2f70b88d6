// Holds the core for player.cpp. The inputs pass through registers, so that Verilator settles the
// core's logic once a cycle, not three times, and the scores are read from inside.
`timescale 1ns / 1ps
module hwnn_player #(parameter BUS_BITS = 8, OUTPUT_BITS = 8, USER_BITS = 1, SCORE_BITS = 1, WORD_BITS = 1) (
    input clk, rst, s_axis_tvalid, s_axis_tlast, m_axis_tready,
    input [BUS_BITS-1:0] s_axis_tdata,
    output s_axis_tready, m_axis_tvalid, m_axis_tlast,
    output [OUTPUT_BITS-1:0] m_axis_tdata,
    output [USER_BITS-1:0] m_axis_tuser,
    output [SCORE_BITS-1:0] scores,
    input mem_valid, mem_read,
    input [31:0] mem_address, s_axis_tuser,
    input [WORD_BITS-1:0] mem_wdata,
    output mem_ready, mem_rvalid,
    output [WORD_BITS-1:0] mem_rdata
);
    reg reset, valid, last, ready;
    reg [BUS_BITS-1:0] data;
    reg word_valid, read;
    reg [31:0] address, user;
    reg [WORD_BITS-1:0] wdata;
    always @(posedge clk) begin
        {reset, valid, last, ready} <= {rst, s_axis_tvalid, s_axis_tlast, m_axis_tready};
        data <= s_axis_tdata;
        {word_valid, read, address, user, wdata} <= {mem_valid, mem_read, mem_address, s_axis_tuser, mem_wdata};
    end
    `CORE core(
`ifdef RELOADABLE
        .mem_valid(word_valid), .mem_ready(mem_ready), .mem_address(address), .mem_wdata(wdata),
`endif
`ifdef LEARNS
        .mem_read(read), .mem_rvalid(mem_rvalid), .mem_rdata(mem_rdata), .s_axis_tuser(user),
`endif
        .clk(clk), .rst(reset),
        .s_axis_tdata(data), .s_axis_tvalid(valid), .s_axis_tready(s_axis_tready), .s_axis_tlast(last),
        .m_axis_tdata(m_axis_tdata), .m_axis_tvalid(m_axis_tvalid), .m_axis_tready(ready),
        .m_axis_tlast(m_axis_tlast), .m_axis_tuser(m_axis_tuser)
    );
`ifdef MAPPED
    assign scores = 0;
`else
    assign scores = core.scores;
`endif
endmodule

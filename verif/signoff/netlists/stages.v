// What an edit puts on a stream. Each holds its offer until that is taken.

// One register, whose `i_ready` follows `o_ready` within the cycle.
module edit_slice #(parameter WIDTH = 1) (
    input wire clk, input wire rst,
    input wire i_valid, output wire i_ready, input wire [WIDTH-1:0] i_data,
    output reg o_valid, input wire o_ready, output reg [WIDTH-1:0] o_data
);
  assign i_ready = !o_valid || o_ready;
  always @(posedge clk) begin
    if (i_ready) {o_valid, o_data} <= {i_valid, i_data};
    if (rst) o_valid <= 0;
  end
endmodule

// Four places, and three cycles from end to end.
module edit_fifo #(parameter WIDTH = 1) (
    input wire clk, input wire rst,
    input wire i_valid, output wire i_ready, input wire [WIDTH-1:0] i_data,
    output wire o_valid, input wire o_ready, output wire [WIDTH-1:0] o_data
);
  reg [WIDTH-1:0] items[0:3];
  reg [2:0] head, tail, seen, shown;
  assign i_ready = tail != (head ^ 3'd4);
  assign {o_valid, o_data} = {head != shown, items[head[1:0]]};
  always @(posedge clk) begin
    if (i_valid && i_ready) {items[tail[1:0]], tail} <= {i_data, tail + 3'd1};
    if (o_valid && o_ready) head <= head + 3'd1;
    {shown, seen} <= {seen, tail};
    if (rst) {head, tail, seen, shown} <= 0;
  end
endmodule

// A register that is ready only once it has seen an offer, as AXI allows.
module edit_wary #(parameter WIDTH = 1) (
    input wire clk, input wire rst,
    input wire i_valid, output wire i_ready, input wire [WIDTH-1:0] i_data,
    output reg o_valid, input wire o_ready, output reg [WIDTH-1:0] o_data
);
  assign i_ready = i_valid && !o_valid;
  always @(posedge clk) begin
    if (i_ready) o_data <= i_data;
    o_valid <= !rst && (i_ready || o_valid && !o_ready);
  end
endmodule

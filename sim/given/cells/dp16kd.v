  // The behaviour of the ECP5's block RAM, in the modes that Yosys maps to.
  // It starts unwritten, whatever its INITVAL. A read that meets the other port's write is undefined.
  reg [17:0] words[0:1023];
  reg [35:0] out_a, out_b;
  wire [13:0] at_a = @ADA13@, at_b = @ADB13@;
  wire [35:0] in_a = {@DIB17@, @DIA17@}, in_b = @DIB17@;
  wire [35:0] shown_a = RESETMODE == "ASYNC" && RSTA ? 0 : out_a;
  wire [35:0] shown_b = RESETMODE == "ASYNC" && RSTB ? 0 : out_b;
  assign @DOA17@ = DATA_WIDTH_B == 36 ? shown_b[17:0] : shown_a[17:0];
  assign @DOB17@ = DATA_WIDTH_B == 36 ? shown_b[35:18] : shown_b[17:0];

  initial
    if (REGMODE_A != "NOREG" || REGMODE_B != "NOREG" || CLKAMUX != "CLKA" || CLKBMUX != "CLKB" ||
        CSDECODE_A != "0b000" || CSDECODE_B != "0b000") begin
      $display("gridloom: %m needs the vendor's model of DP16KD; give it with --library");
      $finish;
    end

  // Bytes have nine bits, of which ports of 1, 2 or 4 bits reach eight.
  function integer offset(input integer width, input [13:0] at);
    offset = width >= 18 ? 0 : 9 * at[3] + (width == 9 ? 0 : at[2:0] / width * width);
  endfunction

  function [35:0] fetched(input integer width, input [13:0] at);
    fetched = width == 36 ? {words[{at[13:5], 1'b1}], words[{at[13:5], 1'b0}]}
        : words[at[13:4]] >> offset(width, at) & ~(~36'd0 << width);
  endfunction

  // Wide ports have their bytes' enables in the low bits of the address.
  function [17:0] merged(input integer width, input [13:0] at, input [17:0] old, input [17:0] data);
    reg [17:0] mask;
    begin
      mask = width >= 18 ? {{9{at[1]}}, {9{at[0]}}} : ~(~18'd0 << width) << offset(width, at);
      merged = old & ~mask | data << offset(width, at) & mask;
    end
  endfunction

  wire write_a = CEA && WEA, write_b = CEB && WEB;
  localparam STEP = DATA_WIDTH_A - DATA_WIDTH_A / 9;
  wire meet = DATA_WIDTH_A == DATA_WIDTH_B && at_a / STEP == at_b / STEP;
  wire changes_a = write_a && (DATA_WIDTH_A < 18 || at_a[1:0] || DATA_WIDTH_A == 36 && at_a[3:2]);
  wire changes_b = write_b && (DATA_WIDTH_B < 18 || at_b[1:0]);

  // Both ports are on CLKA, as the design has one clock.
  always @(posedge CLKA) begin
    if (CEA && (!WEA || WRITEMODE_A == "READBEFOREWRITE"))
      out_a <= meet && changes_b ? 36'bx : fetched(DATA_WIDTH_A, at_a);
    if (CEB && (!WEB || WRITEMODE_B == "READBEFOREWRITE"))
      out_b <= meet && changes_a ? 36'bx : fetched(DATA_WIDTH_B, at_b);
    if (write_a && DATA_WIDTH_A == 36) begin
      words[{at_a[13:5], 1'b0}] = merged(18, at_a, words[{at_a[13:5], 1'b0}], in_a[17:0]);
      words[{at_a[13:5], 1'b1}] = merged(18, at_a >> 2, words[{at_a[13:5], 1'b1}], in_a[35:18]);
    end else if (write_a) words[at_a[13:4]] = merged(DATA_WIDTH_A, at_a, words[at_a[13:4]], in_a);
    if (write_b) words[at_b[13:4]] = merged(DATA_WIDTH_B, at_b, words[at_b[13:4]], in_b);
    if (write_a && WRITEMODE_A == "WRITETHROUGH") out_a <= fetched(DATA_WIDTH_A, at_a);
    if (write_b && WRITEMODE_B == "WRITETHROUGH") out_b <= fetched(DATA_WIDTH_B, at_b);
    if (RSTA) out_a <= 0;
    if (RSTB) out_b <= 0;
  end

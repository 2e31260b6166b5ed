  // The behaviour of a 7-series block RAM, in the modes that Yosys maps to.
  // It starts unwritten, whatever its INIT. A read that meets the other port's write is undefined,
  // unless that port reads first.
  localparam BYTES = @BYTES@;
  localparam WIDE_READ = READ_WIDTH_A == 18 * BYTES, WIDE_WRITE = WRITE_WIDTH_B == 18 * BYTES;
  reg [8:0] bytes[0:1024*BYTES-1];  // Each with its parity bit on top.
  reg [63:0] data_a, data_b;
  reg [7:0] parity_a, parity_b;
  wire [14:0] at_a = ADDRARDADDR % (8192 * BYTES), at_b = ADDRBWRADDR % (8192 * BYTES);
  wire [7:0] write_a = ENARDEN && WRITE_WIDTH_A ? WEA : 0;
  wire [7:0] write_b = ENBWREN && WRITE_WIDTH_B ? WEBWE : 0;
  assign {DOADO, DOPADOP} = {data_a[8*BYTES-1:0], parity_a[BYTES-1:0]};
  assign DOBDO = WIDE_READ ? data_a >> 8 * BYTES : data_b;
  assign DOPBDOP = WIDE_READ ? parity_a >> BYTES : parity_b;

  initial
    if (DOA_REG || DOB_REG || IS_CLKARDCLK_INVERTED || IS_CLKBWRCLK_INVERTED ||
        IS_ENARDEN_INVERTED || IS_ENBWREN_INVERTED || IS_RSTRAMARSTRAM_INVERTED ||
        IS_RSTRAMB_INVERTED || @EXTENSION@ != "NONE") begin
      $display("gridloom: %m needs the vendor's model of this block RAM; give it with --library");
      $finish;
    end

  // The first bit of an access, not counting parity bits.
  function integer first(input integer width, input [14:0] at);
    first = width < 2 ? at : at / (width - width / 9) * (width - width / 9);
  endfunction

  function [71:0] fetched(input integer width, input [14:0] at);
    integer n;
    begin
      fetched = 0;
      if (width < 9) fetched = bytes[at/8] >> first(width, at) % 8 & ~(~8'd0 << width);
      for (n = 0; n < width / 9; n = n + 1)
        {fetched[64+n], fetched[8*n+:8]} = bytes[first(width, at)/8+n];
    end
  endfunction

  task store(input integer width, input [14:0] at, input [7:0] enables, input [63:0] data,
             input [7:0] parity);
    integer n;
    begin
      for (n = 0; n < width && width < 9; n = n + 1)
        if (enables[0]) bytes[at/8][first(width, at)%8+n] = data[n];
      for (n = 0; n < width / 9; n = n + 1)
        if (enables[n]) bytes[first(width, at)/8+n] = {parity[n], data[8*n+:8]};
    end
  endtask

  wire spoils_a = write_b && WRITE_MODE_B != "READ_FIRST" &&
      first(READ_WIDTH_A, at_a) == first(WRITE_WIDTH_B, at_b);
  wire spoils_b = write_a && WRITE_MODE_A != "READ_FIRST" &&
      first(READ_WIDTH_B, at_b) == first(WRITE_WIDTH_A, at_a);

  // Both ports are on one clock, as the design is.
  always @(posedge CLKARDCLK) begin
    if (ENARDEN && (!write_a || WRITE_MODE_A == "READ_FIRST"))
      {parity_a, data_a} <= spoils_a ? 72'bx : fetched(READ_WIDTH_A, at_a);
    if (ENBWREN && (!write_b || WRITE_MODE_B == "READ_FIRST"))
      {parity_b, data_b} <= spoils_b ? 72'bx : fetched(READ_WIDTH_B, at_b);
    if (write_a) store(WRITE_WIDTH_A, at_a, write_a, DIADI, DIPADIP);
    if (write_b && WIDE_WRITE)
      store(WRITE_WIDTH_B, at_b, write_b, {DIBDI, DIADI}, {DIPBDIP, DIPADIP});
    else if (write_b) store(WRITE_WIDTH_B, at_b, write_b, DIBDI, DIPBDIP);
    if (write_a && WRITE_MODE_A == "WRITE_FIRST") {parity_a, data_a} <= fetched(READ_WIDTH_A, at_a);
    if (write_b && WRITE_MODE_B == "WRITE_FIRST") {parity_b, data_b} <= fetched(READ_WIDTH_B, at_b);
    if (ENARDEN && RSTRAMARSTRAM) {parity_a, data_a} <= reset(READ_WIDTH_A, SRVAL_A, SRVAL_B);
    if (ENBWREN && RSTRAMB) {parity_b, data_b} <= reset(READ_WIDTH_B, SRVAL_B, 0);
  end

  // A reset value has the parity bits above the data. The widest port has one for each half.
  function [71:0] reset(input integer width, input [35:0] low, input [35:0] high);
    reg [63:0] half;
    if (width == 18 * BYTES) begin
      half = ~(~64'd0 << 8 * BYTES);
      reset[63:0] = (high & half) << 8 * BYTES | low & half;
      reset[71:64] = high >> 8 * BYTES << BYTES | low >> 8 * BYTES;
    end else reset = {low[width-width/9+:4], 28'd0, low};
  endfunction

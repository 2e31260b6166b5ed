  // The behaviour of the ECP5's multiplier, without its registers, as Yosys uses it.
  assign @P35@ = {{18{SIGNEDA & A17}}, @A17@} * {{18{SIGNEDB & B17}}, @B17@};

  initial
    if (REG_INPUTA_CLK != "NONE" || REG_INPUTB_CLK != "NONE" || REG_PIPELINE_CLK != "NONE" ||
        REG_OUTPUT_CLK != "NONE" || MULT_BYPASS != "DISABLED") begin
      $display("gridloom: %m needs the vendor's model of MULT18X18D; give it with --library");
      $finish;
    end

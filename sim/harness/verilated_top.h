// A top that Verilator compiled, and its waves.
#pragma once

#include <memory>

#include "Vdesign.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

struct VerilatedTop {
  VerilatedContext context;
  std::unique_ptr<Vdesign> top;
#if VM_TRACE
  VerilatedVcdC waves;
#endif

  explicit VerilatedTop(const char* waves_path) {
    context.threads(1);
    context.randReset(2);  // Power up at random, as silicon does.
    context.randSeed(1);
    context.traceEverOn(waves_path != nullptr);
    top = std::make_unique<Vdesign>(&context);
#if VM_TRACE
    top->trace(&waves, 99);
    waves.open(waves_path);
#endif
  }
};

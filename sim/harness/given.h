// A user's Verilog behind the interface of design.h, compiled by Verilator.
//
// It has no ports for idle skipping. An output may follow an input within a cycle, so the logic
// settles before any read that follows a change. And it may do anything, such as call $finish.
#pragma once

#include <string>

#include "verilated_top.h"

#define GET(port) uint32_t(design.settled().port)
#define SET(port, value) design.set(design.top->port, (value))
#define WORDS(port) (design.touched().port.data())
#define BYTES(port) reinterpret_cast<const uint8_t*>(&design.settled().port)

struct Halt {  // halts.h throws it from within the design.
  std::string cause;
};
inline thread_local uint32_t loop_turns;  // Since the evaluation began.

struct Design : VerilatedTop {
  using VerilatedTop::VerilatedTop;
  std::string fault;  // Once there is one, the design stands still.

  template <class Port, class Value>
  void set(Port& port, Value value) {
    changed_ |= port != Port(value);
    port = value;
  }

  Vdesign& settled() {
    if (changed_) evaluate();
    return *top;
  }

  Vdesign& touched() {
    settled(), changed_ = true;
    return *top;
  }

  void clock(uint64_t fall, uint64_t rise) {
    for (bool level : {false, true}) {
      top->clk = level;
      context.time(level ? rise : fall);
      evaluate();
#if VM_TRACE
      waves.dump(context.time());
#endif
    }
  }

 private:
  void evaluate() {
    changed_ = false, loop_turns = 0;
    try {
      if (fault.empty()) top->eval();
    } catch (const Halt& halt) {
      fault = halt.cause;
    }
  }

  bool changed_ = false;
};

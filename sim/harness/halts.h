// Comes just before the C++ that Verilator made of a user's Verilog, which runs in the user's own
// process. Whatever would end that process, or spin in it, throws a Halt instead.
#pragma once

#include <memory>

#include "given.h"

inline std::string place_of(const char* file, int line) {
  return std::string(file) + ":" + std::to_string(line);
}

inline bool may_turn() {
  if (++loop_turns >> 26) throw Halt{"the Verilog holds a loop that does not end"};
  return true;
}

#define VL_FINISH_MT(file, line, ...) throw Halt{place_of(file, line) + " called $finish"}
#define VL_STOP_MT(file, line, ...) throw Halt{place_of(file, line) + " stopped the simulation"}
#define VL_FATAL_MT(file, line, scope, text) throw Halt{place_of(file, line) + ": " + text}
#define while(...) while (may_turn() && (__VA_ARGS__))

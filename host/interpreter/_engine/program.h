// A decoded kernel. The structures that cross to Python are mirrored in __init__.py.
#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>

#include "rows.h"

namespace gridloom {

struct Warp;
struct Step;

// Does a step for some lanes, of which there is at least one.
using Handler = void (*)(Warp&, const Step&, Mask);

// Which latency an instruction's results have. A memory access then corrects its own.
enum class Unit : u8 { none, alu, slow, shared };

// A PTX instruction becomes one step or several, of which one has a unit and is counted and timed.
struct Step {
  Handler run;
  i64 offset;     // of an address; or a step's number, or whatever else its handler needs
  u32 guard;      // an operand, or 0
  Mask inverted;  // all lanes if the guard is negated
  Unit unit;
  u8 wait_count, result_count;
  u8 warned;
  u32 operands[7];  // the destination first; see Warp::row
  u16 waits[8];     // scoreboard entries. Unused ones name an entry that is always ready
  u16 results[6];   // unused ones name an entry that nothing waits for
};

// No register has the first rows of a frame, so their numbers can stand for none.
constexpr u32 reserved_rows = 2;

// Sizes are in rows.
struct Function {
  u64 address;
  u32 entry;
  u32 registers;
  u32 cleared;     // the leading registers, which might be read before they are written
  u32 local;       // per-thread memory
  u32 parameters;  // the leading part of that, which the caller fills
};

// Outside global memory, the upper half of a generic address tells its state space.
enum Window : u32 {
  shared_window = 1 << 13,
  local_window = 2 << 13,
  parameter_window = 3 << 13,
  workspace_window = 4 << 13,  // where cooperative groups keep their grid barrier
  buffer_window = 6 << 13,     // the arguments of the grids that a block is about to launch
};
constexpr u32 shared_start = 1024;

struct Operation {
  template <class F>
  Operation(F handler, u32 rows = 0) : run(handler), result_rows(rows) {}

  Handler run;
  u32 result_rows;  // if not 0, it writes only these, and they may be those of a source
};

// Makes operations known to the decoder by name.
struct Operations {
  struct Entry {
    const char* name;
    Operation operation;
  };
  Operations(std::initializer_list<Entry> entries, const char* suffix = "");
};

template <class To, class From>
To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

}  // namespace gridloom

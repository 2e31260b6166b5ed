// What a running block knows of the grids that it launches.
#pragma once

#include <vector>

#include "program.h"

namespace gridloom {

// SPAWN of spec/nesting.py, aligned.
struct Spawn {
  enum Kind : u8 { ordered, detached, tail, wait };
  u32 block, cycle;
  Kind kind;
  u32 launch;
};

// What a thread fills between asking for it and launching.
struct ParameterBuffer {
  static constexpr u32 span = 1 << 16;  // of addresses
  bool taken;
  u32 kernel, grid[3], block[3], dynamic_shared;
  std::vector<u8> bytes;
};

struct Children {
  std::vector<ParameterBuffer> buffers;
  std::vector<u32> free_buffers;
  std::vector<u32> open;  // those that a wait has yet to see complete
  u32 last_ordered;
  std::vector<Spawn> spawns;  // with the warps' clocks as their cycles

  void clear() {
    buffers.clear();
    free_buffers.clear();
    open.clear();
    spawns.clear();
    last_ordered = 0;
  }
};

}  // namespace gridloom

// The bytes that a block touches, gathered as strided boxes.
//
// Each memory instruction has a trail, a box that grows while its accesses keep their stride. That
// is all a stencil needs. What breaks a trail goes to a set of bytes, which is folded at the end.
#pragma once

#include <vector>

#include "program.h"

namespace gridloom {

enum Use : u32 { use_read = 1, use_write = 2, use_atomic = 3 };

// BOX of host/footprint.py.
struct Box {
  u64 address, width, stride;
  u32 rows, block, use, line;
};

struct Trail {
  u64 last = 0, width = 0, stride = 0;  // `last` is the address of the last row
  u32 rows = 0;
  Use use = use_read;

  u64 first() const { return last - (rows - 1) * stride; }
};

class Footprint {
 public:
  GRIDLOOM_INLINE void add(Trail& trail, Use use, u64 address, u64 width) {
    if (width == trail.width) {
      if (address == trail.last) return;
      if (address == trail.last + trail.stride) {
        trail.last = address;
        ++trail.rows;
        return;
      }
    }
    turn(trail, use, address, width);
  }

  // Gives up the trails, because another block is going to use them.
  void suspend();
  // Appends the boxes and forgets everything.
  void finish(u32 block, std::vector<Box>& boxes);

 private:
  // 64 bytes of memory. The key's top two bits are the use, and 0 is a free slot.
  struct Chunk {
    u64 key, bytes;
  };

  void turn(Trail& trail, Use use, u64 address, u64 width);
  void fold(u32 block, std::vector<Box>& boxes);
  void spill(Trail& trail);
  Chunk& find(u64 key);
  void grow();

  std::vector<Trail*> trails_;
  std::vector<Chunk> table_;  // open addressing, at most half full
  std::vector<u32> occupied_;
  std::vector<Chunk> sorted_;
};

}  // namespace gridloom

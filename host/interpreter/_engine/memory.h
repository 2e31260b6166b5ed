// From a generic address to the bytes behind it.
#pragma once

#include "launch.h"

namespace gridloom {

inline u64 generic(Window window, u32 offset) { return u64(window) << 32 | offset; }

inline u64 wide(const Row* rows, u32 lane) { return u64(rows[1][lane]) << 32 | rows[0][lane]; }

inline Site& site_of(const Warp& warp, const Step& step) {
  return warp.launch->sites[&step - warp.launch->program.steps];
}

inline bool is_global(u64 address) { return address >> 32 < shared_window; }

// The allocation, or the block's shared memory or the like, that holds an address if any does.
// Not for local memory, which is stored as rows.
Region region_of(Warp& warp, Site& site, u64 address, Use use);

// Where a lane's bytes are, or null. In local memory, consecutive words are a row apart.
u8* find_bytes(Warp& warp, Site& site, u32 lane, u64 address, u32 size, Use use);

// The same, but it stops at a misaligned access or a stray write, and warns of a stray read.
u8* checked_bytes(Warp& warp, const Step& step, u32 lane, u64 address, u32 size, Use use);

// Tells the footprint and the latency model what one instruction does in global memory.
class Traffic {
 public:
  Traffic(Warp& warp, const Step& step)
      : warp_(warp), step_(step), recording_(warp.launch->recording) {}

  GRIDLOOM_INLINE void add(Trail& trail, Use use, u64 address, u32 bytes) {
    if (!recording_ || !is_global(address)) return;
    warp_.block->footprint.add(trail, use, address, bytes);
    lines_.add(address, bytes);
    if (use != use_read && !warp_.timeline.first_store) warp_.timeline.first_store = warp_.time();
  }

  GRIDLOOM_INLINE ~Traffic() {
    if (lines_.count() && !warp_.launch->request.machine)
      warp_.timeline.access(step_, lines_.count());
  }

 private:
  Warp& warp_;
  const Step& step_;
  bool recording_;
  Lines lines_;
};

}  // namespace gridloom

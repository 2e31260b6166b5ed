// The simple model: when a warp's instructions issue, if its block has an SM to itself.
// docs/interpreter.md states these rules. The pipeline model keeps its own times in these fields.
#pragma once

#include <algorithm>

#include "program.h"

namespace gridloom {

struct Latencies {
  u32 lanes;  // 0 if nothing is timed
  u32 alu, slow, shared, memory;
};

// A block takes whichever is more: its slowest warp's time, or that of its busiest unit.
struct Duration {
  u64 slowest, work;
};

class Timeline {
 public:
  u64* ready = nullptr;  // the scoreboard: when each register of the current frame can be read
  u64 clock = 0;         // the earliest issue of the next instruction
  u64 drained = 0;       // the end of its global accesses
  u64 replays = 0;       // passes through the issue port beyond one for each instruction
  u64 first_store = 0;   // the end of the issue of its first write to global memory, or 0

  void start(const Latencies& latencies) {
    clock = replays = drained = first_store = 0;
    pass_ = latencies.lanes ? std::max(1u, warp_size / latencies.lanes) : 0;
    latency_[u32(Unit::alu)] = latencies.alu;
    latency_[u32(Unit::slow)] = latencies.slow;
    latency_[u32(Unit::shared)] = latencies.shared;
    memory_ = latencies.memory;
  }

  GRIDLOOM_INLINE void issue(const Step& step) {
    u64 at = std::max({ready[step.waits[0]], ready[step.waits[1]], ready[step.waits[2]]});
    if (__builtin_expect(step.wait_count > 3, false)) at = all_ready(step);
    at = std::max(at, clock);
    clock = at + pass_;
    deliver(step, at + latency_[u32(step.unit)]);
  }

  // The instruction that has just issued went to global memory: one pass for each line.
  GRIDLOOM_INLINE void access(const Step& step, u32 lines) {
    replays += lines - 1;
    clock += (lines - 1) * pass_;
    drained = clock - pass_ + memory_;
    deliver(step, drained);
  }

  // Waits for every global access, as a fence and the end of a warp do.
  void drain() { clock = std::max(clock, drained); }

  // Out of line, because they would slow the loop that runs every instruction.
  __attribute__((noinline)) u64 all_ready(const Step& step) const {
    u64 at = 0;
    for (u16 entry : step.waits) at = std::max(at, ready[entry]);
    return at;
  }
  __attribute__((noinline)) void deliver_all(const Step& step, u64 at) {
    for (u16 entry : step.results) ready[entry] = at;
  }

 private:
  GRIDLOOM_INLINE void deliver(const Step& step, u64 at) {
    ready[step.results[0]] = at;
    if (__builtin_expect(step.result_count > 1, false)) deliver_all(step, at);
  }

  u32 pass_ = 0, memory_ = 0, latency_[4] = {};
};

// The cycles for which some passes occupy the issue port.
inline u64 port_cycles(u64 passes, const Latencies& latencies) {
  return (passes * warp_size + latencies.lanes - 1) / latencies.lanes;
}

// Counts the distinct 128-byte lines of one access.
class Lines {
 public:
  GRIDLOOM_INLINE void add(u64 address, u32 bytes) {
    for (u64 line = address / 128; line <= (address + bytes - 1) / 128; ++line) {
      if (line > highest_)
        highest_ = line;
      else if (line == highest_ || has(line))
        continue;
      seen_[count_++] = line;
    }
  }
  u32 count() const { return count_; }

 private:
  __attribute__((noinline)) bool has(u64 line) const {
    return std::count(seen_, seen_ + count_, line);
  }

  u64 seen_[warp_size];  // accesses are aligned, so no lane touches two
  u64 highest_ = 0;
  u32 count_ = 0;
};

}  // namespace gridloom

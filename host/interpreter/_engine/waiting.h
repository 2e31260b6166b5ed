// When to start another block while some wait, and so how many must be resident together.
//
// A block is started only once all those under way are stuck: their threads have done nothing but
// go round loops that only wait. A GPU that starts blocks in order reaches that same state, so it
// needs room for one more. Loops that cannot be told from work end this thrift, and prove nothing.
#pragma once

#include <algorithm>

#include "program.h"

namespace gridloom {

class Waiting {
 public:
  enum Next { start, resume, no_room, deadlock };

  u64 needed = 1, enough = 1;  // spec/residency.py
  bool polled = false;         // a loop has watched global memory
  bool spun = false;           // a loop has given way to other blocks

  // During a block's turn: a thread did more than wait; a loop gave way that may only be slow.
  bool moved = false, doubtful = false;

  bool has_waited() const { return polled || (spun && enough > 1); }

  void finished() { quiet_ = doubt_ = 0; }
  void other_grids_ran() { quiet_ = 0; }

  void yielded(u64 instructions) {
    quiet_ = moved ? 0 : quiet_ + 1;
    doubt_ += doubtful ? std::max(instructions, least_doubt) : moved;
    eager_ |= doubt_ > patience;
  }

  // With `resident` blocks under way, and `left` not yet started. Unless the grid is `alone`, it
  // may be waiting for another.
  Next choose(u64 resident, u64 left, u64 room, bool alone) {
    moved = doubtful = false;
    // One turn each would miss a loop that tests what its last turn read.
    const bool stuck = quiet_ >= 2 * resident;
    if (stuck && alone) {
      if (!left) return deadlock;
      needed = std::max(needed, resident + 1);
      if (resident >= room) return no_room;
      unproved_ = resident / proofs_per_doubling;
    } else if (!left || resident >= room) {
      return resume;
    } else if (unproved_ && left > 1) {
      --unproved_;
    } else if (!eager_ && !stuck) {
      return resume;
    }
    enough = std::max(enough, resident + 1);
    quiet_ = doubt_ = 0;
    return start;
  }

 private:
  static constexpr u64 patience = 1 << 15, least_doubt = 1 << 9;
  // A proof gives every block a turn, so one for each start would take quadratic time.
  static constexpr u64 proofs_per_doubling = 128;

  u64 quiet_ = 0;     // turns in a row in which nothing moved
  u64 doubt_ = 0;     // since a block last started or ended
  u64 unproved_ = 0;  // starts that may follow without a proof
  bool eager_ = false;
};

}  // namespace gridloom

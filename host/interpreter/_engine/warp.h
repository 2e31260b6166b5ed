// A warp: its registers, and the paths into which its lanes have diverged.
//
// The decoder orders steps so that only a loop's last one leads back. Running the path in the
// deepest call, and of those the one furthest behind, then reconverges lanes as early as possible.
#pragma once

#include <vector>

#include "pipeline.h"
#include "program.h"
#include "timeline.h"

namespace gridloom {

struct Block;
struct Launch;
struct Meeting;

// Works out a warp-wide instruction for a group of lanes that name each other.
using Collective = void (*)(Meeting&, Mask group);

// One call. Lanes have their own columns of both stacks, so frames of different lanes may overlap.
struct Frame {
  u32 registers, registers_end, local, local_end;  // rows
  u32 caller, depth;
  Mask lanes;  // that have not returned
  const Step* resume;
};

struct Path {
  enum State : u32 { ready, yielded, meeting, at_barrier };
  const Step* next;
  Mask lanes;
  u32 frame;
  State state;
  Collective collective;  // while meeting
};

// Tells a loop that waits for another thread from one that works.
struct Polls {
  u64 seen = 0, seen_before = 0;  // hashes of what this turn of a loop and the last one read
  u32 repeats = 0;
  bool suspect = false;  // since the last yield, it did something that waiting loops do
  bool global = false;   // and another block could be what it waits for
  Mask stuck = 0;        // lanes that gave way in this turn, in a loop that only waits
};

struct Warp {
  enum Stop { blocked, yielded, paused };

  // The running path. It goes on while `next` is below `stop`.
  const Step *next, *stop;
  Mask lanes;
  u32 frame;

  char* banks[2];  // the frame's registers, and the constants less one
  u64 executed, slice_end, slept;
  Timeline timeline;
  Polls polls;

  Launch* launch;
  Block* block;
  u32 number;
  Mask live;
  bool waiting;  // it has arrived at a barrier
  bool pausing, giving_way, gave_way;
  u32 slices;

  std::vector<Path> paths;  // all but the running one
  std::vector<Frame> frames;
  std::vector<u32> free_frames;
  std::vector<Row> registers, local;
  std::vector<u64> scoreboard;
  Cursor cursor;
  Row last_errors;  // of the device runtime

  // An operand is a byte offset into its bank, plus the bank's number.
  Row* row(u32 operand) const { return reinterpret_cast<Row*>(banks[operand & 1] + operand); }
  Row* row(const Path& path, u32 operand) {
    return operand & 1 ? row(operand)
                       : &registers[frames[path.frame].registers + operand / sizeof(Row)];
  }

  // The end of its latest issue, in either model.
  u64 time() const { return std::max(timeline.clock, cursor.issued); }

  void start(Block& owner, u32 index, Mask threads);
  Stop run();
  Mask runnable() const;

  // Sets lanes aside, joining them to others at the same place.
  void park(Path path);
  // Takes lanes off the running path, and has the warp choose a path again.
  void leave(Mask gone) {
    lanes &= ~gone;
    stop = nullptr;
  }
  // Gives lanes a new frame, whose local memory starts at a row.
  u32 enter(const Function& function, Mask entering, Frame place);
  // Called on every way round a loop or into a call, so that nothing runs unchecked for long.
  void check_slice();
  void yield();
  // Yields in a loop that may be waiting for a value in memory.
  void spin();
  void exit(Mask leaving);

  // In collectives.cpp and block.cpp: what may go on, now that lanes have arrived or exited.
  void complete(Collective collective);
  void arrive();

 private:
  bool choose();
  template <bool Pipelined>
  void follow();
};

}  // namespace gridloom

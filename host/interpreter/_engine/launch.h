// A launch and its blocks, which can be suspended and resumed.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "children.h"
#include "footprint.h"
#include "waiting.h"
#include "warp.h"

namespace gridloom {

class Family;

struct Region {
  u64 address, size;
  u8* data;

  bool holds(u64 at, u64 bytes) const {
    return at - address < size && bytes <= size + address - at;
  }
};

// What the engine remembers of one memory instruction.
struct Site {
  u32 region = 0;  // the one that it used last
  Trail reads, writes;
};

// A constant that each launch fills with a word of its arguments.
struct Parameter {
  u32 row, offset;
};

// Python owns the arrays. The first function is the kernel.
struct Program {
  Step* steps;
  Row* constants;
  const Function* functions;
  const Parameter* parameters;
  u32 step_count, function_count, parameter_count;
  u32 static_shared;
};

// A kernel that a thread may launch.
struct Launchable {
  u64 address;
  Program program;
  const Cost* costs;
  u32 argument_bytes, most_threads;
};

struct Request {
  u32 grid[3], block[3];
  u32 dynamic_shared, argument_bytes;
  u64 budget;
  u32 room, device_rooms[32];  // the blocks that can be under way; of a child grid, by its warps
  Latencies latencies;
  u32 region_count;
  const Region* regions;  // in order of address
  const u8* arguments;
  u64 heap_address, heap_granules;
  u32* heap_lengths;
  const Machine* machine;  // null but for the pipeline model
  const Cost* costs;       // by step
  const Launchable* launchable;
  u32 launchable_count;
};

// An error or a warning. Python words the place, and what lies near an address.
struct Report {
  enum Kind : u32 {
    other, refused, misaligned, stray_read, stray_write, warning, no_room, perhaps_no_room
  };
  Kind kind;
  u32 step;
  u64 block;
  u32 thread, size;
  u64 address;
  u32 grid;  // in its family
  char text[1024];
};

Report report(const Warp& warp, const Step& step, u32 lane, Report::Kind kind);
[[noreturn]] void fail(const Warp& warp, const Step& step, u32 lane, const char* format, ...)
    __attribute__((format(printf, 4, 5)));

struct Barrier {
  u32 arrived = 0, expected = 0;  // warps; 0 expects all that have not exited
  Mask waiting = 0;               // of warps
  u32 threads = 0, votes = 0;
  u64 clock = 0;
};

struct Block {
  enum Stop { finished, yielded, paused };

  Launch* launch;
  u64 number;
  u32 index[3];
  std::vector<Warp> warps;
  Mask live;  // of warps
  u32 turn;
  bool yielding;  // a warp waits for another block
  bool stirred;   // something in this round of turns lets a warp run in the next
  std::vector<u8> shared;
  Barrier barriers[16];
  Footprint footprint;
  Pipeline pipeline;
  Children children;

  void start(Launch& owner, u64 linear);
  // At most one round of turns.
  Stop run();
  // Lets the warps at a barrier go, if it waits for no other.
  void release(Barrier& barrier);
  // Fails at the place where a warp stands.
  [[noreturn]] void stop_here(const char* why, Report::Kind kind = Report::other) const;

 private:
  [[noreturn]] void deadlock() const;
};

struct Launch {
  enum Stop { ended, paused, gave_way, stalled };

  Family* family;
  u32 number;           // in its family
  std::size_t beneath;  // how many of the family's eligible grids can wait until it has ended
  Program program;
  Request request;
  u32 threads;  // of a block
  u64 blocks, started, finished;
  u64 idle_turns;  // for which its blocks have only waited
  u64 instructions_at_turn;
  bool recording;

  std::vector<Site> sites;          // by step
  std::vector<Row> thread_indices;  // x, y and z of each warp
  std::vector<u8> arguments;
  u8 workspace[64];

  std::unique_ptr<Block> running, spare;
  std::deque<std::unique_ptr<Block>> suspended;
  Waiting waiting;

  void start(Family& owner, u32 grid, const Program& kernel, const Request& wanted);
  // Grids of one kernel share its constants, so each fills them before it runs.
  void bind_arguments();
  // Runs until its blocks have ended, time is up, or another grid should run. Throws a Report.
  Stop advance();

 private:
  void index_threads();
  void choose();
  void retire();
  [[noreturn]] void exceed_budget() const;
};

}  // namespace gridloom

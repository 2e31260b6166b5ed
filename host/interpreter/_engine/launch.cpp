// The order in which a launch's blocks run: each to its end, unless it waits for another.
#include <algorithm>
#include <cstdarg>
#include <cstdio>

#include "family.h"

namespace gridloom {
namespace {

constexpr u64 patience = 16;  // rounds of waiting, after which other grids get their turn

u32 saturated(u64 cycles) { return std::clamp<u64>(cycles, 1, ~0u); }

Duration simply(Block& block) {
  u64 passes = 0, slowest = 0;
  for (Warp& warp : block.warps) {
    warp.timeline.drain();
    passes += warp.executed + warp.timeline.replays;
    slowest = std::max(slowest, warp.timeline.clock);
  }
  return {slowest, port_cycles(passes, block.launch->request.latencies)};
}

// The longest that any warp lasts from its first write to global memory.
u64 tail(const Block& block) {
  u64 longest = 0;
  for (const Warp& warp : block.warps)
    if (u64 first = warp.timeline.first_store)
      longest = std::max(longest, std::max(warp.time(), warp.timeline.drained) - first);
  return longest;
}

}  // namespace

Report report(const Warp& warp, const Step& step, u32 lane, Report::Kind kind) {
  u32 number = &step - warp.launch->program.steps;
  u32 thread = warp.number * warp_size + lane;
  return {kind, number, warp.block->number, thread, 0, 0, warp.launch->number, {}};
}

void fail(const Warp& warp, const Step& step, u32 lane, const char* format, ...) {
  Report error = report(warp, step, lane, Report::other);
  va_list values;
  va_start(values, format);
  std::vsnprintf(error.text, sizeof error.text, format, values);
  va_end(values);
  throw error;
}

void Launch::start(Family& owner, u32 grid, const Program& kernel, const Request& wanted) {
  family = &owner;
  number = grid;
  program = kernel;
  request = wanted;
  threads = request.block[0] * request.block[1] * request.block[2];
  blocks = u64(request.grid[0]) * request.grid[1] * request.grid[2];
  started = finished = idle_turns = 0;
  waiting = {};
  recording = request.latencies.lanes != 0;
  if (sites.size() < program.step_count) sites.resize(program.step_count);
  std::memset(workspace, 0, sizeof workspace);
  index_threads();

  arguments.assign(request.arguments, request.arguments + request.argument_bytes);
  arguments.resize(arguments.size() + sizeof(u32));  // for a word that starts at the last byte
  bind_arguments();
}

void Launch::bind_arguments() {
  for (u32 at = 0; at < program.parameter_count; ++at) {
    u32 word;
    std::memcpy(&word, &arguments[program.parameters[at].offset], sizeof word);
    fill(program.constants[program.parameters[at].row], all_lanes, word);
  }
}

void Launch::index_threads() {
  thread_indices.resize((threads + warp_size - 1) / warp_size * 3);
  u32 index[3] = {};
  for (u32 thread = 0; thread < threads; ++thread) {
    for (u32 axis = 0; axis < 3; ++axis)
      thread_indices[thread / warp_size * 3 + axis][thread % warp_size] = index[axis];
    for (u32 axis = 0; axis < 3 && ++index[axis] == request.block[axis]; ++axis) index[axis] = 0;
  }
}

void Launch::choose() {
  instructions_at_turn = family->instructions;
  const Waiting::Next next =
      waiting.choose(suspended.size(), blocks - started, request.room, family->has_one_grid());
  if (next == Waiting::no_room) suspended.front()->stop_here("", Report::no_room);
  if (next == Waiting::deadlock && blocks > 1)
    suspended.front()->stop_here(
        "deadlock: every block that has not ended waits for another. Do all of them reach each "
        "grid barrier, and is its memory set up?");
  if (next == Waiting::start) {
    running = spare ? std::move(spare) : std::make_unique<Block>();
    running->start(*this, started++);
    idle_turns = 0;
  } else {
    running = std::move(suspended.front());
    suspended.pop_front();
  }
}

void Launch::retire() {
  Duration duration{};
  if (recording) duration = request.machine ? running->pipeline.finish(*running) : simply(*running);
  const u32 cycles = saturated(std::max(duration.work, duration.slowest));
  // Where the issue port is the limit, it stretches every warp's time alike.
  auto stretched = [&](u64 time) {
    return std::min<u64>(std::min<u64>(time, ~0u) * cycles / saturated(duration.slowest), cycles);
  };
  family->retire(*running, cycles, saturated(duration.work), cycles - stretched(tail(*running)));
  for (Spawn spawn : running->children.spawns) {
    spawn.cycle = recording ? stretched(spawn.cycle) : 0;
    spawn.block = family->number_of(*running);
    family->spawns.push_back(spawn);
  }
  ++finished;
  waiting.finished();
  idle_turns = 0;
  spare = std::move(running);
}

Launch::Stop Launch::advance() {
  while (finished < blocks) {
    if (family->should_pause()) return paused;
    if (!running) choose();
    Block::Stop stop = running->run();
    if (family->is_over_budget()) exceed_budget();
    if (stop == Block::finished) {
      retire();
    } else if (stop == Block::yielded) {
      waiting.yielded(family->instructions - instructions_at_turn);
      running->footprint.suspend();
      suspended.push_back(std::move(running));
      if (family->has_asked()) return idle_turns = 0, gave_way;
      if (++idle_turns > patience * suspended.size()) return idle_turns = 0, stalled;
      if (family->has_eligible_for(*this)) return gave_way;
    }
  }
  return ended;
}

void Launch::exceed_budget() const {
  char why[400];
  std::snprintf(
      why, sizeof why,
      "the instruction budget ran out: %llu warp instructions passed and no block %s, raise the "
      "budget",
      (unsigned long long)request.budget,
      family->grids.size() > 1
          ? "of the host's launch ended. If no loop and no chain of launches is endless"
          : "ended. If the kernel is not in an endless loop");
  const bool full = waiting.spun && started < blocks && suspended.size() + 1 >= request.room;
  if (running->live) running->stop_here(why, full ? Report::perhaps_no_room : Report::other);
  fail(running->warps[0], running->warps[0].next[-1], 0, "%s", why);
}

}  // namespace gridloom

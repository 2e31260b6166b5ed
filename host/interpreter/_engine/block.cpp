// A block: the turns of its warps, and its barriers.
#include <algorithm>

#include "family.h"

namespace gridloom {
namespace {

// A barrier step's `offset`, and its operands.
enum Kind { wait, pass, count_votes, all_vote, any_votes };
enum Operand { result, name, threads, vote };

const Operations operations{{
    {"barrier", [](Warp& warp, const Step&, Mask lanes) {
       warp.park({warp.next, lanes, warp.frame, Path::at_barrier, {}});
       warp.leave(lanes);
       warp.arrive();
     }},
}};

}  // namespace

// A warp arrives as a whole, once all its lanes that have not exited are at the same barrier.
void Warp::arrive() {
  auto operand = [&](const Path& path, Operand which) {
    return (*row(path, path.next[-1].operands[which]))[lowest(path.lanes)];
  };
  Mask present = 0;
  for (const Path& path : paths) {
    if (path.state != Path::at_barrier || operand(path, name) != operand(paths[0], name)) return;
    present |= path.lanes;
  }
  if (present != live) return;

  const Step& step = paths[0].next[-1];
  u32 which = operand(paths[0], name), expected = operand(paths[0], threads);
  if (which >= 16)
    fail(*this, step, lowest(live), "there is no barrier %u, only 0 to 15", which);
  if (expected % warp_size)
    fail(*this, step, lowest(live), "a barrier counts whole warps, not %u threads", expected);
  Barrier& barrier = block->barriers[which];
  ++barrier.arrived;
  barrier.expected = expected / warp_size;
  barrier.threads += count(live);
  barrier.clock = std::max(barrier.clock, timeline.clock);
  for (Path& path : paths) {
    const Step& own = path.next[-1];
    if (own.offset >= count_votes)
      barrier.votes += count(path.lanes & ~holding(*row(path, own.operands[vote]), 0));
    if (step.offset == pass) path.state = Path::ready;
  }
  if (step.offset != pass) {
    waiting = true;
    barrier.waiting |= 1u << number;
  }
  block->release(barrier);
}

void Block::release(Barrier& barrier) {
  bool counted = barrier.expected && barrier.arrived >= barrier.expected;
  if (!counted && (barrier.waiting != live || barrier.expected > warps.size())) return;
  for (u32 index : Lanes{barrier.waiting}) {
    Warp& warp = warps[index];
    warp.waiting = false;
    warp.timeline.clock = barrier.clock;
    for (Path& path : warp.paths) {
      const Step& step = path.next[-1];
      path.state = Path::ready;
      if (step.offset < count_votes) continue;
      bool carried = step.offset == all_vote ? barrier.votes == barrier.threads : barrier.votes > 0;
      fill(*warp.row(path, step.operands[result]), path.lanes,
           step.offset == count_votes ? barrier.votes : -u32(carried));
    }
  }
  barrier = {};
  stirred = true;
}

void Block::start(Launch& owner, u64 linear) {
  launch = &owner;
  number = linear;
  const u32* grid = owner.request.grid;
  index[0] = linear % grid[0];
  index[1] = linear / grid[0] % grid[1];
  index[2] = linear / grid[0] / grid[1];
  shared.assign(owner.program.static_shared + owner.request.dynamic_shared, 0);
  std::fill(std::begin(barriers), std::end(barriers), Barrier{});
  warps.resize((owner.threads + warp_size - 1) / warp_size);
  live = all_lanes >> (warp_size - warps.size());
  turn = 0;
  yielding = stirred = false;
  children.clear();
  for (u32 at = 0; at < warps.size(); ++at) {
    u32 lanes = std::min(warp_size, owner.threads - at * warp_size);
    warps[at].start(*this, at, all_lanes >> (warp_size - lanes));
  }
  if (owner.request.machine) pipeline.start(*this);
}

Block::Stop Block::run() {
  for (; turn < warps.size(); ++turn) {
    Warp& warp = warps[turn];
    if (!warp.live || warp.waiting) continue;
    u64 before = warp.executed;
    const Mask runnable = warp.runnable();
    warp.polls.stuck = 0;
    Warp::Stop stop = warp.run();
    launch->waiting.moved |= warp.polls.stuck != runnable;
    launch->family->instructions += warp.executed - before;
    if (stop == Warp::paused) return paused;
    stirred |= stop == Warp::yielded;
    if (warp.live) continue;
    live &= ~(1u << turn);
    for (Barrier& barrier : barriers)
      if (barrier.waiting) release(barrier);
  }
  if (!live) return finished;
  if (!stirred) deadlock();
  Stop stop = yielding ? yielded : paused;
  turn = 0;
  yielding = stirred = false;
  return stop;
}

void Block::deadlock() const {
  for (const Warp& warp : warps)
    for (const Path& path : warp.paths)
      if (path.state == Path::meeting)
        fail(warp, path.next[-1], lowest(path.lanes),
             "deadlock: the instruction's mask names threads that never reach it");
  stop_here("deadlock: the barrier waits for threads that never reach it");
}

void Block::stop_here(const char* why, Report::Kind kind) const {
  const Warp& warp = warps[turn < warps.size() && warps[turn].live ? turn : lowest(live)];
  auto moving = std::find_if(warp.paths.rbegin(), warp.paths.rend(),
                             [](const Path& path) { return path.state <= Path::yielded; });
  Report error = moving != warp.paths.rend()
                     ? report(warp, *moving->next, lowest(moving->lanes), kind)
                     : report(warp, warp.paths[0].next[-1], lowest(warp.paths[0].lanes), kind);
  std::strncpy(error.text, why, sizeof error.text - 1);
  throw error;
}

}  // namespace gridloom

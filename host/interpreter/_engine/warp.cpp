// Choosing and running a warp's paths.
#include <algorithm>

#include "launch.h"

namespace gridloom {
namespace {

constexpr u64 slice = 1 << 16;     // instructions
constexpr u32 patience = 64;       // slices, after which even a loop without polls lets others run

}  // namespace

void Warp::start(Block& owner, u32 index, Mask threads) {
  block = &owner;
  launch = owner.launch;
  number = index;
  live = threads;
  waiting = pausing = giving_way = gave_way = false;
  executed = slept = slices = 0;
  slice_end = slice;
  polls = {};
  cursor = {};
  last_errors = {};
  timeline.start(launch->request.latencies);
  paths.clear();
  frames.clear();
  free_frames.clear();
  local.clear();
  banks[1] = reinterpret_cast<char*>(launch->program.constants) - 1;
  const Function& kernel = launch->program.functions[0];
  paths.push_back({launch->program.steps + kernel.entry, live, enter(kernel, live, {}), {}, {}});
}

u32 Warp::enter(const Function& function, Mask entering, Frame place) {
  place.registers_end = place.registers + function.registers;
  place.local_end = place.local + function.local;
  place.lanes = entering;
  if (registers.size() < place.registers_end) {
    registers.resize(place.registers_end);
    scoreboard.resize(place.registers_end);
  }
  if (local.size() < place.local_end) local.resize(place.local_end);
  for (u32 at = 0; at < function.cleared; ++at)
    fill(registers[place.registers + reserved_rows + at], entering, 0);
  std::fill_n(&scoreboard[place.registers], function.registers, 0);
  if (free_frames.empty()) {
    frames.push_back(place);
    return frames.size() - 1;
  }
  u32 reused = free_frames.back();
  free_frames.pop_back();
  frames[reused] = place;
  return reused;
}

void Warp::park(Path path) {
  for (Path& other : paths) {
    if (other.next == path.next && other.frame == path.frame && other.state == path.state) {
      other.lanes |= path.lanes;
      return;
    }
  }
  paths.push_back(path);
}

bool Warp::choose() {
  Path* best = nullptr;
  for (Path& path : paths) {
    if (path.state != Path::ready) continue;
    if (!best || (path.frame == best->frame ? path.next < best->next
                                            : frames[path.frame].depth > frames[best->frame].depth))
      best = &path;
  }
  if (!best) return false;
  next = best->next;
  frame = best->frame;
  lanes = 0;
  stop = launch->program.steps + launch->program.step_count;
  for (std::size_t at = paths.size(); at--;) {
    Path& path = paths[at];
    if (path.state != Path::ready || path.frame != frame) continue;
    if (path.next == next) {
      lanes |= path.lanes;
      if (&path != &paths.back()) path = paths.back();
      paths.pop_back();
    } else {
      stop = std::min(stop, path.next);
    }
  }
  banks[0] = reinterpret_cast<char*>(&registers[frames[frame].registers]);
  timeline.ready = &scoreboard[frames[frame].registers];
  return true;
}

template <bool Pipelined>
void Warp::follow() {
  const bool timed = launch->recording;
  do {
    const Step& step = *next++;
    if (step.unit != Unit::none) {
      ++executed;
      if (Pipelined) block->pipeline.issue(*this, step);
      else if (timed) timeline.issue(step);
    }
    Mask active = lanes;
    if (step.guard && !(active &= ~holding(*row(step.guard), 0) ^ step.inverted)) continue;
    step.run(*this, step, active);
  } while (next < stop);
}

Warp::Stop Warp::run() {
  while (!waiting && choose()) {
    launch->request.machine ? follow<true>() : follow<false>();
    if (lanes) park({next, lanes, frame, Path::ready, {}});
    if (pausing) {
      pausing = false;
      return paused;
    }
    if (giving_way) {
      giving_way = false;
      return yielded;
    }
  }
  Stop why = blocked;
  for (Path& path : paths) {
    if (path.state != Path::yielded) continue;
    path.state = Path::ready;
    why = yielded;
  }
  return why;
}

Mask Warp::runnable() const {
  Mask found = 0;
  for (const Path& path : paths)
    if (path.state <= Path::yielded) found |= path.lanes;
  return found;
}

void Warp::spin() {
  launch->waiting.doubtful = true;
  launch->waiting.spun |= polls.global;
  yield();
}

void Warp::yield() {
  block->yielding |= polls.global;
  polls.suspect = polls.global = false;
  park({next, lanes, frame, Path::yielded, {}});
  leave(lanes);
}

void Warp::check_slice() {
  if (executed < slice_end) return;
  slice_end = executed + slice;
  pausing = true;
  stop = nullptr;
  if (lanes && (polls.suspect || ++slices % patience == 0)) spin();
}

void Warp::exit(Mask leaving) {
  live &= ~leaving;
  leave(leaving);
  if (!live) return;
  // Lanes that have exited are no longer waited for.
  Collective awaited[warp_size];
  u32 count = 0;
  for (const Path& path : paths)
    if (path.state == Path::meeting) awaited[count++] = path.collective;
  while (count) complete(awaited[--count]);
  arrive();
}

}  // namespace gridloom

// The steps that steer a warp: branches, calls, and the signs of a waiting loop.
#include <algorithm>

#include "launch.h"

namespace gridloom {
namespace {

constexpr u32 most_depth = 10000;  // calls
constexpr u32 most_rows = 1 << 18;

void jump(Warp& warp, const Step* target, Mask lanes) {
  if (lanes == warp.lanes) {
    warp.next = target;
  } else {
    warp.park({target, lanes, warp.frame, Path::ready, {}});
    warp.lanes &= ~lanes;
    if (warp.stop) warp.stop = std::min(warp.stop, target);
  }
}

void branch(Warp& warp, const Step& step, Mask lanes) {
  jump(warp, warp.launch->program.steps + step.offset, lanes);
}

// A branch for the lanes that its guard stops follows it, and then a table of `offset` branches.
void branch_indexed(Warp& warp, const Step& step, Mask lanes) {
  const Row& indices = *warp.row(step.operands[0]);
  while (lanes) {
    u32 lane = lowest(lanes), index = indices[lane];
    if (index >= step.offset) fail(warp, step, lane, "branch index %u is past its table", index);
    Mask group = lanes & holding(indices, index);
    jump(warp, &step + 2 + index, group);
    lanes &= ~group;
  }
}

// A GPU starts a block's warps together, so all have loaded their first values before one stores
// the result of a loop. Programs whose warps repeat each other's `x[i] += ...` rely on that.
void enter_loop(Warp& warp, const Step&, Mask) {
  if (warp.gave_way) return;
  warp.giving_way = warp.gave_way = true;
  warp.leave(0);
}

void loop(Warp& warp, const Step& step, Mask) {
  warp.next = warp.launch->program.steps + step.offset;
  if (Polls& polls = warp.polls; polls.seen) {
    polls.repeats = polls.seen == polls.seen_before ? polls.repeats + 1 : 0;
    polls.seen_before = polls.seen;
    polls.seen = 0;
    if (polls.repeats >= 2) warp.spin();
  }
  warp.check_slice();
}

// The way back in a loop that only waits, whether or not its loads are volatile.
void wait(Warp& warp, const Step& step, Mask lanes) {
  bool& doubtful = warp.launch->waiting.doubtful;
  const bool before = doubtful;
  warp.polls.seen |= 1;
  loop(warp, step, lanes);
  if (!warp.lanes) warp.polls.stuck |= lanes;
  doubtful = before;
}

// The operands are the callee's address and the rows of its parameters. These lie `offset` rows
// into the caller's local memory, and the callee's begins with them.
void call(Warp& warp, const Step& step, Mask lanes) {
  const Program& program = warp.launch->program;
  const Function *first = program.functions + 1, *last = program.functions + program.function_count;
  while (lanes) {
    const Row* addresses = warp.row(step.operands[0]);
    u32 lane = lowest(lanes), low = addresses[0][lane], high = addresses[1][lane];
    Mask group = lanes & holding(addresses[0], low) & holding(addresses[1], high);
    u64 address = u64(high) << 32 | low;
    const Function* callee = std::lower_bound(
        first, last, address, [](const Function& one, u64 at) { return one.address < at; });
    if (callee == last || callee->address != address)
      fail(warp, step, lane, "call of 0x%llx, which is no function", (unsigned long long)address);
    if (callee->parameters != (*warp.row(step.operands[1]))[0])
      fail(warp, step, lane, "the call's arguments do not fit the function's parameters");

    const Frame caller = warp.frames[warp.frame];
    Frame place{caller.registers_end, 0, caller.local + u32(step.offset), 0,
                warp.frame,           caller.depth + 1, 0, warp.next};
    if (place.depth > most_depth || place.registers + place.local > most_rows)
      fail(warp, step, lane, "the call stack overflows, %u calls deep", place.depth);
    warp.park({program.steps + callee->entry, group, warp.enter(*callee, group, place), {}, {}});
    warp.banks[0] = reinterpret_cast<char*>(&warp.registers[caller.registers]);  // may have moved
    warp.leave(group);
    lanes &= ~group;
  }
  warp.check_slice();
}

void return_(Warp& warp, const Step&, Mask lanes) {
  Frame& frame = warp.frames[warp.frame];
  warp.park({frame.resume, lanes, frame.caller, Path::ready, {}});
  if (!(frame.lanes &= ~lanes)) warp.free_frames.push_back(warp.frame);
  warp.leave(lanes);
}

// Notes an address and the value that a volatile or atomic access found there. Bit 0 of `offset`
// is clear for a counter that only goes up, which is no sign of waiting unless it stands still.
// Bit 1 is set if a loop watches the address.
template <bool Shared>
void poll(Warp& warp, const Step& step, Mask lanes) {
  const Row *address = warp.row(step.operands[0]), &value = *warp.row(step.operands[1]);
  u32 sum = 0;
  for (u32 lane = 0; lane < warp_size; ++lane)
    sum += (address[0][lane] * 0x9e3779b1 + value[lane]) & -u32((lanes & lane_bits[lane]) != 0);
  warp.polls.seen = (warp.polls.seen * 0x9e3779b97f4a7c15 + sum) << 1 | 1;
  const bool global = !Shared && address[1][lowest(lanes)] != shared_window;
  warp.polls.suspect |= step.offset & 1;
  warp.polls.global |= global;
  warp.launch->waiting.polled |= global && step.offset & 2;
}

void fence(Warp& warp, const Step&, Mask) {
  warp.timeline.drain();
  warp.polls.suspect = warp.polls.global = true;
}

void sleep(Warp& warp, const Step& step, Mask lanes) {
  warp.slept += (*warp.row(step.operands[0]))[lowest(lanes)];
  warp.polls.suspect = warp.polls.global = true;
}

const Operations operations{{
    {"nothing", [](Warp&, const Step&, Mask) {}},
    {"branch", branch},
    {"branch_indexed", branch_indexed},
    {"enter_loop", enter_loop},
    {"loop", loop},
    {"enter_wait", [](Warp& warp, const Step&, Mask) { warp.launch->waiting.moved = true; }},
    {"wait", wait},
    {"call", call},
    {"return", return_},
    {"exit", [](Warp& warp, const Step&, Mask lanes) { warp.exit(lanes); }},
    {"poll.generic", poll<false>},
    {"poll.shared", poll<true>},
    {"fence", fence},
    {"drain", [](Warp& warp, const Step&, Mask) { warp.timeline.drain(); }},
    {"sleep", sleep},
    {"trap", [](Warp& warp, const Step& step, Mask lanes) {
       fail(warp, step, lowest(lanes), "the thread executed a trap");
     }},
    {"refuse", [](Warp& warp, const Step& step, Mask lanes) {
       throw report(warp, step, lowest(lanes), Report::refused);
     }},
}};

}  // namespace
}  // namespace gridloom

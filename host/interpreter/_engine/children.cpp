// The device runtime: launching, waiting, streams, events and each thread's last error.
// The operands are the result and the arguments.
#include <algorithm>
#include <cstdio>
#include <utility>

#include "family.h"
#include "lanewise.h"
#include "memory.h"

namespace gridloom {
namespace {

enum Error : u32 { success = 0, invalid_value = 1, invalid_configuration = 9 };
enum Stream : u64 { tail_stream = 3, detached_stream = 4, first_handle = 16 };

constexpr u32 most_grid[] = {~0u >> 1, 65535, 65535}, most_block[] = {1024, 1024, 64};
constexpr u32 most_shared = 232448;

// One thread's call.
struct Call {
  Warp& warp;
  const Step& step;
  u32 lane;

  const Row* rows(u32 argument) const { return warp.row(step.operands[1 + argument]); }
  u32 word(u32 argument, u32 row = 0) const { return rows(argument)[row][lane]; }
  u64 pointer(u32 argument) const { return wide(rows(argument), lane); }
  Family& family() const { return *warp.launch->family; }

  // All of a block's streams are one, so a handle need only tell whose it is.
  u64 handle() const { return first_handle + family().number_of(*warp.block); }
  void check_handle(u64 given) const {
    if (given > detached_stream && given != handle())
      fail(warp, step, lane, "a stream or an event can be used only by the block that created it");
  }

  u32 error(Error code) const { return warp.last_errors[lane] = code; }
};

// Moves a warp's clock to when all that it has issued is done, and then by some trips to memory.
void settle(Warp& warp, u32 trips) {
  const Request& request = warp.launch->request;
  Timeline& timeline = warp.timeline;
  timeline.drain();
  if (request.machine) timeline.clock = std::max(timeline.clock, warp.cursor.issued);
  timeline.clock += trips * u64(request.latencies.memory);
}

// The warps of a block run one after another here, so a row takes no earlier cycle than the last.
void record(Warp& warp, Spawn::Kind kind, u32 grid) {
  std::vector<Spawn>& spawns = warp.block->children.spawns;
  u32 cycle = std::min<u64>(warp.timeline.clock, ~0u);
  spawns.push_back({0, std::max(cycle, spawns.empty() ? 0 : spawns.back().cycle), kind, grid});
}

u64 take_buffer(const Call& call) {
  const Request& request = call.warp.launch->request;
  const Launchable *first = request.launchable, *last = first + request.launchable_count;
  const Launchable* kernel = std::find_if(
      first, last, [&](const Launchable& one) { return one.address == call.pointer(0); });
  if (kernel == last)
    fail(call.warp, call.step, call.lane, "launch of 0x%llx, which is no kernel",
         (unsigned long long)call.pointer(0));

  Children& children = call.warp.block->children;
  if (children.free_buffers.empty()) {
    if (children.buffers.size() >= ParameterBuffer::span / 8)
      fail(call.warp, call.step, call.lane, "the block has %zu launches under construction",
           children.buffers.size());
    children.free_buffers.push_back(children.buffers.size());
    children.buffers.emplace_back();
  }
  u32 slot = children.free_buffers.back();
  children.free_buffers.pop_back();
  children.buffers[slot] = {true,
                            u32(kernel - first),
                            {call.word(1, 0), call.word(1, 1), call.word(1, 2)},
                            {call.word(2, 0), call.word(2, 1), call.word(2, 2)},
                            call.word(3),
                            std::vector<u8>(kernel->argument_bytes)};
  return generic(buffer_window, slot * ParameterBuffer::span);
}

// Why CUDA would refuse a launch, or null.
const char* objection(const ParameterBuffer& buffer, const Launchable& kernel) {
  for (u32 axis = 0; axis < 3; ++axis) {
    if (!buffer.grid[axis]) return "its grid is empty";
    if (!buffer.block[axis]) return "its block is empty";
    if (buffer.grid[axis] > most_grid[axis]) return "its grid is too large";
    if (buffer.block[axis] > most_block[axis]) return "its block is too large";
  }
  if (buffer.block[0] * buffer.block[1] * buffer.block[2] > kernel.most_threads)
    return "its block is too large";
  if (u64(buffer.dynamic_shared) + kernel.program.static_shared > most_shared)
    return "it takes too much shared memory";
  return nullptr;
}

void warn(const Call& call, const char* why) {
  Report warning = report(call.warp, call.step, call.lane, Report::warning);
  if (std::exchange(call.warp.launch->program.steps[warning.step].warned, true)) return;
  std::snprintf(warning.text, sizeof warning.text, "a launch does nothing, because %s", why);
  call.family().reports.push_back(warning);
}

void check_limits(const Call& call, const Grid& grid) {
  const Family& family = call.family();
  auto check = [&](bool holds, const char* before, u32 limit, const char* after) {
    if (!holds) fail(call.warp, call.step, call.lane, "%s %u %s", before, limit, after);
  };
  const u64 blocks = family.blocks + u64(grid.grid[0]) * grid.grid[1] * grid.grid[2];
  check(grid.depth <= Family::most_depth, "launches from the device nest more than",
        Family::most_depth, "deep; does the recursion end?");
  check(family.grids.size() <= Family::most_grids, "the host's launch leads to more than",
        Family::most_grids, "launches from the device; do they end?");
  check(blocks <= Family::most_blocks, "the host's launch and its descendants have more than",
        Family::most_blocks, "blocks");
  check(family.held_arguments <= Family::most_arguments, "the grids that wait to start hold over",
        Family::most_arguments >> 20, "MiB of arguments");
}

u32 launch(const Call& call) {
  Block& block = *call.warp.block;
  Children& children = block.children;
  const u64 address = call.pointer(0), stream = call.pointer(1);
  const u32 slot = u32(address) / ParameterBuffer::span;
  if (address != generic(buffer_window, slot * ParameterBuffer::span) ||
      slot >= children.buffers.size() || !children.buffers[slot].taken)
    fail(call.warp, call.step, call.lane, "launch with 0x%llx, which is no parameter buffer",
         (unsigned long long)address);
  call.check_handle(stream);
  ParameterBuffer buffer = std::exchange(children.buffers[slot], {});
  children.free_buffers.push_back(slot);
  if (const char* why = objection(buffer, block.launch->request.launchable[buffer.kernel]))
    return warn(call, why), call.error(invalid_configuration);

  const Spawn::Kind kind = stream == tail_stream       ? Spawn::tail
                           : stream == detached_stream ? Spawn::detached
                                                       : Spawn::ordered;
  const u32 depth = call.family().grids[block.launch->number].depth + (kind != Spawn::tail);
  Grid grid{buffer.kernel, {}, {}, buffer.dynamic_shared, depth};
  std::copy_n(buffer.grid, 3, grid.grid);
  std::copy_n(buffer.block, 3, grid.block);
  check_limits(call, grid);
  u32 number = call.family().add(block, kind, grid, std::move(buffer.bytes));
  if (kind != Spawn::tail) children.open.push_back(number);
  record(call.warp, kind, number);
  return success;
}

// The step is not counted, and its lanes come back to it until the children are complete.
void wait(Warp& warp, const Step& step, Mask) {
  Family& family = *warp.launch->family;
  Children& children = warp.block->children;
  const bool had_children = !children.open.empty();
  while (!children.open.empty() && family.is_complete(children.open.back()))
    children.open.pop_back();
  if (!children.open.empty()) {
    ++family.waits;
    warp.next = &step;
    warp.polls.global = true;
    return warp.yield();
  }
  settle(warp, 1);
  if (had_children) record(warp, Spawn::wait, 0);
  if (!children.spawns.empty())
    warp.timeline.clock = std::max<u64>(warp.timeline.clock, children.spawns.back().cycle);
}

u32 create(const Call& call) {
  u64 address = call.pointer(0), handle = call.handle();
  if (!address) return call.error(invalid_value);
  Traffic traffic(call.warp, call.step);
  for (u32 half = 0; half < 2; ++half) {
    u32 word = handle >> 32 * half;
    u8* bytes = checked_bytes(call.warp, call.step, call.lane, address + 4 * half, 4, use_write);
    std::memcpy(bytes, &word, 4);
  }
  traffic.add(site_of(call.warp, call.step).writes, use_write, address, 8);
  return success;
}

template <u32 Handles>
u32 use_handles(const Call& call) {
  for (u32 argument = 0; argument < Handles; ++argument) call.check_handle(call.pointer(argument));
  return success;
}

u32 peek_at_error(const Call& call) { return call.warp.last_errors[call.lane]; }
u32 take_error(const Call& call) { return std::exchange(call.warp.last_errors[call.lane], 0); }

// A function that the threads call in turn, after their warp's `Trips` to memory.
template <auto function, u32 Trips = 0>
void each(Warp& warp, const Step& step, Mask lanes) {
  if (Trips) settle(warp, Trips);
  for (u32 lane : Lanes{lanes}) put(warp.row(step.operands[0]), lane, function({warp, step, lane}));
}

const Operations operations{{
    {"__cudaCDP2GetParameterBufferV2", each<take_buffer, 1>},
    {"__cudaCDP2LaunchDeviceV2", each<launch, 1>},
    {"__cudaCDP2GetLastError", each<take_error>},
    {"__cudaCDP2PeekAtLastError", each<peek_at_error>},
    {"__cudaCDP2StreamCreateWithFlags", each<create>},
    {"__cudaCDP2EventCreateWithFlags", each<create>},
    {"__cudaCDP2StreamDestroy", each<use_handles<1>>},
    {"__cudaCDP2EventDestroy", each<use_handles<1>>},
    {"__cudaCDP2EventRecord", each<use_handles<2>>},
    {"__cudaCDP2EventRecordWithFlags", each<use_handles<2>>},
    {"__cudaCDP2StreamWaitEvent", each<use_handles<2>>},
    {"wait_for_children", wait},
}};

}  // namespace
}  // namespace gridloom

// What surrounds gridloom_gpu: a reader of its trace, and the timing of the host link.
//
// The bytes are moved by host.gpu_driver.HostLink, for which a run pauses after each event.
#pragma once

#include <cstring>
#include <deque>

#include "../sharing.h"
#include "attempts.h"
#include "design.h"

struct Block {  // _descendants.py has these three.
  uint32_t launch, x, y, z;
};
struct DeviceBlock {
  Block block;
  uint32_t sm;
  int64_t start, end;
};
struct TracedSpawn {
  Block block;
  uint32_t kind, command;
  int64_t taken, resumed;
};

class Surroundings : public AttemptLog {
 public:
  std::deque<int64_t> events;  // Twice the number of a step that started, or one more if it ended.
  // What the blocks launch is known only from the run, so it has logs of its own, which grow.
  std::deque<DeviceBlock> device_blocks;
  std::deque<TracedSpawn> spawns;

  Surroundings(Design& design, const Work& work)
      : AttemptLog(work), running_(1 << 16), started_(work.launch_count) {
    SET(transfer_ready, 1), SET(transferred_valid, 0), SET(transferred_tag, 0);
  }

  bool is_offered(Design& design) const { return GET(transfer_valid); }
  bool needs_host() const { return !events.empty(); }
  int64_t next_event() const {
    return !returning_.empty() ? 0 : moving_.empty() ? NEVER : moving_.top().first;
  }

  void drive(Design& design, int64_t now) {
    follow_trace(design, now - 1);
    if (GET(transfer_valid)) {
      uint32_t launch = GET(transfer_launch);
      bool known = launch >= work_.first_transfer && launch < work_.launch_count;
      moving_.push({now + (known ? work_.cycles[work_.first_block[launch]] : 2), GET(transfer_tag)});
    }
    for (; !moving_.empty() && moving_.top().first <= now; moving_.pop()) {
      returning_.push_back(moving_.top().second);
      LogRow* row = end(returning_.back(), now).row;
      if (row && row->block != NO_BLOCK) events.push_back(2 * int64_t(row->launch) + 1);
    }
    SET(transferred_valid, !returning_.empty());
    if (returning_.empty()) return;
    SET(transferred_tag, returning_.front());
    if (GET(transferred_ready)) returning_.pop_front();
  }

 private:
  static constexpr uint32_t DEVICE_LAUNCH = 1u << 31, WAIT = 3;  // host.compiler, spec.nesting
  struct Running {
    Block block;
    LogRow* row;  // Null for a block of a device grid.
    int64_t* end;
    std::vector<TracedSpawn*> waits;
  };

  void follow_trace(Design& design, int64_t then) {
#ifdef GRIDLOOM_LAUNCHER
    follow_launcher(design, then);
#endif
    bool speculative = false;
#ifdef GRIDLOOM_SEER
    speculative = GET(trace_speculative);
    if (GET(trace_commit)) note_commit(then);
    if (GET(trace_squash_valid)) note_squash(GET(trace_squash_tag), then);
    if (GET(trace_predicted_valid)) predictions.push_back({GET(trace_predicted_counter), then});
#endif
    if (GET(trace_valid) && !log_is_full()) {
      Block block{GET(trace_launch), GET(trace_x), GET(trace_y), GET(trace_z)};
      running_[GET(trace_tag)] = begin(block, GET(trace_tag), GET(trace_sm), speculative, then);
    }
    for (int sm = 0; sm < GRIDLOOM_SMS; sm++) {
      if (!(BYTES(trace_ended)[sm / 8] >> sm % 8 & 1)) continue;
      uint16_t tag;
      std::memcpy(&tag, BYTES(trace_ended_tags) + sm * sizeof tag, sizeof tag);
      end(tag, then);
    }
    if (GET(trace_retired)) retired++, last_retirement = then;
  }

#ifdef GRIDLOOM_LAUNCHER
  void follow_launcher(Design& design, int64_t then) {
    if (GET(trace_spawn_valid)) {
      Running& asker = running_[GET(trace_spawn_tag)];
      bool waits = GET(trace_spawn_kind) == WAIT;
      spawns.push_back(
          {asker.block, GET(trace_spawn_kind), GET(trace_spawn_command), then, waits ? -1 : then});
      if (waits) asker.waits.push_back(&spawns.back());
    }
    if (!GET(trace_resume_valid)) return;
    auto& waits = running_[GET(trace_resume_tag)].waits;
    for (TracedSpawn* wait : waits) wait->resumed = then;
    waits.clear();
  }
#endif

  Running begin(Block block, uint32_t tag, uint32_t sm, bool speculative, int64_t cycle) {
    if (block.launch & DEVICE_LAUNCH) {
      device_blocks.push_back({block, sm, cycle, cycle});
      return {block, nullptr, &device_blocks.back().end, {}};
    }
    LogRow& row = row_of(tag, as_row(block.launch, block.x, block.y, block.z, sm, cycle), speculative);
    if (row.block != NO_BLOCK && !started_[row.launch]) {
      started_[row.launch] = true;
      events.push_back(2 * int64_t(row.launch));
    }
    return {block, &row, &row.end, {}};
  }

  Running& end(uint32_t tag, int64_t cycle) {
    if (running_[tag].end) *running_[tag].end = cycle;
    return running_[tag];
  }

  std::vector<Running> running_;  // By tag.
  std::vector<bool> started_;
  MinHeap<std::pair<int64_t, uint32_t>> moving_;  // Each transfer's end and tag.
  std::deque<uint32_t> returning_;
};

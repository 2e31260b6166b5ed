// What surrounds gridloom_scheduler: SMs that take each block at once, and offer to retire it when
// it has had its cycles. They share one retire port, which serves the earliest end first, and then
// the earliest dispatch.
//
// A block that spawns runs in pieces. After each but the last it stands in line for the one spawn
// port, and takes no share of its SM. It goes on in the cycle after the scheduler has taken a
// launch, or has answered a wait. A block that starts early runs in two: see early_blocks.h.
#pragma once

#include <deque>
#include <utility>

#include "../sharing.h"
#include "design.h"
#include "early_blocks.h"

class Surroundings : public AttemptLog {
 public:
  Surroundings(Design& design, const Work& work) : AttemptLog(work) {
    SET(dispatch_ready, 1), SET(retire_valid, 0), SET(retire_status, 0);
#ifdef GRIDLOOM_LAUNCHER
    SET(spawn_valid, 0), SET(spawn_tag, 0), SET(spawn_kind, 0), SET(spawn_command, 0);
#endif
#ifdef GRIDLOOM_SEER
    SET(squash_valid, 0), SET(squash_tag, 0);
#endif
  }

  bool is_offered(Design& design) const {
#ifdef GRIDLOOM_LAUNCHER
    if (GET(resume_valid) || !asking_.empty() || !resuming_.empty()) return true;
#endif
#ifdef GRIDLOOM_SEER
    if (GET(commit) || GET(predicted_valid) || !early_.squashed.empty()) return true;
#endif
    return GET(dispatch_valid);
  }
  bool needs_host() const { return false; }
  int64_t next_event() const { return ended_.empty() ? running_.next_end() : ended_.top().first; }

  void drive(Design& design, int64_t now) {
    running_.take_ends(now, [&](uint64_t block, size_t, int64_t end) { end_piece(block, end); });
#ifdef GRIDLOOM_LAUNCHER
    drive_spawns(design, now);
#endif
#ifdef GRIDLOOM_SEER
    drive_speculation(design, now);
#endif
    if (GET(dispatch_valid) && !log_is_full()) start(design, now);
    SET(retire_valid, !ended_.empty());
    if (ended_.empty()) return;
    SET(retire_tag, uint32_t(ended_.top().second));
    if (GET(retire_ready)) {
      release(uint32_t(ended_.top().second));
      ended_.pop();
      retired++;
      last_retirement = now;
    }
  }

 private:
#ifdef GRIDLOOM_GIVEN
  // Blocks are known by their tags here, so two under one would end in each other's place.
  bool claim(Design& design, uint32_t tag) {
    if (tag >= taken_.size()) taken_.resize(tag + 1);
    if (taken_[tag])
      design.fault = "it dispatched a block under tag " + std::to_string(tag) + ", which is in use";
    return taken_[tag] = true, design.fault.empty();
  }
  void release(uint32_t tag) { taken_[tag] = false; }
  std::vector<bool> taken_;
#else
  bool claim(Design&, uint32_t) { return true; }
  void release(uint32_t) {}
#endif

  void start(Design& design, int64_t now) {
    const LogRow dispatch = as_row(GET(dispatch_launch), GET(dispatch_x), GET(dispatch_y),
                                   GET(dispatch_z), GET(dispatch_sm), now);
#ifdef GRIDLOOM_SEER
    LogRow& row = row_of(GET(dispatch_tag), dispatch, GET(dispatch_speculative));
#else
    LogRow& row = add_row(dispatch);
#endif
    if (!claim(design, GET(dispatch_tag))) return;
    uint64_t block = uint64_t(&row - work_.log) << 32 | GET(dispatch_tag);
    bool known = row.block != NO_BLOCK;
    int64_t number = known ? work_.first_block[row.launch] + row.block : 0;
    uint32_t cycles = known ? work_.cycles[number] : 1, share = known ? work_.shares[number] : 0;
    bool is_transfer = row.launch >= work_.first_transfer && row.launch < work_.first_device;
    uint32_t sm = is_transfer ? 0 : 1 + row.sm;
    row.end = now + cycles;
#ifdef GRIDLOOM_LAUNCHER
    if (uint32_t(block) >= scripts_.size()) scripts_.resize(uint32_t(block) + 1);
    Script& script = scripts_[uint32_t(block)] = {block, sm, cycles, share};
#endif
#ifdef GRIDLOOM_SEER
    if (known && GET(dispatch_speculative))
      return early_.start(attempts.back(), number, {block, sm, cycles, share});
#endif
#ifdef GRIDLOOM_LAUNCHER
    if (known && work_.first_spawn) {
      script.next = work_.spawns + work_.first_spawn[number];
      script.last = work_.spawns + work_.first_spawn[number + 1];
    }
    start_piece(script, 0, now);
#else
    running_.start(sm, now, cycles, share, block);
#endif
  }

  void end_piece(uint64_t block, int64_t end) {
#ifdef GRIDLOOM_LAUNCHER
    if (Script& script = scripts_[uint32_t(block)]; script.next != script.last) {
      script.next->asked = end;
      return asking_.push_back(uint32_t(block));
    }
#endif
    LogRow& row = work_.log[block >> 32];
#ifdef GRIDLOOM_SEER
    if (early_.holds(uint32_t(block), end)) return;
    if (row.block != NO_BLOCK) early_.end(work_.first_block[row.launch] + row.block);
#endif
    row.end = end;
    ended_.push({end, block});
  }

  SharedSms running_;  // A block is its log row above its tag. Transfers have an "SM" apart.
  MinHeap<std::pair<int64_t, uint64_t>> ended_;

#ifdef GRIDLOOM_SEER
  void drive_speculation(Design& design, int64_t now) {
    if (GET(predicted_valid)) predictions.push_back({GET(predicted_counter), now});
    if (GET(commit)) note_commit(now), early_.commit();
    early_.settle(now);

    SET(squash_valid, !early_.squashed.empty());
    if (early_.squashed.empty()) return;
    SET(squash_tag, early_.squashed.front());
    if (!GET(squash_ready)) return;
    note_squash(early_.squashed.front(), now);
    release(early_.squashed.front());
    early_.squashed.pop_front();
  }

  EarlyBlocks early_{work_, running_};
#endif

#ifdef GRIDLOOM_LAUNCHER
  static constexpr uint32_t WAIT = 3;  // spec.nesting.Spawn

  struct Script {  // A running block, and the spawns that it has not got past.
    uint64_t block;
    uint32_t sm, cycles, share;
    SpawnRow *next = nullptr, *last = nullptr;
    bool waiting = false;
  };

  void start_piece(const Script& script, uint32_t done, int64_t now) {
    uint32_t goal = script.next != script.last ? script.next->cycle : script.cycles;
    if (goal == done) end_piece(script.block, now);
    else running_.start(script.sm, now, goal - done, script.share, script.block);
  }

  // This comes before the cycle's dispatch, because a tag may spawn only from the cycle after that.
  void drive_spawns(Design& design, int64_t now) {
    for (uint32_t tag : resuming_) {
      SpawnRow& passed = *scripts_[tag].next++;
      passed.resumed = now;
      start_piece(scripts_[tag], passed.cycle, now);
    }
    resuming_.clear();
    // A resumption of a block that does not wait is left for the hardware's benches to find.
    if (uint32_t tag = GET(resume_tag); GET(resume_valid) && tag < scripts_.size())
      if (std::exchange(scripts_[tag].waiting, false)) resuming_.push_back(tag);

    SET(spawn_valid, !asking_.empty());
    if (asking_.empty()) return;
    const uint32_t tag = asking_.front();
    SpawnRow& spawn = *scripts_[tag].next;
    SET(spawn_tag, tag), SET(spawn_kind, spawn.kind), SET(spawn_command, spawn.command);
    if (!GET(spawn_ready)) return;
    asking_.pop_front();
    spawn.taken = now;
    if (spawn.kind == WAIT) scripts_[tag].waiting = true;
    else resuming_.push_back(tag);
  }

  std::vector<Script> scripts_;  // By tag, which is also what the next two hold.
  std::deque<uint32_t> asking_;
  std::vector<uint32_t> resuming_;
#endif
};

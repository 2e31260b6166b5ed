// Timed blocks that were dispatched speculatively.
//
// Each runs up to its first store and stands there, with no share of its SM. It is doomed if a block
// whose output it really reads had not ended when it started, and is squashed once the first of those
// has. Any other goes on from the commit.
#pragma once

#include <deque>
#include <unordered_map>
#include <vector>

#include "../sharing.h"
#include "attempts.h"

class EarlyBlocks {
 public:
  struct Job {
    uint64_t block;  // As `SharedSms` knows it: its log row above its tag.
    uint32_t sm, cycles, share;
  };
  std::deque<uint32_t> squashed;  // Tags, in line for the one port.

  EarlyBlocks(const Work& work, SharedSms& running) : work_(work), running_(running) {
    if (work.first_store) has_ended_.resize(work.first_block[work.launch_count]);
  }

  void start(Attempt& attempt, int64_t number, Job job) {
    const uint32_t tag = uint32_t(job.block), head = work_.first_store ? work_.first_store[number] : 0;
    if (tag >= blocks_.size()) blocks_.resize(tag + 1);
    Early& early = blocks_[tag] = {&attempt, {job.block, job.sm, job.cycles - head, job.share}};
    episode_.push_back(tag);
    if (work_.first_store)
      for (int64_t at = work_.first_real[number]; at < work_.first_real[number + 1]; at++)
        if (uint32_t parent = work_.real[at]; !has_ended_[parent])
          early.doomed = true, readers_[parent].push_back(tag);
    if (head) running_.start(job.sm, attempt.start, head, job.share, job.block);
    else attempt.held = attempt.start;
  }

  // Whether a piece that has just ended was an early block's, up to its first store.
  bool holds(uint32_t tag, int64_t cycle) {
    if (tag >= blocks_.size() || !blocks_[tag].attempt) return false;
    blocks_[tag].attempt->held = cycle;
    changed_.push_back(tag);
    return true;
  }

  void end(int64_t number) {
    if (!work_.first_store) return;
    has_ended_[number] = true;
    if (auto readers = readers_.extract(number))
      for (uint32_t tag : readers.mapped()) blocks_[tag].struck = true, changed_.push_back(tag);
  }

  void commit() {
    changed_.insert(changed_.end(), episode_.begin(), episode_.end());
    episode_.clear();
  }

  // After all of a cycle's ends and its commit.
  void settle(int64_t now) {
    for (uint32_t tag : changed_) {
      auto& [attempt, rest, doomed, struck] = blocks_[tag];
      if (!attempt || attempt->held < 0 || !(doomed ? struck : attempt->commit >= 0)) continue;
      if (doomed) squashed.push_back(tag);
      else running_.start(rest.sm, now, rest.cycles, rest.share, rest.block);
      attempt = nullptr;
    }
    changed_.clear();
  }

 private:
  struct Early {
    Attempt* attempt = nullptr;  // Until it goes on or is squashed.
    Job rest;
    bool doomed = false, struck = false;
  };

  const Work& work_;
  SharedSms& running_;
  std::vector<Early> blocks_;  // By tag, which is also what the next three hold.
  std::vector<uint32_t> episode_, changed_;
  std::unordered_map<int64_t, std::vector<uint32_t>> readers_;  // By a block that has not ended.
  std::vector<bool> has_ended_;
};

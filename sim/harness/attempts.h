// The log of a scheduler that may have SEER. A squashed block's row is that of its reissue.
#pragma once

#include <deque>
#include <utility>
#include <vector>

#include "work.h"

struct Attempt {  // spec.speculation.ATTEMPT
  uint32_t launch, block, sm;
  int64_t start, commit = -1, squash = -1, held = -1;
};
struct Prediction {  // _speculation.py
  int64_t counter, cycle;
};

class AttemptLog : public Log {
 public:
  std::deque<Attempt> attempts;
  std::deque<Prediction> predictions;

  using Log::Log;

 protected:
  // Anything but a squashed block's own reissue gets a new row, for the checker to report.
  LogRow& row_of(uint32_t tag, LogRow dispatch, bool speculative) {
    if (tag >= holders_.size()) holders_.resize(tag + 1);
    auto [row, attempt] = holders_[tag];
    bool again = attempt && attempt->squash >= 0 && row->launch == dispatch.launch &&
                 row->block == dispatch.block;
    row = again ? &(*row = dispatch) : &add_row(dispatch);
    if (speculative) attempts.push_back({row->launch, row->block, row->sm, row->start});
    holders_[tag] = {row, speculative ? &attempts.back() : nullptr};
    return *row;
  }

  void note_commit(int64_t cycle) {
    for (; committed_ < attempts.size(); committed_++) attempts[committed_].commit = cycle;
  }

  // The scheduler reports a squash of any other block itself.
  void note_squash(uint32_t tag, int64_t cycle) {
    if (tag < holders_.size() && holders_[tag].second) holders_[tag].second->squash = cycle;
  }

 private:
  std::vector<std::pair<LogRow*, Attempt*>> holders_;  // By tag.
  size_t committed_ = 0;
};

// Which of a block's parents need a counter.
//
// Launches complete in order, so a parent needs none if its launch must have completed by the time
// that the block starts. Nor does one that another of the block's parents waits for.
#pragma once

#include <deque>
#include <unordered_map>

#include "lists.h"

struct Row {  // A step of the plan: its first node, its grid, and its place in the program.
  int64_t node, size, x, y, reach, step;
  int64_t guess, known_end;  // Whether SEER guesses, and where its known edges end among all.
};

// Blocks and transfers are *tasks*, and are numbered row by row.
class Parents {
 public:
  struct Launch {
    int64_t overlap;
    Lists<uint32_t> parents;
    std::vector<int32_t> done;  // For each block, the latest row that is complete when it starts.
  };

  Parents(const Row* rows, int64_t count, int64_t nodes, const int64_t* child_start,
          const uint32_t* children)
      : rows_(rows), first_(count + 1), task_(nodes, JOIN), latest_(nodes, -1), start_(nodes + 2) {
    for (int64_t row = 0; row < count; row++) {
      first_[row + 1] = first_[row] + rows[row].size;
      for (int64_t n = 0; n < rows[row].size; n++) task_[rows[row].node + n] = first_[row] + n;
      row_of_.resize(first_[row + 1], row);
    }
    seen_.resize(row_of_.size(), JOIN);
    parents_.resize(child_start[nodes]);
    for (size_t edge = 0; edge < parents_.size(); edge++) start_[children[edge] + 2]++;
    for (int64_t node = 0; node < nodes; node++) start_[node + 2] += start_[node + 1];
    for (int64_t node = 0; node < nodes; node++)
      for (int64_t edge = child_start[node]; edge < child_start[node + 1]; edge++)
        parents_[start_[children[edge] + 1]++] = node;
    for (int64_t node = 0; node < nodes; node++)
      if (task_[node] != JOIN) latest_[node] = rows[row_of_[task_[node]]].step;
    for (int64_t node = 0; node < nodes; node++)
      for (int64_t edge = start_[node]; task_[node] == JOIN && edge < start_[node + 1]; edge++)
        latest_[node] = std::max(latest_[node], latest_[parents_[edge]]);
  }

  int32_t row_of(uint32_t task) const { return row_of_[task]; }
  uint32_t first(int64_t row) const { return first_[row]; }

  // The next row. A block that is `done` with the row before it waits for its launch to lead.
  const Launch& next() {
    const Row& row = rows_[++row_];
    if (recent_.size() > WIDEST_WINDOW) recent_.pop_front();
    earliest_step_ = INT64_MAX;
    for (int64_t back = 1; back <= row.reach; back++)
      earliest_step_ = std::min(earliest_step_, rows_[row_ - back].step);
    joins_.clear();

    // Neighbours with the same parents, as behind one join, share what was gathered.
    std::deque<Near> gathered;
    std::vector<Near*> near(row.reach ? row.size : 0);
    for (size_t block = 0; block < near.size(); block++) {
      const int64_t* at = &start_[row.node + block];
      const auto edge = parents_.begin();
      if (!block || !std::equal(edge + at[-1], edge + at[0], edge + at[0], edge + at[1]))
        gathered.push_back(gather(row.node + block));
      (near[block] = &gathered.back())->blocks++;
    }
    Launch launch{overlap_of(gathered)};
    for (int64_t block = 0; block < row.size; block++) {
      int32_t done = row_ - launch.overlap - 1;
      if (launch.overlap && near[block]->crowded == row_ - 1) done = row_ - 1;
      else if (launch.overlap) done = thin(near[block]->tasks, first_[row_] + block, done, launch);
      launch.done.push_back(done);
      launch.parents.close();
    }
    return recent_.emplace_back(std::move(launch));
  }

 private:
  static constexpr uint32_t JOIN = UINT32_MAX;
  static constexpr size_t MOST_PARENTS = 255, WIDEST_WINDOW = 32;
  static constexpr int64_t FEW_EDGES = 64, SEARCH = 4096;

  // A node's parents within the window, latest first. Those up to row `crowded` were too many.
  struct Near {
    std::vector<uint32_t> tasks;
    int64_t crowded = -1, blocks = 0;
  };

  Near gather(uint32_t root) {
    std::vector<uint32_t> stack{root};
    for (;;) {
      const uint32_t node = stack.back();
      const size_t depth = stack.size();
      if (node != root && joins_.count(node)) {
        stack.pop_back();
        continue;
      }
      Near near;
      for (int64_t edge = start_[node]; edge < start_[node + 1]; edge++) {
        const uint32_t parent = parents_[edge], task = task_[parent];
        if (latest_[parent] < earliest_step_) continue;
        if (task != JOIN) {
          if (task < first_[row_] && task >= first_[row_ - rows_[row_].reach])
            near.tasks.push_back(task);
        } else if (const auto known = joins_.find(parent); known != joins_.end()) {
          const Near& behind = known->second;
          near.tasks.insert(near.tasks.end(), behind.tasks.begin(), behind.tasks.end());
          near.crowded = std::max(near.crowded, behind.crowded);
        } else {
          stack.push_back(parent);
        }
      }
      if (stack.size() > depth) continue;
      auto& tasks = near.tasks;
      std::sort(tasks.begin(), tasks.end(), std::greater<>());
      tasks.erase(std::unique(tasks.begin(), tasks.end()), tasks.end());
      if (tasks.size() > MOST_PARENTS)
        near.crowded = std::max<int64_t>(near.crowded, row_of_[tasks[MOST_PARENTS]]);
      while (!tasks.empty() && row_of_[tasks.back()] <= near.crowded) tasks.pop_back();
      if (node == root) return near;
      joins_[node] = std::move(near);
    }
  }

  // The launch as a whole waits for one that it is fully connected to, unless counting is cheap,
  // and for one further back than the last that crowds any of its blocks.
  int64_t overlap_of(const std::deque<Near>& near) const {
    for (int64_t back = 1; back <= rows_[row_].reach; back++) {
      const int64_t other = row_ - back, size = rows_[other].size, blocks = rows_[row_].size;
      const bool costly = size > 1 && blocks > 1 && size * blocks > FEW_EDGES;
      int64_t crowded = 0, whole = 0;
      for (const Near& block : near) {
        const auto& tasks = block.tasks;
        const auto is_its = [&](uint32_t task) { return row_of_[task] == other; };
        if (block.crowded >= other) crowded += block.blocks;
        else if (costly && int64_t(tasks.size()) >= size)
          whole += block.blocks * (std::count_if(tasks.begin(), tasks.end(), is_its) == size);
      }
      if (crowded + whole == blocks || (crowded && back > 1 && any_at(near, other))) return back - 1;
    }
    return rows_[row_].reach;
  }

  static bool any_at(const std::deque<Near>& near, int64_t row) {
    return std::any_of(near.begin(), near.end(), [&](const Near& n) { return n.crowded == row; });
  }

  const Launch& launch_of(uint32_t task) const { return recent_.end()[row_of_[task] - row_]; }
  uint32_t block_of(uint32_t task) const { return task - first_[row_of_[task]]; }

  // Adds the parents that `child` needs to its launch, and gives its `done`.
  int32_t thin(std::vector<uint32_t> tasks, uint32_t child, int32_t done, Launch& launch) {
    for (uint32_t task : tasks) done = std::max(done, launch_of(task).done[block_of(task)]);
    while (!tasks.empty() && row_of_[tasks.back()] <= done) tasks.pop_back();
    int64_t budget = SEARCH;
    std::vector<uint32_t> stack;
    for (uint32_t task : tasks) {
      if (seen_[task] == child) continue;
      launch.parents.all.push_back(task);
      for (stack = {task}; !stack.empty() && budget > 0;) {
        const uint32_t above = stack.back();
        stack.pop_back();
        if (row_of_[above] <= row_of_[tasks.back()]) continue;
        const Lists<uint32_t>& lists = launch_of(above).parents;
        for (auto at = lists.begin(block_of(above)); at < lists.end(block_of(above)); at++, budget--)
          if (seen_[*at] != child) seen_[*at] = child, stack.push_back(*at);
      }
    }
    return done;
  }

  const Row* rows_;
  std::vector<uint32_t> first_, task_, seen_, parents_;
  std::vector<int32_t> row_of_, latest_;  // `latest_`: the latest step in or behind a node.
  std::vector<int64_t> start_;

  int64_t row_ = -1, earliest_step_ = 0;
  std::deque<Launch> recent_;
  std::unordered_map<uint32_t, Near> joins_;
};

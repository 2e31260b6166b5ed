// The order in which a family's grids run: each to its end, unless it waits, and then its children.
#include "family.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace gridloom {
namespace {

constexpr u64 effort_per_advance = 1 << 22;
constexpr u32 concurrent_grids = 128;  // as on an H100, besides the ancestors that wait
constexpr std::size_t few_boxes = 1 << 16;

auto key(const Box& box) {
  return std::tie(box.block, box.use, box.address, box.width, box.stride, box.rows, box.line);
}

}  // namespace

void Family::start(const Program& kernel, const Request& wanted) {
  // After an error or an interrupt, the launches that were under way are of no use.
  active_.clear();
  eligible_.clear();
  asked_.clear();
  printed.clear();
  boxes.clear();
  cycles.clear();
  work.clear();
  first_store.clear();
  spawns.clear();
  instructions = finished = waits = held_arguments = retired_ = charge_at_finish_ = 0;
  merged_boxes_ = 0;
  request_ = wanted;
  grids.assign(1, {});
  nodes_.assign(1, {});
  nodes_[0].open = 1;
  begin(0, kernel, wanted);
  blocks = active_.back()->blocks;
}

void Family::begin(u32 grid, const Program& kernel, const Request& wanted) {
  if (spares_.empty()) spares_.push_back(std::make_unique<Launch>());
  active_.push_back(std::move(spares_.back()));
  spares_.pop_back();
  active_.back()->start(*this, grid, kernel, wanted);
  active_.back()->beneath = eligible_.size();
}

bool Family::begin_eligible() {
  if (active_.empty() ? eligible_.empty() : !has_eligible_for(*active_.back())) return false;
  u32 number = eligible_.back();
  const Grid& grid = grids[number];
  if (active_.size() >= grid.depth + concurrent_grids) return false;
  eligible_.pop_back();

  const Launchable& kernel = request_.launchable[grid.kernel];
  const std::vector<u8> arguments = std::move(nodes_[number].arguments);
  held_arguments -= arguments.size();
  Request wanted = request_;
  std::copy_n(grid.grid, 3, wanted.grid);
  std::copy_n(grid.block, 3, wanted.block);
  wanted.dynamic_shared = grid.dynamic_shared;
  wanted.arguments = arguments.data();
  wanted.argument_bytes = arguments.size();
  wanted.costs = kernel.costs;
  const u32 threads = grid.block[0] * grid.block[1] * grid.block[2];
  wanted.room = request_.device_rooms[(threads - 1) / warp_size];
  begin(number, kernel.program, wanted);
  return true;
}

bool Family::advance() {
  pause_at_ = effort() + effort_per_advance;
  while (!active_.empty()) {
    Launch::Stop stop = active_.back()->advance();
    if (stop == Launch::paused) return false;
    active_.back()->waiting.other_grids_ran();
    eligible_.insert(eligible_.end(), asked_.rbegin(), asked_.rend());
    asked_.clear();
    if (stop == Launch::ended) {
      // A lone block can wait only for another grid, such as its child.
      const Launch& done = *active_.back();
      if ((done.blocks > 1 || grids.size() > 1) && done.waiting.has_waited()) {
        grids[done.number].needed = done.waiting.needed;
        grids[done.number].enough = done.waiting.enough;
      }
      close(active_.back()->number);
      spares_.push_back(std::move(active_.back()));
      active_.pop_back();
    } else if (stop == Launch::stalled) {
      // It may wait for any other grid, as for a lock. Those that have started go first.
      active_.back()->beneath = 0;
      active_.push_front(std::move(active_.back()));
      active_.pop_back();
    }
    if (stop == Launch::stalled || !begin_eligible())
      if (!active_.empty()) active_.back()->bind_arguments();
  }
  auto earlier = [](const Box& a, const Box& b) { return a.block < b.block; };
  if (grids.size() > 1)
    merge_boxes();
  else if (!std::is_sorted(boxes.begin(), boxes.end(), earlier))
    std::stable_sort(boxes.begin(), boxes.end(), earlier);
  return true;
}

u32 Family::add(Block& asker, Spawn::Kind kind, Grid grid, std::vector<u8> arguments) {
  const u32 number = grids.size(), parent = asker.launch->number;
  const u32 ancestor = parent ? nodes_[parent].ancestor : asker.number;
  held_arguments += arguments.size();
  grids.push_back(grid);
  nodes_.push_back(
      {blocks, parent, ancestor, 1, 0, 0, 0, kind == Spawn::tail, std::move(arguments)});
  blocks += u64(grid.grid[0]) * grid.grid[1] * grid.grid[2];

  Node& above = nodes_[parent];
  if (kind == Spawn::tail) {
    (above.last_tail ? nodes_[above.last_tail].follower : above.first_tail) = number;
    above.last_tail = number;
    return number;
  }
  ++above.open;
  u32 ahead = kind == Spawn::ordered ? std::exchange(asker.children.last_ordered, number) : 0;
  if (ahead && !is_complete(ahead))
    nodes_[ahead].follower = number;
  else
    asked_.push_back(number);
  return number;
}

void Family::close(u32 grid) {
  for (; !--nodes_[grid].open; grid = nodes_[grid].parent) {
    Node& node = nodes_[grid];
    if (u32 tail = node.first_tail) {
      node.first_tail = nodes_[tail].follower;
      node.open = 1;
      return eligible_.push_back(tail);
    }
    if (node.follower && !node.is_tail) eligible_.push_back(node.follower);
    if (!grid) return;
  }
}

void Family::retire(Block& block, u32 block_cycles, u32 block_work, u32 store_cycle) {
  const u32 grid = block.launch->number;
  ++retired_;
  // Descendants share one budget, so that launches without end use it up.
  if (!grid) ++finished, charge_at_finish_ = charge();
  if (!block.launch->recording) return;
  const u64 number = number_of(block);
  if (cycles.size() <= number)
    for (auto* times : {&cycles, &work, &first_store}) times->resize(number + 1);
  cycles[number] = block_cycles;
  work[number] = block_work;
  first_store[number] = store_cycle;
  block.footprint.finish(grid ? nodes_[grid].ancestor : number, boxes);
  if (grid && boxes.size() > 2 * merged_boxes_ + few_boxes) merge_boxes();
}

// Descendants often touch the same bytes again.
void Family::merge_boxes() {
  std::sort(boxes.begin(), boxes.end(), [](auto& a, auto& b) { return key(a) < key(b); });
  auto same = [](const Box& a, const Box& b) { return key(a) == key(b); };
  boxes.erase(std::unique(boxes.begin(), boxes.end(), same), boxes.end());
  merged_boxes_ = boxes.size();
}

}  // namespace gridloom

// Launches from the device in the list schedule of ideal.cpp. They take no time and no slots.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

// Blocks are named by their places, the device's after all of the host's nodes.
struct Nest {
  int64_t hosts, launches, places;
  const int64_t *size, *first_place;  // Of each launch. Only the device's places are in a row.
  const int64_t *spawn_begin, *spawn_end;  // Of each place.
  const int64_t *cycle, *kind, *child;     // Of each spawn.
};

// Which grids may start and which blocks go on, as others complete.
class Families {
 public:
  static constexpr int64_t ORDERED = 0, TAIL = 2, WAIT = 3, NONE = -1;  // spec.nesting.Spawn

  std::deque<uint32_t> ready;      // The device's blocks, and those that have waited; oldest first.
  std::vector<uint32_t> released;  // Blocks of the host whose children in the graph may count them.

  Families(const Nest& nest, const uint32_t* launch)
      : nest_(nest), launch_(launch), grids_(nest.launches), blocks_(nest.places) {
    for (int64_t grid = 0; grid < nest.launches; grid++) grids_[grid].left = nest.size[grid];
    for (int64_t place = 0; place < nest.places; place++) {
      blocks_[place].next = nest.spawn_begin[place];
      if (has_spawn(place)) grids_[launch[place]].spawns = true;
    }
  }

  bool has_spawn(uint32_t place) const { return blocks_[place].next < nest_.spawn_end[place]; }

  // The cycles from where a block stands to its next spawn, or to its end.
  int64_t piece(uint32_t place, int64_t cycles) const {
    const int64_t next = blocks_[place].next;
    const int64_t done = next > nest_.spawn_begin[place] ? nest_.cycle[next - 1] : 0;
    return (has_spawn(place) ? nest_.cycle[next] : cycles) - done;
  }

  // False if the block must wait.
  bool spawn(uint32_t place) {
    Block& block = blocks_[place];
    const int64_t kind = nest_.kind[block.next], number = nest_.child[block.next];
    block.next++;
    if (kind == WAIT) return !(block.waiting = block.owed);
    Grid &parent = grids_[launch_[place]], &child = grids_[number];
    child.parent = launch_[place];
    if (kind == TAIL) {
      (parent.first_tail == NONE ? parent.first_tail : grids_[parent.last_tail].next_tail) = number;
      parent.last_tail = number;
      return true;
    }
    child.owner = place, block.owed++, parent.children++;
    if (kind == ORDERED && block.last_ordered != NONE) grids_[block.last_ordered].follower = number;
    else admit(number);
    if (kind == ORDERED) block.last_ordered = number;
    return true;
  }

  void retire(uint32_t place) {
    int64_t number = launch_[place];
    Grid& grid = grids_[number];
    if (number < nest_.hosts) (grid.spawns ? grid.held : released).push_back(place);
    grid.left--;
    while (number != NONE && !grids_[number].left && !grids_[number].children)
      number = examine(number);
  }

 private:
  struct Grid {
    int64_t left, children = 0, parent = NONE, owner = NONE, follower = NONE;
    int64_t first_tail = NONE, last_tail = NONE, next_tail = NONE;
    bool spawns = false;
    std::vector<uint32_t> held;
  };
  struct Block {
    int64_t next, owed = 0, last_ordered = NONE;
    bool waiting = false;
  };

  void admit(int64_t number) {
    for (int64_t n = 0; n < nest_.size[number]; n++) ready.push_back(nest_.first_place[number] + n);
  }

  // A grid without blocks or children starts its next tail, or is complete and gives its parent.
  int64_t examine(int64_t number) {
    Grid& grid = grids_[number];
    if (const int64_t tail = grid.first_tail; tail != NONE) {
      grid.first_tail = grids_[tail].next_tail, grid.children++;
      admit(tail);
      return NONE;
    }
    released.insert(released.end(), grid.held.begin(), grid.held.end());
    if (grid.follower != NONE) admit(grid.follower);
    if (grid.owner != NONE) {
      Block& owner = blocks_[grid.owner];
      if (owner.last_ordered == number) owner.last_ordered = NONE;
      if (!--owner.owed && owner.waiting) owner.waiting = false, ready.push_back(grid.owner);
    }
    if (grid.parent != NONE) grids_[grid.parent].children--;
    return grid.parent;
  }

  const Nest& nest_;
  const uint32_t* launch_;
  std::vector<Grid> grids_;
  std::vector<Block> blocks_;
};

// A launch from the host, and all the grids that descend from it.
#pragma once

#include "launch.h"

namespace gridloom {

// GRID of __init__.py.
struct Grid {
  u32 kernel;  // among the request's `launchable`
  u32 grid[3], block[3];
  u32 dynamic_shared;
  u32 depth;
  u32 needed, enough;  // waiting.h; 0 unless its blocks wait for one another
};

// Blocks and grids are numbered across the family. Grid 0 is the host's.
class Family {
 public:
  static constexpr u32 most_depth = 2048;  // what a GPU keeps pending by default
  static constexpr u32 most_grids = 1 << 20, most_blocks = 1 << 25, most_arguments = 1 << 28;

  u64 instructions, finished;  // `finished` counts the host's blocks
  u64 waits;                   // how often threads have looked for their children in vain
  u64 blocks;                  // that have been asked for
  u64 held_arguments;          // bytes, of the grids that have not started

  std::vector<Grid> grids;
  std::string printed;
  std::vector<Report> reports;
  std::vector<Box> boxes;  // a descendant's stand under the host's block from which it descends
  std::vector<u32> cycles, work, first_store;
  std::vector<Spawn> spawns;
  CodeCaches code_caches;

  void start(const Program& kernel, const Request& wanted);
  // Runs for a fraction of a second, and says whether all is complete. Throws a Report.
  bool advance();

  // A block asks for a grid. Gives its number.
  u32 add(Block& asker, Spawn::Kind kind, Grid grid, std::vector<u8> arguments);
  bool is_complete(u32 grid) const { return !nodes_[grid].open; }
  u64 number_of(const Block& block) const {
    return nodes_[block.launch->number].first_block + block.number;
  }

  // For a running launch.
  bool should_pause() const { return effort() >= pause_at_; }
  bool has_one_grid() const { return active_.size() == 1 && eligible_.empty() && asked_.empty(); }
  bool has_asked() const { return !asked_.empty(); }
  bool has_eligible_for(const Launch& launch) const { return eligible_.size() > launch.beneath; }
  bool is_over_budget() const { return charge() - charge_at_finish_ > request_.budget; }
  void retire(Block& block, u32 block_cycles, u32 block_work, u32 store_cycle);

 private:
  struct Node {
    u64 first_block;
    u32 parent, ancestor;  // a grid, and a block of the host's
    u32 open;              // its children that are under way, and 1 until its blocks have ended
    u32 follower;          // the grid behind it in its stream, or 0
    u32 first_tail, last_tail;
    bool is_tail;
    std::vector<u8> arguments;
  };

  // Looking for children takes about as long as this many instructions.
  u64 charge() const { return instructions + 32 * waits; }
  // An empty kernel has no instructions, so blocks count as well.
  u64 effort() const { return charge() + retired_; }

  void begin(u32 grid, const Program& kernel, const Request& wanted);
  bool begin_eligible();
  void close(u32 grid);
  void merge_boxes();

  Request request_;
  std::vector<Node> nodes_;
  std::deque<std::unique_ptr<Launch>> active_;  // the last one runs
  std::vector<std::unique_ptr<Launch>> spares_;
  std::vector<u32> eligible_;  // a stack, so that a grid's descendants go before its siblings
  std::vector<u32> asked_;     // those that the running grid has made eligible in this turn
  u64 retired_, pause_at_, charge_at_finish_;
  std::size_t merged_boxes_;
};

}  // namespace gridloom

// The list scheduler and the critical path behind ideal.py.

#include <array>
#include <new>
#include <optional>

#include "ideal_nesting.h"
#include "sharing.h"

namespace {

using Resources = std::array<int64_t, 4>;  // in the order of spec/resources.py

constexpr uint32_t NO_LAUNCH = UINT32_MAX;

// A spec.node_order.NodeOrder, with what each place needs. The last three go on for the device's.
struct Graph {
  int64_t phases;
  const int64_t *phase_start, *child_start;
  const uint32_t *children, *cycles, *share;
  const uint32_t* launch;  // NO_LAUNCH for a join or a transfer, which takes nothing of an SM.
};

// The SMs' free resources. It remembers which SMs fit the shape last asked for, so that only a
// change of shape looks at all of them.
class Machine {
 public:
  Machine(int64_t sms, const Resources& empty) : free_(sms, empty), fits_((sms + 63) / 64) {}

  // Takes room on the least loaded SM that has it, the lowest on a tie; -1 if none does.
  int place(const Resources& shape, const SharedSms& running) {
    if (shape != shape_) {
      shape_ = shape;
      for (size_t sm = 0; sm < free_.size(); sm++) refresh(sm);
    }
    int best = -1;
    int64_t least = INT64_MAX;
    for (size_t word = 0; word < fits_.size() && least; word++) {
      for (uint64_t bits = fits_[word]; bits && least; bits &= bits - 1) {
        const int sm = 64 * word + __builtin_ctzll(bits);
        if (running.load(sm) < least) best = sm, least = running.load(sm);
      }
    }
    if (best >= 0) add(best, shape, -1);
    return best;
  }

  void release(int sm, const Resources& shape) { add(sm, shape, 1); }

 private:
  void add(int sm, const Resources& shape, int sign) {
    for (size_t r = 0; r < shape.size(); r++) free_[sm][r] += sign * shape[r];
    refresh(sm);
  }

  void refresh(size_t sm) {
    const bool fits =
        std::equal(shape_.begin(), shape_.end(), free_[sm].begin(), std::less_equal<>());
    fits_[sm / 64] = (fits_[sm / 64] & ~(1ull << sm % 64)) | uint64_t(fits) << sm % 64;
  }

  std::vector<Resources> free_;
  std::vector<uint64_t> fits_;
  Resources shape_{};
};

class ListSchedule {
 public:
  ListSchedule(const Graph& graph, const Nest* nest, const Resources* demands,
               const Resources& capacity, int64_t sms)
      : graph_(graph), demands_(demands), sms_(sms), machine_(sms, capacity),
        waiting_(graph.phase_start[graph.phases]) {
    for (int64_t edge = 0; edge < graph.child_start[waiting_.size()]; edge++)
      waiting_[graph.children[edge]]++;
    if (nest) families_.emplace(*nest, graph.launch);
  }

  int64_t run() {
    for (int64_t phase = 0; phase < graph_.phases; phase++) {
      for (int64_t node = graph_.phase_start[phase]; node < graph_.phase_start[phase + 1]; node++)
        if (!waiting_[node]) make_ready(node);
      for (start_all(); running_.next_end() != NEVER; start_all()) {
        now_ = running_.next_end();
        running_.take_ends(now_, [&](uint64_t node, int64_t sm, int64_t) { ended(node, sm); });
      }
    }
    return now_;
  }

 private:
  void make_ready(uint32_t node) {
    graph_.launch[node] == NO_LAUNCH ? passing_.push_back(node) : ready_.push(node);
  }

  void release(uint32_t node) {
    for (int64_t edge = graph_.child_start[node]; edge < graph_.child_start[node + 1]; edge++)
      if (!--waiting_[graph_.children[edge]]) make_ready(graph_.children[edge]);
  }

  void ended(uint32_t node, int64_t sm) {
    if (sm == sms_) return release(node);
    const bool spawns = families_ && families_->has_spawn(node);
    if (spawns && families_->spawn(node)) return going_on_.push_back({node, sm});
    machine_.release(sm, demands_[graph_.launch[node]]);
    if (spawns) return;
    if (!families_) return release(node);
    families_->retire(node);
    for (uint32_t block : families_->released) release(block);
    families_->released.clear();
  }

  void start(uint32_t block, int sm) {
    const int64_t all = graph_.cycles[block];
    const int64_t piece = families_ ? families_->piece(block, all) : all;
    running_.start(sm, now_, piece, graph_.share[block], block);
  }

  void start_all() {
    while (!passing_.empty()) {
      const uint32_t node = passing_.back();
      passing_.pop_back();
      const uint32_t cycles = graph_.cycles[node];
      cycles ? running_.start(sms_, now_, cycles, 0, node) : release(node);
    }
    if (families_ && !start_nested()) return;
    for (; !ready_.empty(); ready_.pop()) {
      const int sm = machine_.place(demands_[graph_.launch[ready_.top()]], running_);
      if (sm < 0) break;
      start(ready_.top(), sm);
    }
  }

  // False if one of these blocks is left without room.
  bool start_nested() {
    for (const auto [block, sm] : going_on_) start(block, sm);
    going_on_.clear();
    for (auto& ready = families_->ready; !ready.empty(); ready.pop_front()) {
      const int sm = machine_.place(demands_[graph_.launch[ready.front()]], running_);
      if (sm < 0) return false;
      start(ready.front(), sm);
    }
    return true;
  }

  const Graph& graph_;
  const Resources* demands_;
  int64_t sms_, now_ = 0;
  Machine machine_;
  SharedSms running_;  // Joins and transfers run on one more SM, which nothing slows.
  MinHeap<uint32_t> ready_;
  std::vector<uint32_t> waiting_, passing_;
  std::vector<std::pair<uint32_t, int>> going_on_;  // Blocks that have just spawned, and their SMs.
  std::optional<Families> families_;
};

}  // namespace

// Both functions return -1 when memory runs out.

extern "C" int64_t list_schedule(const Graph* graph, const Nest* nest, const Resources* demands,
                                 const Resources* capacity, int64_t sms) try {
  return ListSchedule(*graph, nest, demands, *capacity, sms).run();
} catch (const std::bad_alloc&) {
  return -1;
}

// Every edge leads to a later place, so one pass sees each parent before its children.
extern "C" int64_t critical_path(const Graph* graph) try {
  const auto& [phases, phase_start, child_start, children, cycles, share, launch] = *graph;
  std::vector<int64_t> start(phase_start[phases]);
  int64_t total = 0;
  for (int64_t phase = 0; phase < phases; phase++) {
    int64_t longest = 0;
    for (int64_t node = phase_start[phase]; node < phase_start[phase + 1]; node++) {
      const int64_t end = start[node] + cycles[node];
      longest = std::max(longest, end);
      for (int64_t edge = child_start[node]; edge < child_start[node + 1]; edge++)
        start[children[edge]] = std::max(start[children[edge]], end);
    }
    total += longest;
  }
  return total;
} catch (const std::bad_alloc&) {
  return -1;
}

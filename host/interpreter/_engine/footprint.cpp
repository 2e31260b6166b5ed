#include "footprint.h"

#include <algorithm>

namespace gridloom {
namespace {

constexpr u32 use_shift = 62;
constexpr u32 atomic_line = ~0u;         // ATOMIC of host/footprint.py
constexpr std::size_t most_trails = 12;  // more than these are worth merging
constexpr std::size_t interleaved = 4;   // patterns that can be folded side by side

// Folds runs of bytes, given in rising order, into boxes.
class Folder {
 public:
  Folder(u32 block, std::vector<Box>& boxes) : boxes_(boxes), begin_(boxes.size()), block_(block) {}

  void add(Use use, u64 address, u64 width) {
    if (use != use_ || address != address_ + width_) {
      flush();
      use_ = use;
      address_ = address;
    }
    width_ += width;
  }

  void flush() {
    if (width_ && !extend()) boxes_.push_back({address_, width_, 0, 1, block_, use_, 0});
    width_ = 0;
  }

 private:
  bool extend() {
    Box* single = nullptr;
    std::size_t end = boxes_.size();
    for (std::size_t at = end; at > begin_ && at + interleaved > end; --at) {
      Box& box = boxes_[at - 1];
      if (box.use != use_ || box.width != width_) continue;
      if (box.address + box.rows * box.stride == address_) {
        ++box.rows;
        return true;
      }
      if (box.rows == 1 && !single) single = &box;
    }
    if (single) {
      single->stride = address_ - single->address;
      single->rows = 2;
    }
    return single;
  }

  std::vector<Box>& boxes_;
  std::size_t begin_;
  u32 block_;
  Use use_ = use_read;
  u64 address_ = 0, width_ = 0;
};

}  // namespace

void Footprint::turn(Trail& trail, Use use, u64 address, u64 width) {
  if (trail.rows == 0) {
    trails_.push_back(&trail);
  } else if (trail.rows == 1 && address >= trail.last && address <= trail.last + trail.width) {
    trail.width = std::max(trail.width, address + width - trail.last);
    return;
  } else if (trail.rows == 1 && address > trail.last && width == trail.width) {
    trail = {address, width, address - trail.last, 2, use};
    return;
  } else {
    spill(trail);
  }
  trail = {address, width, 0, 1, use};
}

void Footprint::spill(Trail& trail) {
  u64 flag = u64(trail.use) << use_shift;
  for (u64 row = 0, start = trail.first(); row < trail.rows; ++row, start += trail.stride) {
    for (u64 at = start, end = start + trail.width; at < end;) {
      u64 bytes = std::min(end - at, 64 - at % 64);
      if (2 * occupied_.size() >= table_.size()) grow();
      find(flag | at / 64).bytes |= ~u64(0) >> (64 - bytes) << at % 64;
      at += bytes;
    }
  }
  trail = {};
}

GRIDLOOM_INLINE Footprint::Chunk& Footprint::find(u64 key) {
  for (u64 slot = key * 0x9e3779b97f4a7c15 >> 32;; ++slot) {
    slot &= table_.size() - 1;
    Chunk& chunk = table_[slot];
    if (chunk.key == key) return chunk;
    if (chunk.key) continue;
    occupied_.push_back(slot);
    chunk.key = key;
    return chunk;
  }
}

void Footprint::grow() {
  std::vector<Chunk> old(std::max<std::size_t>(256, 4 * table_.size()));
  std::vector<u32> slots;
  old.swap(table_);
  slots.swap(occupied_);
  for (u32 slot : slots) find(old[slot].key).bytes = old[slot].bytes;
}

void Footprint::suspend() {
  for (Trail* trail : trails_) spill(*trail);
  trails_.clear();
}

void Footprint::finish(u32 block, std::vector<Box>& boxes) {
  std::size_t at = boxes.size();
  fold(block, boxes);
  for (const std::size_t end = boxes.size(); at < end; ++at) {
    if (boxes[at].use != use_atomic) continue;
    boxes[at].use = use_read;
    boxes[at].line = atomic_line;
    boxes.push_back(boxes[at]);
    boxes.back().use = use_write;
  }
}

void Footprint::fold(u32 block, std::vector<Box>& boxes) {
  if (occupied_.empty() && trails_.size() <= most_trails) {
    for (Trail* trail : trails_) {
      boxes.push_back(
          {trail->first(), trail->width, trail->stride, trail->rows, block, trail->use, 0});
      *trail = {};
    }
    trails_.clear();
    return;
  }
  suspend();
  sorted_.clear();
  for (u32 slot : occupied_) {
    sorted_.push_back(table_[slot]);
    table_[slot] = {};
  }
  occupied_.clear();
  std::sort(sorted_.begin(), sorted_.end(), [](Chunk a, Chunk b) { return a.key < b.key; });
  Folder folder(block, boxes);
  for (auto [key, bytes] : sorted_) {
    while (bytes) {
      u64 rest = bytes & (bytes + (bytes & -bytes));  // without its lowest run of ones
      folder.add(Use(key >> use_shift), key * 64 + __builtin_ctzll(bytes),
                 __builtin_popcountll(bytes ^ rest));
      bytes = rest;
    }
  }
  folder.flush();
}

}  // namespace gridloom

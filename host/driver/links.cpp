// From a workload's edges to each launch's counts and lists. See _links.py.

#include <memory>
#include <new>

#include "parents.h"
#include "patterns.h"

namespace {

using Edges = std::vector<std::pair<uint32_t, Child>>;  // From a block, in the children's order.

Lists<Child> by_parent(const Edges& edges, int64_t blocks) {
  Lists<Child> lists{std::vector<size_t>(blocks + 2), std::vector<Child>(edges.size())};
  for (const auto& edge : edges) lists.start[edge.first + 2]++;
  for (int64_t block = 0; block < blocks; block++) lists.start[block + 2] += lists.start[block + 1];
  for (const auto& edge : edges) lists.all[lists.start[edge.first + 1]++] = edge.second;
  lists.start.pop_back();
  return lists;
}

void add_lists(const Edges& edges, const Row* rows, int64_t row, bool patterns, Link* links,
               Shelf& shelf) {
  const Lists<Child> children = by_parent(edges, rows[row].size);
  Link& link = links[row];
  link.listed = 1, link.last = edges.back().second.row;

  const auto size_of = [&](int32_t other) { return rows[other].size; };
  const auto pattern = patterns ? recognize(children, rows[row].x, rows[row].y, size_of)
                                : std::nullopt;
  if (pattern) {
    const Cursor& cursor = pattern->cursor;
    link.shared = 1, link.period = cursor.period, link.rows = cursor.rows, link.step = cursor.step;
    link.jump = cursor.pitch - (cursor.period - 1) * cursor.step;
    for (const auto& [other, pads] : pattern->pads) {
      links[other].pad_before = std::max(links[other].pad_before, pads.first);
      links[other].pad_after = std::max(links[other].pad_after, pads.second);
    }
    return shelf.add(pattern->list, link);
  }
  Lists<Item> lists;
  for (size_t block = 0; block < children.size(); lists.close(), block++)
    add_ranges(children.begin(block), children.end(block), 0, lists.all);
  shelf.add(lists, link);
  link.step = link.jump = 1 << link.size;
}

}  // namespace

// `sizes` has the rows, the nodes and whether to use patterns, and receives the items and the lines.
// `known` has a parent and a child for each edge that a guess counts. The caller gives its counts.
// Gives the items for `links_take`, or null if memory ran out.
extern "C" Shelf* links_make(int64_t* sizes, const Row* rows, const int64_t* child_start,
                             const uint32_t* children, const uint32_t* known, Link* links,
                             uint8_t* counts) try {
  const int64_t count = sizes[0];
  Parents parents(rows, count, sizes[1], child_start, children);
  auto shelf = std::make_unique<Shelf>();
  std::map<int64_t, Edges> open;  // Of the rows that may get more children.
  const auto close_before = [&](int64_t row) {
    for (; !open.empty() && open.begin()->first < row; open.erase(open.begin()))
      add_lists(open.begin()->second, rows, open.begin()->first, sizes[2], links, *shelf);
  };

  int64_t widest = 1, edge = 0;
  for (int64_t row = 0; row < count; row++) widest = std::max(widest, rows[row].reach);
  for (int32_t row = 0; row < count; row++) {
    close_before(row - widest);
    const Parents::Launch& launch = parents.next();
    links[row].overlap = launch.overlap;
    if (rows[row].guess) links[row].overlap = links[row].gated = 1;
    for (; edge < rows[row].known_end; edge++)
      open[row - 1].push_back({known[2 * edge], {row, int32_t(known[2 * edge + 1])}});
    for (int32_t block = 0; launch.overlap && block < rows[row].size; block++) {
      // No list lowers the count of a block that must wait for its launch to lead.
      const size_t waits = launch.parents.length(block) + (launch.done[block] == row - 1);
      links[row].gated |= (counts[parents.first(row) + block] = waits) > 0;
      for (auto task = launch.parents.begin(block); task < launch.parents.end(block); task++) {
        const int32_t above = parents.row_of(*task);
        open[above].push_back({*task - parents.first(above), {row, block}});
      }
    }
  }
  close_before(count);
  if (shelf->lines >= 1 << 28) return nullptr;
  sizes[3] = shelf->items.size(), sizes[4] = shelf->lines;
  return shelf.release();
} catch (const std::bad_alloc&) {
  return nullptr;
}

extern "C" void links_take(Shelf* shelf, Item* items) {
  std::copy(shelf->items.begin(), shelf->items.end(), items);
  delete shelf;
}

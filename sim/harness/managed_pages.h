// Managed memory, whose pages cross the host link when the GPU first touches them.
#pragma once

#include <algorithm>
#include <cstdint>

struct ManagedPages {  // _managed.py owns this, and changes it between runs of the clock.
  static constexpr int64_t ON_HOST = 0;
  struct Allocation {
    int64_t start, end, first_page;
  };

  const Allocation* allocations;  // Ascending.
  int64_t* arrivals;              // Of each page.
  int64_t allocation_count, page_bytes, latency, bandwidth;
  int64_t copy_bytes;  // Of copies to the device that have just started.
  int64_t link_free, migrated;

  void admit_copies(int64_t now) {
    if (copy_bytes) cross(copy_bytes, now);
    copy_bytes = 0;
  }

  // When the bytes from `start` up to `end` are on the device. Sends for those that are not.
  int64_t touch(int64_t start, int64_t end, int64_t now) {
    const Allocation* last = allocations + allocation_count;
    const Allocation* one =
        std::partition_point(allocations, last, [&](const Allocation& a) { return a.end <= start; });
    if (one == last || end <= one->start) return now;
    int64_t ready = now, size = one->end - one->start;
    int64_t page = std::max<int64_t>(start - one->start, 0) / page_bytes;
    for (; page * page_bytes < std::min(end - one->start, size); page++) {
      int64_t& arrival = arrivals[one->first_page + page];
      if (arrival == ON_HOST)
        arrival = cross(std::min(page_bytes, size - page * page_bytes), now), migrated++;
      ready = std::max(ready, arrival);
    }
    return ready;
  }

 private:
  // Latencies overlap, and the bytes take turns.
  int64_t cross(int64_t bytes, int64_t now) {
    return link_free = std::max(link_free, now + latency) + (bytes + bandwidth - 1) / bandwidth;
  }
};

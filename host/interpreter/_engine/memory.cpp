#include "memory.h"

#include <algorithm>

#include "family.h"

namespace gridloom {

Region region_of(Warp& warp, Site& site, u64 address, Use use) {
  Launch& launch = *warp.launch;
  switch (address >> 32) {
    case shared_window:
      return {generic(shared_window, shared_start), warp.block->shared.size(),
              warp.block->shared.data()};
    case parameter_window:
      return {generic(parameter_window, 0), use == use_read ? launch.request.argument_bytes : 0,
              launch.arguments.data()};
    case workspace_window:
      return {generic(workspace_window, 0), sizeof launch.workspace, launch.workspace};
    case buffer_window: {
      std::vector<ParameterBuffer>& buffers = warp.block->children.buffers;
      u32 slot = u32(address) / ParameterBuffer::span;
      if (slot >= buffers.size()) return {};
      std::vector<u8>& bytes = buffers[slot].bytes;
      return {generic(buffer_window, slot * ParameterBuffer::span), bytes.size(), bytes.data()};
    }
  }
  const Region *first = launch.request.regions, *last = first + launch.request.region_count;
  if (first + site.region < last && first[site.region].holds(address, 1)) return first[site.region];
  const Region* after = std::upper_bound(
      first, last, address, [](u64 at, const Region& region) { return at < region.address; });
  if (after == first) return {};
  site.region = after - 1 - first;
  return after[-1];
}

u8* find_bytes(Warp& warp, Site& site, u32 lane, u64 address, u32 size, Use use) {
  if (address >> 32 == local_window) {
    u64 offset = u32(address);
    if (offset + size > 4 * u64(warp.frames[warp.frame].local_end)) return nullptr;
    return reinterpret_cast<u8*>(&warp.local[offset / 4][lane]) + offset % 4;
  }
  Region region = region_of(warp, site, address, use);
  return region.holds(address, size) ? region.data + (address - region.address) : nullptr;
}

u8* checked_bytes(Warp& warp, const Step& step, u32 lane, u64 address, u32 size, Use use) {
  u8* bytes = find_bytes(warp, site_of(warp, step), lane, address, size, use);
  if (bytes && address % size == 0) return bytes;
  if (!bytes && use == use_read && step.warned) return nullptr;
  Report::Kind stray = use == use_read ? Report::stray_read : Report::stray_write;
  Report found = report(warp, step, lane, bytes ? Report::misaligned : stray);
  found.address = address;
  found.size = size;
  if (found.kind != Report::stray_read) throw found;
  warp.launch->family->reports.push_back(found);
  warp.launch->program.steps[found.step].warned = true;
  return nullptr;
}

}  // namespace gridloom

// Atomics, which take their turns in the order of the lanes, and asynchronous copies.
// Their addresses are generic.
#include <algorithm>

#include "floats.h"
#include "lanewise.h"
#include "memory.h"

namespace gridloom {
namespace {

// The new value, from the old one, two operands and whether it is in global memory.
using Update = u64 (*)(u64 old, u64 b, u64 c, bool global);

// The operands are the result, the address and two sources.
void update_lanes(Warp& warp, const Step& step, Mask lanes, u32 size, Update update) {
  Row* result = warp.row(step.operands[0]);
  auto source = [&](u32 operand, u32 lane) {
    const Row* rows = warp.row(step.operands[operand]);
    return size == 8 ? wide(rows, lane) : (*rows)[lane];
  };
  Site& site = site_of(warp, step);
  Traffic traffic(warp, step);
  for (u32 lane : Lanes{lanes}) {
    u64 address = wide(warp.row(step.operands[1]), lane) + step.offset, old = 0;
    if (address >> 32 == local_window) fail(warp, step, lane, "atomic access to local memory");
    u8* bytes = checked_bytes(warp, step, lane, address, size, use_write);
    std::memcpy(&old, bytes, size);
    u64 updated = update(old, source(2, lane), source(3, lane), is_global(address));
    std::memcpy(bytes, &updated, size);
    traffic.add(site.writes, use_atomic, address, size);
    result[0][lane] = old;
    if (size == 8) result[1][lane] = old >> 32;
  }
}

// Wraps `function(old, b, c, global)` on values of a type.
template <class T, class F>
Handler atomic(F function) {
  using Bits =
      std::conditional_t<sizeof(T) == 8, u64, std::conditional_t<sizeof(T) == 4, u32, u16>>;
  static const F kept = function;
  return [](Warp& warp, const Step& step, Mask lanes) {
    update_lanes(warp, step, lanes, sizeof(T), [](u64 old, u64 b, u64 c, bool global) -> u64 {
      auto value = [](u64 bits) { return bit_cast<T>(Bits(bits)); };
      return bit_cast<Bits>(T(kept(value(old), value(b), value(c), global)));
    });
  };
}

template <class T>
Operations bitwise(const char* suffix) {
  return {{
              {"atom.add", atomic<T>([](T old, T b, T, bool) { return old + b; })},
              {"atom.and", atomic<T>([](T old, T b, T, bool) { return old & b; })},
              {"atom.or", atomic<T>([](T old, T b, T, bool) { return old | b; })},
              {"atom.xor", atomic<T>([](T old, T b, T, bool) { return old ^ b; })},
              {"atom.exch", atomic<T>([](T, T b, T, bool) { return b; })},
              {"atom.cas", atomic<T>([](T old, T b, T c, bool) { return old == b ? c : old; })},
          },
          suffix};
}

template <class T>
Operations ordered(const char* suffix) {
  return {{
              {"atom.min", atomic<T>([](T old, T b, T, bool) { return std::min(old, b); })},
              {"atom.max", atomic<T>([](T old, T b, T, bool) { return std::max(old, b); })},
          },
          suffix};
}

template <class T, u32 FractionBits>
Handler add_halves() {
  return atomic<T>([](T old, T b, T, bool) {
    u32 sums = 0;
    for (u32 shift = 0; shift < 8 * sizeof(T); shift += 16) {
      double sum = from_half(old >> shift, FractionBits) + from_half(b >> shift, FractionBits);
      sums |= to_half(sum, FractionBits, to_nearest) << shift;
    }
    return sums;
  });
}

// An mbarrier's word has the arrivals that are due in its lower half, and above them those that
// each phase takes, and then the phase in its top bit.
u64 arrive(u64 word, u64 arrivals, u64 leaving) {
  word -= arrivals + (leaving << 32);
  return u32(word) ? word : (word ^ u64(1) << 63) | (word >> 32 & 0x7fffffff);
}

// The operands are the two addresses, and how many of the `offset` bytes are copied, not zeroed.
void copy_async(Warp& warp, const Step& step, Mask lanes) {
  Site& site = site_of(warp, step);
  Traffic traffic(warp, step);
  for (u32 lane : Lanes{lanes}) {
    u64 to = wide(warp.row(step.operands[0]), lane), from = wide(warp.row(step.operands[1]), lane);
    u32 size = step.offset, copied = std::min(size, (*warp.row(step.operands[2]))[lane]);
    if (to >> 32 != shared_window || (copied && !is_global(from)))
      fail(warp, step, lane, "cp.async copies only from global to shared memory");
    u8* target = checked_bytes(warp, step, lane, to, size, use_write);
    std::memset(target, 0, size);
    if (!copied) continue;
    u8* source = from % size ? nullptr : find_bytes(warp, site, lane, from, copied, use_read);
    if (!source && !(source = checked_bytes(warp, step, lane, from, size, use_read))) continue;
    std::memcpy(target, source, copied);
    traffic.add(site.reads, use_read, from, copied);
  }
}

const Operations operations[] = {
    bitwise<u32>(".b32"),
    bitwise<u64>(".b64"),
    ordered<u32>(".u32"),
    ordered<i32>(".s32"),
    ordered<u64>(".u64"),
    ordered<i64>(".s64"),
    {{
        {"atom.cas.b16", atomic<u16>([](u16 old, u16 b, u16 c, bool) {
           return old == b ? c : old;
         })},
        {"atom.inc.u32", atomic<u32>([](u32 old, u32 b, u32, bool) {
           return old >= b ? 0 : old + 1;
         })},
        {"atom.dec.u32", atomic<u32>([](u32 old, u32 b, u32, bool) {
           return old == 0 || old > b ? b : old - 1;
         })},
        {"atom.add.f32", atomic<float>([](float old, float b, float, bool global) {
           return with_nan(global ? flushed(flushed(old) + flushed(b)) : old + b);
         })},
        {"atom.add.f64", atomic<double>([](double old, double b, double, bool global) {
           if (!global) return with_nan(old + b, b, old);
           return b != b ? b : old != old ? old : with_nan(old + b);
         })},
        {"atom.add.f16", add_halves<u16, 10>()},
        {"atom.add.f16x2", add_halves<u32, 10>()},
        {"atom.add.bf16", add_halves<u16, 7>()},
        {"atom.add.bf16x2", add_halves<u32, 7>()},
        {"mbarrier", atomic<u64>([](u64 old, u64 b, u64 c, bool) { return arrive(old, b, c); })},
        {"copy_async", copy_async},
    }},
};

}  // namespace
}  // namespace gridloom

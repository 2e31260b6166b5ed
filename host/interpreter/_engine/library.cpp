// The functions that CUDA provides to a kernel: printf, assert, malloc and free.
// The operands are the result and the arguments. What these read is in no footprint.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "family.h"
#include "lanewise.h"
#include "memory.h"

namespace gridloom {
namespace {

constexpr std::size_t most_printed = 1 << 28, most_field = 1 << 16;

// One thread's view of memory.
struct Reader {
  Warp& warp;
  const Step& step;
  u32 lane;

  u64 argument(u32 number) const { return wide(warp.row(step.operands[1 + number]), lane); }

  u8 byte(u64 address) const {
    const u8* found = checked_bytes(warp, step, lane, address, 1, use_read);
    return found ? *found : 0;
  }

  std::string text(u64 address, std::size_t most = std::string::npos) const {
    std::string text;
    for (char letter; text.size() < most && (letter = byte(address++));) text += letter;
    return text;
  }
};

class Printer {
 public:
  Printer(Reader reader, std::string& out)
      : reader_(reader), out_(out), format_(reader.text(reader.argument(0))),
        next_(reader.argument(1)) {}

  // Returns the number of arguments, as CUDA's printf does.
  u32 print() {
    while (at_ < format_.size()) {
      if (format_[at_] == '%')
        convert();
      else
        out_ += format_[at_++];
    }
    return arguments_;
  }

 private:
  u64 take(u32 size) {
    next_ = (next_ + size - 1) / size * size;
    u64 value = 0;
    for (u32 at = 0; at < size; ++at) value |= u64(reader_.byte(next_++)) << 8 * at;
    ++arguments_;
    return value;
  }

  std::string span(const char* letters) {
    std::size_t start = at_;
    at_ += std::strspn(&format_[at_], letters);
    return format_.substr(start, at_ - start);
  }

  long number() {
    long value = format_[at_] == '*' ? (++at_, i32(take(4)))
                                     : std::strtol(span("0123456789").c_str(), nullptr, 10);
    return std::clamp<long>(value, -long(most_field), most_field);
  }

  void convert() {
    std::size_t start = at_++;
    std::string flags = span("-+ #0");
    int width = number(), precision = format_[at_] == '.' ? (++at_, number()) : -1;
    std::string size = span("hlLzjt");
    char kind = format_[at_];
    at_ += kind != 0;
    auto put = [&](const std::string& conversion, auto value) {
      std::string format = "%" + flags + "*.*" + conversion;
      std::size_t end = out_.size();
      out_.resize(end + std::snprintf(nullptr, 0, format.c_str(), width, precision, value));
      std::snprintf(&out_[end], out_.size() - end + 1, format.c_str(), width, precision, value);
    };
    auto among = [&](const char* kinds) { return kind && std::strchr(kinds, kind); };

    if (among("diouxX") && size.find_first_not_of('h') != std::string::npos) {
      put(std::string("ll") + kind, (long long)take(8));
    } else if (among("diouxXc")) {
      put((kind == 'c' ? "" : size.substr(0, 2)) + kind, int(take(4)));
    } else if (among("eEfFgGaA")) {
      put({kind}, bit_cast<double>(take(8)));
    } else if (kind == 'p') {
      put("p", reinterpret_cast<void*>(take(8)));
    } else if (kind == 's') {
      u64 address = take(8);
      put("s", address ? reader_.text(address, precision).c_str() : "(null)");
    } else {
      out_ += kind == '%' ? "%" : format_.substr(start, at_ - start);
    }
  }

  Reader reader_;
  std::string& out_;
  std::string format_;
  u64 next_;
  std::size_t at_ = 0;
  u32 arguments_ = 0;
};

void print(Warp& warp, const Step& step, Mask lanes) {
  std::string& printed = warp.launch->family->printed;
  for (u32 lane : Lanes{lanes}) {
    Reader reader{warp, step, lane};
    u32 arguments = reader.argument(0) ? Printer(reader, printed).print() : -1;
    put(warp.row(step.operands[0]), lane, arguments);
    if (printed.size() > most_printed)
      fail(warp, step, lane, "the launch has printed more than %zu MiB", most_printed >> 20);
  }
}

void assertion_failed(Warp& warp, const Step& step, Mask lanes) {
  Reader reader{warp, step, lowest(lanes)};
  fail(warp, step, reader.lane, "assertion `%s` failed at %s:%u",
       reader.text(reader.argument(0)).c_str(), reader.text(reader.argument(1)).c_str(),
       (*warp.row(step.operands[3]))[reader.lane]);
}

// The heap is cut into granules. `heap_lengths` has each piece's length at its first granule, and
// after the last granule the place where the next search starts.
constexpr u64 granule = 16;

u64 allocate(const Request& request, u64 bytes) {
  u64 granules = request.heap_granules;
  if (bytes > granules * granule) return 0;
  u64 wanted = std::max<u64>(1, (bytes + granule - 1) / granule);
  u32 *lengths = request.heap_lengths, &rover = lengths[granules];
  for (u64 from : {u64(rover), u64(0)}) {
    for (u64 start = from, at = from; at < granules;) {
      if (lengths[at]) {
        start = at += lengths[at];
      } else if (++at - start == wanted) {
        lengths[start] = wanted;
        rover = at;
        return request.heap_address + start * granule;
      }
    }
  }
  return 0;
}

void heap_allocate(Warp& warp, const Step& step, Mask lanes) {
  for (u32 lane : Lanes{lanes})
    put(warp.row(step.operands[0]), lane,
        allocate(warp.launch->request, Reader{warp, step, lane}.argument(0)));
}

void heap_free(Warp& warp, const Step& step, Mask lanes) {
  const Request& request = warp.launch->request;
  for (u32 lane : Lanes{lanes}) {
    u64 address = Reader{warp, step, lane}.argument(0), offset = address - request.heap_address;
    if (!address) continue;
    if (offset % granule || offset / granule >= request.heap_granules ||
        !request.heap_lengths[offset / granule])
      fail(warp, step, lane, "free of 0x%llx, which malloc did not give or which is already free",
           (unsigned long long)address);
    request.heap_lengths[offset / granule] = 0;
  }
}

const Operations operations{{
    {"vprintf", print},
    {"__assertfail", assertion_failed},
    {"malloc", heap_allocate},
    {"free", heap_free},
}};

}  // namespace
}  // namespace gridloom

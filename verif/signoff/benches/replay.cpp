// Replays the frames of a recording on the wrapper that replay.py writes.
//
// Usage: replay FRAMES [+PLUSARG]...  It prints "same", or the first frame that differs.

#include <cstdio>
#include <cstring>

#include "Vreplay.h"
#include "verilated.h"
#if VM_COVERAGE
#include "verilated_cov.h"
#endif

struct Frame {
  uint32_t reset, pins[WORDS], mask[WORDS];
};

static bool agrees(const Vreplay& top, const Frame& frame) {
  for (int word = 0; word < WORDS; word++)
    if ((top.sample[word] ^ frame.pins[word]) & frame.mask[word]) return false;
  return true;
}

int main(int count, char** arguments) {
  std::FILE* file = count > 1 ? std::fopen(arguments[1], "rb") : nullptr;
  if (!file) return std::perror("cannot open the frames"), 2;
  VerilatedContext context;
  context.threads(1);
  context.commandArgs(count, arguments);
  Vreplay top{&context};

  long number = 0;
  for (Frame frame; std::fread(&frame, sizeof frame, 1, file); number++) {
    top.reset = frame.reset;
    std::memcpy(top.given.data(), frame.pins, sizeof frame.pins);
    top.clk = 0, top.eval();
    top.clk = 1, top.eval();
    if (!agrees(top, frame)) return std::printf("%ld\n", number), 0;
  }
#if VM_COVERAGE
  context.coveragep()->write("coverage.dat");
#endif
  std::puts("same");
}

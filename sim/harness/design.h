// A top behind one interface, whichever simulator compiled it.
// GET, SET, WORDS and BYTES take a port's Verilog name.
#pragma once

#include <cstdint>
#include <memory>

#ifdef GRIDLOOM_NATIVE

#include "netlist.h"

#define GET(port) uint32_t(design.top->port[0])
#define SET(port, value) (design.top->port[0] = (value))
#define WORDS(port) static_cast<void*>(design.top->port)
#define BYTES(port) reinterpret_cast<const uint8_t*>(design.top->port)

struct Design {
  std::unique_ptr<Netlist> top = std::make_unique<Netlist>();

  explicit Design(const char*) { top->power_up(); }
  void clock(uint64_t, uint64_t) { top->clock(); }
};

#elif defined(GRIDLOOM_GIVEN)

#include "given.h"

#elif defined(GRIDLOOM_VERILATOR)

#include "verilated_top.h"

#define GET(port) uint32_t(design.top->port)
#define SET(port, value) (design.top->port = (value))
#define WORDS(port) (design.top->port.data())
#define BYTES(port) reinterpret_cast<const uint8_t*>(&design.top->port)

struct Design : VerilatedTop {
  using VerilatedTop::VerilatedTop;

  // One rising edge, after a falling one. The two times are in nanoseconds.
  // Without waves the build makes both edges count, so that a cycle takes one evaluation.
  void clock([[maybe_unused]] uint64_t fall, [[maybe_unused]] uint64_t rise) {
#if VM_TRACE
    for (bool level : {false, true}) {
      top->clk = level;
      top->eval();
      waves.dump(level ? rise : fall);
    }
#else
    top->clk = !top->clk;
    top->eval();
#endif
  }
};

#else

#include "design.cc"
#include "pins.h"  // Written by the build: the top and its ports as CXXRTL spells them.
#ifdef GRIDLOOM_WAVES
#include <cxxrtl/cxxrtl_vcd.h>

#include <fstream>
#endif

template <size_t Bits>
uint32_t* words_of(cxxrtl::value<Bits>& port) { return port.data; }
template <size_t Bits>
uint32_t* words_of(cxxrtl::wire<Bits>& port) { return port.curr.data; }

#define WORDS(port) words_of(design.top->PIN_##port)
#define GET(port) WORDS(port)[0]
#define SET(port, value) (WORDS(port)[0] = (value))
#define BYTES(port) reinterpret_cast<const uint8_t*>(WORDS(port))

struct Design {
  std::unique_ptr<cxxrtl_design::TOP_CLASS> top;
#ifdef GRIDLOOM_WAVES
  cxxrtl::vcd_writer waves;
  std::ofstream file;
#endif

  explicit Design([[maybe_unused]] const char* waves_path)
      : top(std::make_unique<cxxrtl_design::TOP_CLASS>()) {
#ifdef GRIDLOOM_WAVES
    cxxrtl::debug_items items;
    top->debug_info(&items, nullptr, TOP_NAME " ");
    waves.timescale(1, "ns");
    waves.add_without_memories(items);
    file.open(waves_path);
#endif
  }

  void clock(uint64_t fall, uint64_t rise) { settle(false, fall), settle(true, rise); }

  void settle(bool level, [[maybe_unused]] uint64_t nanoseconds) {
    top->p_clk.set(level);
    top->step();
#ifdef GRIDLOOM_WAVES
    waves.sample(nanoseconds);
    file << waves.buffer;
    waves.buffer.clear();
#endif
  }
};

#endif

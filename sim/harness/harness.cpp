// The clock, the register bus and the C interface that _machine.py calls.
//
// No output of either top depends on an input of the same cycle. So each cycle reads the outputs,
// sets the inputs, and then takes the clock edge. In a user's Verilog, a channel's `ready` may
// follow what is offered on it, and so it is read after that has been set.
#include "design.h"
#include "memory.h"
#include "sampler.h"
#ifdef GRIDLOOM_SMS
#include "host_link.h"
#else
#include "timed_sms.h"
#endif

namespace {

struct Machine {
  Design design;
  Memory memory;
  Surroundings around;
  Sampler sampler;
  bool skip_idle;
  int64_t time = 0, doorbell = 0;  // The log counts from the doorbell.

  Machine(const Work& work, Memory memory, bool skip_idle, const char* waves)
      : design(waves), memory(memory), around(design, work), skip_idle(skip_idle) {
    SET(s_axil_awvalid, 0), SET(s_axil_wvalid, 0), SET(s_axil_arvalid, 0);
    SET(s_axil_awprot, 0), SET(s_axil_arprot, 0), SET(s_axil_wstrb, 0xf);
    SET(s_axil_bready, 1), SET(s_axil_rready, 1);
    SET(m_axi_arready, 1), SET(m_axi_awready, 1), SET(m_axi_wready, 1);
    SET(m_axi_rvalid, 0), SET(m_axi_bvalid, 0);
    SET(rst, 1);
    for (int i = 0; i < 4; i++) edge(1);
    SET(rst, 0);
  }

  void edge(uint32_t elapsed) {
#ifndef GRIDLOOM_GIVEN
    SET(elapsed, elapsed);
#endif
    design.clock(10 * time + 5, 10 * (time + elapsed));
    time += elapsed;
  }

  void cycle(bool may_skip = false) {
    int64_t now = time - doorbell, elapsed = 1;
#ifdef GRIDLOOM_GIVEN
    if (memory.is_flooded()) design.fault = "it keeps asking the memory for more than it takes";
#else
    if (may_skip && GET(quiet) && !around.is_offered(design) && !GET(m_axi_arvalid) &&
        !GET(m_axi_awvalid) && !GET(m_axi_wvalid)) {
      int64_t next = std::min({memory.next_response(), around.next_event(), sampler.next_event()});
      elapsed = std::clamp<int64_t>(next - now, 1, GET(quiet));
    }
#endif
    memory.drive(design, now);
    around.drive(design, now);
    edge(elapsed);
  }

  // Why a user's Verilog cannot go on, or null.
  const char* fault() const {
#ifdef GRIDLOOM_GIVEN
    if (!design.fault.empty()) return design.fault.c_str();
#endif
    return nullptr;
  }

  // Clock until the design raises a handshake signal; false if it does not within 1000 cycles.
  template <class Signal>
  bool await(Signal signal) {
    for (int i = 0; i < 1000 && !signal(); i++) cycle();
    return signal();
  }
};

}  // namespace

#define EXPORT extern "C" __attribute__((visibility("default")))

EXPORT Machine* gridloom_create(const Work* work, uint32_t* words, uint64_t word_count,
                                int64_t latency, bool skip_idle, const char* waves) {
  return new Machine(*work, Memory(words, word_count, latency), skip_idle, waves);
}

EXPORT void gridloom_destroy(Machine* machine) { delete machine; }

// True if the write was accepted. With `is_doorbell`, the cycle of its handshake becomes cycle 0.
EXPORT bool gridloom_write(Machine* machine, uint32_t address, uint32_t value, bool is_doorbell) {
  Design& design = machine->design;
  SET(s_axil_awaddr, address), SET(s_axil_wdata, value);
  SET(s_axil_awvalid, 1), SET(s_axil_wvalid, 1);
  for (bool address_due = true, data_due = true; address_due || data_due;) {
    auto taken = [&] {
      return (address_due && GET(s_axil_awready)) || (data_due && GET(s_axil_wready));
    };
    if (!machine->await(taken)) return false;
    address_due &= !GET(s_axil_awready), data_due &= !GET(s_axil_wready);
    if (is_doorbell) machine->doorbell = machine->time;
    machine->cycle();
    SET(s_axil_awvalid, address_due), SET(s_axil_wvalid, data_due);
  }
  bool ok = machine->await([&] { return GET(s_axil_bvalid); }) && GET(s_axil_bresp) == 0;
  machine->cycle();
  return ok;
}

// The register's value, or -1 if the read was refused.
EXPORT int64_t gridloom_read(Machine* machine, uint32_t address) {
  Design& design = machine->design;
  SET(s_axil_araddr, address), SET(s_axil_arvalid, 1);
  if (!machine->await([&] { return GET(s_axil_arready); })) return -1;
  machine->cycle();
  SET(s_axil_arvalid, 0);
  bool ok = machine->await([&] { return GET(s_axil_rvalid); }) && GET(s_axil_rresp) == 0;
  int64_t value = ok ? int64_t(GET(s_axil_rdata)) : -1;
  machine->cycle();
  return value;
}

// Take up to `edges` clock edges, but none after one that needs the host.
// True once the interrupt is high or the log is full.
// `tally` receives the blocks dispatched and retired, the cycle of the last retirement, the present
// cycle, and the number of requests to memory.
EXPORT bool gridloom_run(Machine* machine, uint64_t edges, int64_t tally[5]) {
  Design& design = machine->design;
  Surroundings& around = machine->around;
  Sampler& sampler = machine->sampler;
  auto stopped = [&] { return (GET(irq) || around.log_is_full()) && !sampler.is_reading(); };
  for (; edges && !stopped() && !around.needs_host() && !machine->fault(); edges--) {
    sampler.drive(design, machine->time - machine->doorbell);
    machine->cycle(machine->skip_idle);
  }
  tally[0] = around.dispatched, tally[1] = around.retired, tally[2] = around.last_retirement;
  tally[3] = machine->time - machine->doorbell, tally[4] = machine->memory.requests;
  return stopped();
}

EXPORT const char* gridloom_fault(Machine* machine) { return machine->fault(); }

EXPORT void gridloom_manage(Machine* machine, ManagedPages* pages) {
  machine->memory.managed = pages;
}

// Sample these registers in each `gridloom_run` from now on.
EXPORT void gridloom_watch(Machine* machine, const uint32_t* addresses, uint64_t count) {
  machine->sampler.addresses.assign(addresses, addresses + count);
}

// Copies the samples, and gives their number.
EXPORT uint64_t gridloom_samples(Machine* machine, Sampler::Sample* samples) {
  const auto& taken = machine->sampler.samples;
  return std::copy(taken.begin(), taken.end(), samples) - samples;
}

// The oldest event that the host has not had, or -1.
EXPORT int64_t gridloom_event([[maybe_unused]] Machine* machine) {
#ifdef GRIDLOOM_SMS
  if (auto& events = machine->around.events; !events.empty()) {
    int64_t event = events.front();
    events.pop_front();
    return event;
  }
#endif
  return -1;
}

// Each of these gives the length of a log, and copies it unless `rows` is null.
template <class Row>
static uint64_t copied(const std::deque<Row>& log, Row* rows) {
  if (rows) std::copy(log.begin(), log.end(), rows);
  return log.size();
}
EXPORT uint64_t gridloom_attempts(Machine* machine, Attempt* rows) {
  return copied(machine->around.attempts, rows);
}
EXPORT uint64_t gridloom_predictions(Machine* machine, Prediction* rows) {
  return copied(machine->around.predictions, rows);
}
#ifdef GRIDLOOM_SMS
EXPORT uint64_t gridloom_device_blocks(Machine* machine, DeviceBlock* rows) {
  return copied(machine->around.device_blocks, rows);
}
EXPORT uint64_t gridloom_spawns(Machine* machine, TracedSpawn* rows) {
  return copied(machine->around.spawns, rows);
}
#endif

// A design with a fault between it and its surroundings, which know nothing of that.
//
// Before each clock edge the fault changes the inputs that they have set. After it, it hides some
// outputs from them, and puts those back before the design is evaluated again.
#pragma once

#include <random>
#include <utility>
#include <vector>

#include "design.h"

#define PIN(port) (top->port[0])
#ifdef GRIDLOOM_SMS  // The GPU's only blocks that leave it are its transfers.
#define DISPATCH_PIN(name) PIN(transfer_##name)
#define RETIRE_PIN(name) PIN(transferred_##name)
#else
#define DISPATCH_PIN(name) PIN(dispatch_##name)
#define RETIRE_PIN(name) PIN(retire_##name)
#endif

// chip.py has these four.
enum Channel { AR, AW, W, DISPATCH, R, B, RETIRE, CHANNELS };
enum Kind { NONE, REFUSE, CLOSE, JITTER, LOSE, DOUBLE };
struct Fault {
  int64_t kind, channel;
  int64_t after;   // The transfers on `channel` that pass first. For JITTER, a seed.
  int64_t length;  // Responses to refuse, cycles to stay closed, or the double's delay.
  int64_t response;
};
struct Tally {
  int64_t transfers[CHANNELS], edges;
  int64_t struck;  // The edge at which the fault first took effect, or 0.
  int64_t raised;  // The last at which `irq` rose.
  int64_t tag, reused;  // The doubled retirement's, and whether another block had it by then.
  int64_t crossings;    // Read bursts over a 4 KB boundary.
  int64_t irq, under_way;
};

struct Injector : Design {
  Fault fault{};
  Tally tally{};
  bool cores_in_reset = false;

  using Design::Design;

  void inject(const Fault& next) {
    fault = next;
    random_.seed(next.after);
    reveal(), hide();
  }

  void reveal() {
    for (auto [pin, value] : hidden_) *pin = value;
    hidden_.clear();
  }

  bool is_asking() {
    reveal();
    const bool asking = PIN(m_axi_arvalid) || PIN(m_axi_awvalid) || PIN(m_axi_wvalid);
    return hide(), asking;
  }

  void clock(uint64_t fall, uint64_t rise) {
    reveal();
    tally.edges++;
    for (int channel = 0; channel < CHANNELS; channel++) pass(channel);
    if (cores_in_reset) silence_cores();
    follow_tags();
    const bool was_high = PIN(irq);
    Design::clock(fall, rise);
    if (PIN(irq) && !was_high) tally.raised = tally.edges;
    if (fault.kind == JITTER)
      for (int channel = 0; channel < RETIRE; channel++)
        if (random_() % fault.length == 0) jammed_[channel] ^= true;
    hide();
  }

 private:
  struct Handshake {
    u64 &valid, &ready;
  };
  static bool is_outgoing(int channel) { return channel < R; }

  Handshake handshake(int channel) {
    switch (channel) {
      case AR: return {PIN(m_axi_arvalid), PIN(m_axi_arready)};
      case AW: return {PIN(m_axi_awvalid), PIN(m_axi_awready)};
      case W: return {PIN(m_axi_wvalid), PIN(m_axi_wready)};
      case DISPATCH: return {DISPATCH_PIN(valid), DISPATCH_PIN(ready)};
      case R: return {PIN(m_axi_rvalid), PIN(m_axi_rready)};
      case B: return {PIN(m_axi_bvalid), PIN(m_axi_bready)};
      default: return {RETIRE_PIN(valid), RETIRE_PIN(ready)};
    }
  }

  bool is_due(int channel) const {
    return channel == fault.channel && tally.transfers[channel] >= fault.after;
  }

  bool is_closed(int channel) {
    if (cores_in_reset && (channel == DISPATCH || channel == RETIRE)) return true;
    switch (fault.kind) {
      case CLOSE: return is_due(channel) && fault.length > 0;
      case JITTER: return jammed_[channel];
      case DOUBLE:  // Cores cannot hold two blocks under one tag.
        if (channel == DISPATCH) return tally.struck && holds_tag_ && DISPATCH_PIN(tag) == tally.tag;
        return channel == RETIRE && has_double_ && !fault.length && !standing_;
      default: return false;
    }
  }

  void hide() {
    bool held_up = has_double_;
    for (int channel = 0; channel < CHANNELS; channel++) {
      if (!(closed_[channel] = is_closed(channel))) continue;
      auto [valid, ready] = handshake(channel);
      held_up |= is_outgoing(channel) && valid;
      hide(is_outgoing(channel) ? valid : ready);
    }
    if (held_up) hide(PIN(quiet));  // The harness skips cycles if it sees no offer.
  }
  void hide(u64& pin) { hidden_.emplace_back(&pin, std::exchange(pin, 0)); }

  void pass(int channel) {
    auto [valid, ready] = handshake(channel);
    if (is_outgoing(channel)) ready = !closed_[channel];
    if (closed_[channel] && fault.kind == DOUBLE && channel == RETIRE && !cores_in_reset) {
      valid = 1, RETIRE_PIN(tag) = tally.tag;
      if (ready) has_double_ = false, strike();
      return;
    }
    if (closed_[channel]) {
      if (valid && fault.kind == CLOSE) fault.length--;
      if (valid && (fault.kind == CLOSE || fault.kind == JITTER)) strike();
      if (!is_outgoing(channel)) valid = 0;
      return;
    }

    const bool fires = valid && ready, due = is_due(channel);
    tally.transfers[channel] += fires;
    if (channel == AR && fires)
      tally.crossings += PIN(m_axi_araddr) % 4096 + (PIN(m_axi_arlen) << PIN(m_axi_arsize)) >= 4096;
    if (channel == RETIRE) standing_ = valid && !ready;
    if (due && fault.kind == LOSE && valid && !is_lost_) valid = 0, is_lost_ = fires, strike();
    if (!due || !fires) return;
    if (fault.kind == REFUSE && fault.length-- > 0) refuse(channel);
    if (fault.kind == DOUBLE && !has_double_ && !tally.struck)
      has_double_ = true, tally.tag = RETIRE_PIN(tag);
  }

  void strike() { tally.struck = tally.struck ? tally.struck : tally.edges; }

  void refuse(int channel) {
    (channel == R ? PIN(m_axi_rresp) : PIN(m_axi_bresp)) = fault.response;
    for (int word = 0; word < 2 && channel == R; word++) top->m_axi_rdata[word] = random_();
    strike();
  }

  void silence_cores() {
#if !defined(GRIDLOOM_SMS) && defined(GRIDLOOM_LAUNCHER)
    PIN(spawn_valid) = 0;
#endif
#if !defined(GRIDLOOM_SMS) && defined(GRIDLOOM_SEER)
    PIN(squash_valid) = 0;
#endif
  }

  void follow_tags() {
    if (fault.kind != DOUBLE || !(has_double_ || tally.struck)) return;
    fault.length -= fault.length > 0;
#ifdef GRIDLOOM_SMS
    constexpr int LAG = 8;  // The trace is late, and the double passes an arbiter.
    const bool given = PIN(trace_valid) && PIN(trace_tag) == tally.tag;
#else
    constexpr int LAG = 0;
    const bool given = PIN(dispatch_valid) && !closed_[DISPATCH] && PIN(dispatch_tag) == tally.tag;
    const bool retires = PIN(retire_valid) && PIN(retire_ready) && !closed_[RETIRE];
    if (retires && PIN(retire_tag) == tally.tag) holds_tag_ = false;
    holds_tag_ |= given;
#endif
    if (given && (!tally.struck || tally.edges < tally.struck + LAG)) tally.reused = true;
  }

  std::mt19937_64 random_;
  std::vector<std::pair<u64*, u64>> hidden_;
  bool closed_[CHANNELS] = {}, jammed_[CHANNELS] = {};
  bool has_double_ = false, holds_tag_ = false, is_lost_ = false;
  bool standing_ = false;  // An offer to retire was not taken, so the double may not replace it.
};

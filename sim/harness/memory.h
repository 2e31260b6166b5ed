// A timed AXI4 memory: a fixed latency, responses in order, one beat per channel per cycle.
//
// A read sees memory as it is when its address is accepted, and a write lands only with its
// response. That is the least that AXI promises, so a design that reads too early reads stale data.
//
// A request for a managed page that is on the host is held until the page has come, and so are the
// later requests of its channel and ID. Others pass them.
#pragma once

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>

#include "../sharing.h"
#include "design.h"
#include "managed_pages.h"

class Memory {
 public:
  ManagedPages* managed = nullptr;
  int64_t requests = 0;

  Memory(uint32_t* words, uint64_t count, int64_t latency)
      : words_(words), count_(count), latency_(latency) {}

  // Take this cycle's requests, and offer its responses.
  void drive(Design& design, int64_t now) {
    if (managed) {
      managed->admit_copies(now);
      release(held_reads_, now);
      release(held_writes_, now);
    }
    if (GET(m_axi_arvalid)) {
      Read read{uint8_t(GET(m_axi_arid)), uint8_t(GET(m_axi_arlen)), GET(m_axi_araddr) / 16 * 4};
      if (!managed || !hold(held_reads_, read, read.length + 1, now)) accept(read, now);
      requests++;
    }
    // Both tops write single beats. An edit may offer their address and data in different cycles.
    if (GET(m_axi_awvalid))
      addresses_.push_back({0, uint8_t(GET(m_axi_awid)), 0, GET(m_axi_awaddr) / 16 * 4, {}});
    if (GET(m_axi_wvalid)) {
      data_.push_back({0, 0, uint16_t(GET(m_axi_wstrb)), 0, {}});
      std::memcpy(data_.back().data, WORDS(m_axi_wdata), sizeof data_.back().data);
    }
    if (!addresses_.empty() && !data_.empty()) {
      Write write = data_.front();
      write.id = addresses_.front().id, write.word = addresses_.front().word;
      addresses_.pop_front(), data_.pop_front();
      if (!managed || !hold(held_writes_, write, 1, now)) accept(write, now);
      requests++;
    }

    bool reading = !beats_.empty() && beats_.front().due <= now;
    SET(m_axi_rvalid, reading);
    if (reading) {
      const Beat& beat = beats_.front();
      SET(m_axi_rid, beat.id);
      SET(m_axi_rresp, beat.response);
      SET(m_axi_rlast, beat.last);
      std::memcpy(WORDS(m_axi_rdata), beat.data, sizeof beat.data);
      if (GET(m_axi_rready)) beats_.pop_front();
    }

    bool landing = !writes_.empty() && writes_.front().due <= now;
    SET(m_axi_bvalid, landing);
    if (landing) {
      const Write& write = writes_.front();
      SET(m_axi_bid, write.id);
      SET(m_axi_bresp, write.word < count_ ? OKAY : DECERR);
      if (write.word < count_) land(write);
      if (GET(m_axi_bready)) writes_.pop_front();
    }
  }

  // No configuration has nearly so much under way.
  bool is_flooded() const {
    return beats_.size() + addresses_.size() + data_.size() + writes_.size() > 1 << 20;
  }

  int64_t next_response() const {
    return std::min({beats_.empty() ? NEVER : beats_.front().due,
                     writes_.empty() ? NEVER : writes_.front().due, held_reads_.next(),
                     held_writes_.next()});
  }

 private:
  static constexpr uint8_t OKAY = 0, DECERR = 3;
  struct Beat {
    int64_t due;
    uint8_t id, response;
    bool last;
    uint32_t data[4];
  };
  struct Write {
    int64_t due;
    uint8_t id;
    uint16_t strobes;
    uint32_t word, data[4];
  };
  struct Read {
    uint8_t id, length;
    uint32_t word;
  };
  template <class Request>
  struct Held {
    std::multimap<int64_t, Request> by_release;  // Equal keys keep their order.
    int64_t last_release[256] = {};              // By ID.
    int64_t next() const { return by_release.empty() ? NEVER : by_release.begin()->first; }
  };

  template <class Request>
  bool hold(Held<Request>& held, const Request& request, int beats, int64_t now) {
    int64_t start = 4 * int64_t(request.word), &release = held.last_release[request.id];
    int64_t ready = managed->touch(start, start + 16 * beats, now);
    if (std::max(release, ready) <= now) return false;
    release = std::max(release, ready);
    held.by_release.emplace(release, request);
    return true;
  }

  template <class Request>
  void release(Held<Request>& held, int64_t now) {
    for (; held.next() <= now; held.by_release.erase(held.by_release.begin()))
      accept(held.by_release.begin()->second, now);
  }

  void accept(const Read& read, int64_t now) {
    uint64_t word = read.word;
    for (int left = read.length; left >= 0; left--, word += 4) {
      bool mapped = word + 4 <= count_;
      Beat beat{now + latency_, read.id, mapped ? OKAY : DECERR, left == 0, {}};
      if (mapped) std::memcpy(beat.data, words_ + word, sizeof beat.data);
      beats_.push_back(beat);
    }
  }

  void accept(Write write, int64_t now) {
    write.due = now + latency_;
    writes_.push_back(write);
  }

  void land(const Write& write) {
    auto* line = reinterpret_cast<uint8_t*>(words_ + write.word);
    for (int byte = 0; byte < 16; byte++)
      if (write.strobes >> byte & 1) line[byte] = write.data[byte / 4] >> byte % 4 * 8;
  }

  uint32_t* words_;
  uint64_t count_;
  int64_t latency_;
  std::deque<Beat> beats_;
  std::deque<Write> addresses_, data_;  // Halves of writes, which wait for each other.
  std::deque<Write> writes_;
  Held<Read> held_reads_;
  Held<Write> held_writes_;
};
